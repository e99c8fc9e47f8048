// Package mobility says where nodes are, or which of them are linked: by a
// seeded model, or from the trace and topology files of other tools.
package mobility

import (
	"math"
	"time"

	"manetd/internal/fmath"
)

// Limits of a plan, and of the files that plans are read from.
const (
	MaxNodes      = 10_000
	MaxEdges      = 1_000_000
	MaxFileSize   = 256 << 20 // bytes, after decompression
	MaxCoordinate = 1e8       // metres from the origin
	MaxTime       = 365 * 24 * time.Hour
)

const never = time.Duration(math.MaxInt64)

// Point is a place in metres.
type Point struct{ X, Y float64 }

// Distance returns how far q is.
func (p Point) Distance(q Point) float64 { return fmath.Hypot(p.X-q.X, p.Y-q.Y) }

// toward returns the point that lies the given share of the way to q.
func (p Point) toward(q Point, share float64) Point {
	return Point{p.X + float64((q.X-p.X)*share), p.Y + float64((q.Y-p.Y)*share)}
}

// Waypoint is where a node is at one instant. It goes to the next in a straight line.
type Waypoint struct {
	At time.Duration
	Point
}

// Track is one node's way. Each call starts it afresh, and returns a function
// that gives the waypoints in order of time: at least one, perhaps without end.
type Track func() (next func() (Waypoint, bool))

// Through returns the track through the waypoints, of which there is at least one.
func Through(points ...Waypoint) Track {
	return func() func() (Waypoint, bool) {
		rest := points
		return func() (Waypoint, bool) {
			if len(rest) == 0 {
				return Waypoint{}, false
			}
			w := rest[0]
			rest = rest[1:]
			return w, true
		}
	}
}

// Edge is a link of a fixed graph, between indexes of nodes.
type Edge struct {
	From, To int
	OneWay   bool    // To hears From, but From does not hear To
	ETX      float64 // expected tries per frame if the file says, or 0
}

// Plan is a set of nodes with either tracks or fixed links. It is never changed
// once in use, so runs may share it.
type Plan struct {
	Names  []string
	Tracks []Track // one for each node, or nil in a fixed graph
	Edges  []Edge  // the links of a fixed graph

	Start  time.Duration // tracks begin this long into a run; until then nodes stand still
	Length time.Duration // time of a file's last movement
	Format string        // of the file, for people
	Notes  []string      // oddities of the file that the user should hear of
}

// Fixed reports whether the plan is a graph, whose nodes have no positions.
func (p *Plan) Fixed() bool { return p.Tracks == nil }

// Field follows the tracks of a plan. It is quickest when time goes forward.
type Field struct {
	plan   *Plan
	legs   []leg
	points []Point
}

// leg is the part of a track that a node is on.
type leg struct {
	from, to Waypoint
	next     func() (Waypoint, bool)
}

// NewField returns the field of a plan. That of a fixed graph has no positions.
func NewField(p *Plan) *Field {
	return &Field{plan: p, legs: make([]leg, len(p.Tracks)), points: make([]Point, len(p.Tracks))}
}

// Position returns where a node is at a time in the run. The plan must have tracks.
func (f *Field) Position(node int, at time.Duration) Point {
	at = max(at-f.plan.Start, 0)
	l := &f.legs[node]
	if l.next == nil || at < l.from.At {
		l.next = f.plan.Tracks[node]()
		l.to, _ = l.next()
		l.from = Waypoint{0, l.to.Point}
	}
	for at >= l.to.At && l.to.At != never {
		l.from = l.to
		var more bool
		if l.to, more = l.next(); !more {
			l.to = Waypoint{never, l.from.Point}
		}
	}
	return l.from.toward(l.to.Point, float64(at-l.from.At)/float64(l.to.At-l.from.At))
}

// Positions returns where all nodes are, in a slice that the next call reuses,
// and whether any has moved since the last call.
func (f *Field) Positions(at time.Duration) (points []Point, moved bool) {
	for i, was := range f.points {
		f.points[i] = f.Position(i, at)
		moved = moved || f.points[i] != was
	}
	return f.points, moved
}

package geo

import (
	"math"
	"time"

	"manetd/internal/device"
)

// cell is a square of a broadcast's grid, counted east and north from its sender's.
type cell struct{ x, y int }

// direction is a place in compass.
type direction uint8

// compass is the paper's order: clockwise from north.
var compass = [8]cell{{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}

// directions is a set of them.
type directions uint8

const allAround directions = 0xff

func (d direction) set() directions       { return 1 << d }
func (s directions) has(d direction) bool { return s&d.set() != 0 }

func (c cell) next(d direction) cell { return cell{c.x + compass[d].x, c.y + compass[d].y} }

// toward returns the direction of a cell, if it is adjacent.
func (c cell) toward(other cell) (direction, bool) {
	for d := range direction(len(compass)) {
		if c.next(d) == other {
			return d, true
		}
	}
	return 0, false
}

// ranks is how finely a cell is divided into square rings of equal area.
const ranks = 1 << 16

// Plan is what the sender fixes for one broadcast. It travels in every call, so
// nodes need no common settings, and the grid works anywhere on the earth.
type Plan struct {
	Approach Approach
	Centre   device.Point  // of the sender's cell
	Side     float64       // of a cell, in metres
	Stride   int           // cells of one colour are further apart than this many sides
	Slot     time.Duration // of mesh time
}

// locate returns a point's cell, and its ring there, counted from the middle.
func (p Plan) locate(at device.Point) (c cell, rank int) {
	east, north := p.Centre.Toward(at)
	x, y := east/p.Side, north/p.Side
	out := 2 * max(math.Abs(x-math.Round(x)), math.Abs(y-math.Round(y)))
	return cell{int(math.Round(x)), int(math.Round(y))}, min(int(out*out*ranks), ranks-1)
}

// colours returns how many cells take turns. DFS has one active cell, so needs no more than one.
func (p Plan) colours() int {
	if p.Approach == DFS {
		return 1
	}
	return p.Stride*p.Stride + 1
}

// colour repeats on a square lattice whose sides are (Stride, -1) and (1, Stride).
func (p Plan) colour(c cell) int { return int(modulo(int64(c.x+p.Stride*c.y), int64(p.colours()))) }

// round gives each colour two slots: one to call in, and one for the replies.
func (p Plan) round() time.Duration { return time.Duration(2*p.colours()) * p.Slot }

// untilTurn returns the wait from a mesh time until a cell may call.
func (p Plan) untilTurn(c cell, mesh int64) time.Duration {
	return time.Duration(modulo(int64(2*p.colour(c))*int64(p.Slot)-mesh, int64(p.round())))
}

// untilReply returns the wait before answering a call that has just arrived. A
// call may seem a little early by our clock, and a late one is answered at once.
func (p Plan) untilReply(mesh int64) time.Duration {
	early := p.Slot / 4
	into := time.Duration(modulo(mesh+int64(early), int64(2*p.Slot))) - early
	return max(p.Slot-into, 0)
}

func modulo(a, b int64) int64 { return (a%b + b) % b }

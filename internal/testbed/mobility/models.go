package mobility

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/fmath"
)

// Area is a rectangle with one corner at the origin.
type Area struct{ Width, Height float64 }

func (a Area) draw(r *rand.Rand) Point {
	return Point{float64(r.Float64() * a.Width), float64(r.Float64() * a.Height)}
}

// Scatter places n points uniformly.
func (a Area) Scatter(r *rand.Rand, n int) []Point {
	points := make([]Point, n)
	for i := range points {
		points[i] = a.draw(r)
	}
	return points
}

// ScatterConnected places n points so that they form one mesh. A large field
// is seldom connected by chance, so after some whole tries only the points
// outside the largest component are drawn again.
func (a Area) ScatterConnected(r *rand.Rand, n int, reach float64) ([]Point, error) {
	const wholeTriesTimesNodes, repairs = 6000, 200
	points := a.Scatter(r, n)
	for try := -wholeTriesTimesNodes / n; try < repairs; try++ {
		components := InRange(points, reach).Components()
		if len(components) == 1 {
			return points, nil
		}
		if try >= 0 {
			components = components[1:]
		}
		for _, i := range slices.Concat(components...) {
			points[i] = a.draw(r)
		}
	}
	return nil, errors.New("no connected placement was found")
}

// Rows places n points in rows of the given length: a grid, or with one row a chain.
func Rows(n, columns int, spacing float64) []Point {
	points := make([]Point, n)
	for i := range points {
		points[i] = Point{float64(i%columns) * spacing, float64(i/columns) * spacing}
	}
	return points
}

// Still returns tracks that stay at the points.
func Still(points []Point) []Track {
	tracks := make([]Track, len(points))
	for i, p := range points {
		tracks[i] = Through(Waypoint{Point: p})
	}
	return tracks
}

// Roaming is the random waypoint model: go to a random point of the area at a
// random speed, pause, and repeat.
type Roaming struct {
	Area
	MinSpeed, MaxSpeed float64 // m/s
	Pause              time.Duration
}

// Tracks returns endless tracks from the given points. Each has its own
// generator, so a node's way does not depend on when it is asked for.
func (m Roaming) Tracks(r *rand.Rand, starts []Point) []Track {
	if m.MaxSpeed == 0 {
		return Still(starts)
	}
	tracks := make([]Track, len(starts))
	for i, start := range starts {
		seed := *rand.NewPCG(r.Uint64(), r.Uint64())
		tracks[i] = func() func() (Waypoint, bool) {
			source := seed
			return m.roam(rand.New(&source), start)
		}
	}
	return tracks
}

func (m Roaming) roam(r *rand.Rand, start Point) func() (Waypoint, bool) {
	next, arrived := Waypoint{Point: start}, false
	return func() (Waypoint, bool) {
		w := next
		if arrived && m.Pause > 0 {
			next.At, arrived = next.At+m.Pause, false
		} else {
			goal := m.draw(r)
			travel := seconds(w.Distance(goal) / fmath.Uniform(r, m.MaxSpeed, m.MinSpeed))
			next, arrived = Waypoint{w.At + max(travel, time.Millisecond), goal}, true
		}
		return w, true
	}
}

// Groups returns tracks for n nodes by the reference point group model. Each
// group's centre roams, and at each of its waypoints every member takes a new
// place within the radius. Node i is in group i*groups/n.
func (m Roaming) Groups(r *rand.Rand, n, groups int, radius float64) []Track {
	centres := m.Tracks(r, m.Scatter(r, groups))
	tracks := make([]Track, n)
	for i := range tracks {
		seed := *rand.NewPCG(r.Uint64(), r.Uint64())
		tracks[i] = func() func() (Waypoint, bool) {
			source := seed
			own, centre := rand.New(&source), centres[i*groups/n]()
			return func() (Waypoint, bool) {
				w, more := centre()
				distance, angle := radius*math.Sqrt(own.Float64()), fmath.Uniform(own, 0, 2*math.Pi)
				w.X += float64(distance * fmath.Cos(angle))
				w.Y += float64(distance * fmath.Sin(angle))
				return w, more
			}
		}
	}
	return tracks
}

// seconds converts to a duration of at most MaxTime.
func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(s, MaxTime.Seconds()) * 1e9))
}

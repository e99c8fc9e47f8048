package clock

import (
	"math"
	"time"

	"manetd/internal/proto"
)

// Offsets in this package are in nanoseconds, and rates in nanoseconds gained
// per second, which is parts per billion.
const (
	micro = 1e3 // a microsecond
	ppm   = 1e3
)

// mulAdd is a*b + c, rounded twice on every processor.
func mulAdd(a, b, c float64) float64 { return float64(a*b) + c }

func square(x float64) float64 { return float64(x * x) }

func clamp[T int64 | float64 | time.Duration](v, lo, hi T) T { return max(lo, min(v, hi)) }

func round(x float64) int64 { return int64(math.Round(x)) }

func seconds(from, to proto.Time) float64 { return float64(to-from) / 1e9 }

// line is one clock as a function of another.
type line struct {
	at    proto.Time
	value int64
	rate  float64
}

func (l line) read(t proto.Time) int64 {
	return l.value + int64(t-l.at) + round(l.rate*seconds(l.at, t))
}

// from returns the same line, anchored at t.
func (l line) from(t proto.Time) line { return line{t, l.read(t), l.rate} }

// then returns the line that reads l first, and next at the result.
func (l line) then(next line) line {
	return line{l.at, next.read(proto.Time(l.value)), mulAdd(l.rate/1e9, next.rate, l.rate+next.rate)}
}

// spread is the covariance of a line's value and rate, or the inverse of one.
type spread struct{ value, cross, rate float64 }

func (s spread) plus(o spread) spread {
	return spread{s.value + o.value, s.cross + o.cross, s.rate + o.rate}
}

func (s spread) inverse() spread {
	det := float64(s.value*s.rate) - square(s.cross)
	return spread{s.rate / det, -s.cross / det, s.value / det}
}

func (s spread) times(value, rate float64) (float64, float64) {
	return mulAdd(s.value, value, float64(s.cross*rate)), mulAdd(s.cross, value, float64(s.rate*rate))
}

// after returns the spread dt seconds later, if the rate's variance grows by wander a second.
func (s spread) after(dt, wander float64) spread {
	grown := float64(wander * dt)
	cross := mulAdd(s.rate, dt, s.cross)
	return spread{
		value: mulAdd(s.cross+cross, dt, s.value) + grown*dt*dt/3,
		cross: mulAdd(grown, dt/2, cross),
		rate:  s.rate + grown,
	}
}

// dial is the time that the node shows. It follows the estimate, but works off
// each correction gradually, so that it never jumps and never runs backwards.
type dial struct {
	target line
	lead   int64 // over the target, at target.at
	span   time.Duration
}

func (d dial) read(t proto.Time) int64 { return d.target.read(t) + d.leadAt(t) }

func (d dial) leadAt(t proto.Time) int64 {
	left := clamp(d.target.at.Add(d.span).Sub(t), 0, d.span)
	if left == 0 {
		return 0
	}
	return round(float64(d.lead) * float64(left) / float64(d.span))
}

// steer turns to a new target from its anchor on: at a thousandth of the
// clock's speed where that takes under five seconds, and never at over a tenth.
func (d *dial) steer(target line) {
	lead := d.read(target.at) - target.value
	size := time.Duration(lead).Abs()
	*d = dial{target, lead, max(clamp(1000*size, 200*time.Millisecond, 5*time.Second), 10*size)}
}

// when returns the local time at which the dial will show mesh.
func (d dial) when(mesh int64) proto.Time {
	t := d.target.at
	for range 20 { // each round gains a factor of ten or more
		miss := mesh - d.read(t)
		if miss == 0 {
			break
		}
		t += proto.Time(miss)
	}
	return t
}

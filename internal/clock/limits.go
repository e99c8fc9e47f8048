package clock

import (
	"math"
	"slices"
	"time"

	"manetd/internal/proto"
)

// What the bound assumes of the root's clock against any other.
const (
	maxRate   = 1200 * ppm // they run within this of each other
	rateJump  = 3 * ppm    // and that rate changes by at most this,
	rateCreep = 0.12 * ppm // plus this for each second
)

const (
	maxAnchors = 32
	anchorGap  = 8 * time.Second
)

// mark says that the root's clock was no less than value at a local time.
type mark struct {
	at    proto.Time
	value int64
}

// pace says that the root's clock gained no less than rate, on average from one local time to another.
type pace struct {
	rate     float64
	from, to proto.Time
}

// least returns the least that the rate can be at any time from a to b.
func (p pace) least(a, b proto.Time) float64 {
	middle := p.from + (p.to-p.from)/2
	far := max(p.to-middle, a-middle, middle-a, b-middle, middle-b)
	return max(-maxRate, mulAdd(-rateCreep, seconds(0, far), p.rate-rateJump))
}

// edge is one side of the limits. Marks hold the root's lead over the local
// clock, negated on the upper side, so that both sides are lower limits.
type edge struct {
	mark    mark
	pace    pace
	anchors []mark // earlier marks, oldest first
}

// carry returns the limit that m gives at t, using the opposite edge to go back in time.
func (e *edge) carry(m mark, t proto.Time, opposite *edge) int64 {
	rate := e.pace.least(m.at, t)
	if t < m.at {
		rate = -opposite.pace.least(m.at, t)
	}
	return m.value + int64(math.Floor(rate*seconds(m.at, t)))
}

func (e *edge) tighten(m mark, now proto.Time, opposite *edge) {
	if e.carry(m, now, opposite) > e.carry(e.mark, now, opposite) {
		e.mark = m
	}
}

// learn narrows the rate: from below its earlier upper limits to above its
// present lower limit, the root's clock has come at least that far.
func (e *edge) learn(now proto.Time, opposite *edge) {
	for _, old := range opposite.anchors {
		if old.at < e.mark.at {
			p := pace{float64(e.mark.value+old.value) / seconds(old.at, e.mark.at), old.at, e.mark.at}
			if p.least(now, now) > e.pace.least(now, now) {
				e.pace = p
			}
		}
	}
	// Anchors are close together at first, when each is much better than the last.
	n := len(e.anchors)
	if n == 0 || e.mark.at.Sub(e.anchors[n-1].at) > min(anchorGap, time.Duration(n)*time.Second/2) {
		e.anchors = append(slices.Delete(e.anchors, 0, max(0, n+1-maxAnchors)), e.mark)
	}
}

// limits are what is certain about the root's clock. They rest on one fact,
// that a frame is received after it was sent, and on the three constants above.
type limits struct{ lower, upper edge }

// newLimits starts from the root's clock being at least lo and at most hi.
func newLimits(lo, hi mark) limits {
	return limits{edge{mark: floorOf(lo), pace: pace{rate: -maxRate}}, edge{mark: ceilingOf(hi), pace: pace{rate: -maxRate}}}
}

func floorOf(m mark) mark   { return mark{m.at, m.value - int64(m.at)} }
func ceilingOf(m mark) mark { return mark{m.at, int64(m.at) - m.value} }

func (l *limits) atLeast(m mark, now proto.Time) { l.lower.tighten(floorOf(m), now, &l.upper) }
func (l *limits) atMost(m mark, now proto.Time)  { l.upper.tighten(ceilingOf(m), now, &l.lower) }

func (l *limits) learn(now proto.Time) {
	l.lower.learn(now, &l.upper)
	l.upper.learn(now, &l.lower)
}

// read returns the least and the most that the root's clock can read at t.
func (l *limits) read(t proto.Time) (lo, hi int64) {
	return int64(t) + l.lower.carry(l.lower.mark, t, &l.upper), int64(t) - l.upper.carry(l.upper.mark, t, &l.lower)
}

// stray returns how far the true rate can be from the given one between a and b.
func (l *limits) stray(rate float64, a, b proto.Time) float64 {
	return max(0, rate-l.lower.pace.least(a, b), -l.upper.pace.least(a, b)-rate)
}

package clock

import (
	"math"
	"time"

	"manetd/internal/proto"
)

const (
	recent    = 5 * time.Second // the age of the last report of a peer in range
	overruled = 3.0             // deviations
)

// opinion is mesh time by way of one peer.
type opinion struct {
	mesh      line
	ours      spread  // of the link to the peer
	theirs    spread  // of the peer's own estimate
	age       float64 // seconds
	upstream  float64 // the variance of theirs, by now
	composite float64 // the variance of both, by now
}

// opinion returns one of infinite variance if the tie says nothing of our root.
func (s *Service) opinion(t *tie, bias float64, now proto.Time) opinion {
	if t.reign != s.claim.reign {
		return opinion{composite: math.Inf(1)}
	}
	o := opinion{mesh: t.then(t.mesh).from(now), ours: t.spread.plus(spread{value: bias}), theirs: t.theirs, age: seconds(t.at, now)}
	o.upstream = o.theirs.after(o.age, 0).value
	o.composite = o.ours.plus(o.theirs).after(o.age, s.wander).value
	return o
}

func (s *Service) opinions(now proto.Time) (all []opinion, best int) {
	all = s.scratch[:0]
	for _, p := range s.peers {
		o := s.opinion(&p.byReference, 0, now)
		// No number of exchanges shows a difference between the two directions.
		if bias := square(p.delay / 16); bias < o.composite {
			if other := s.opinion(&p.byExchange, bias, now); other.composite < o.composite {
				o = other
			}
		}
		if math.IsInf(o.composite, 1) {
			continue
		}
		if len(all) > 0 && o.composite < all[best].composite {
			best = len(all)
		}
		all = append(all, o)
	}
	s.scratch = all
	return all, best
}

// estimate averages the peers that know mesh time better than we do, each
// weighted by how well it does and how well we know its clock. Peers that have
// moved away still count, for less and less.
func (s *Service) estimate() (line, spread, bool) {
	now := s.env.Now()
	all, best := s.opinions(now)
	if len(all) == 0 {
		return line{}, spread{}, false
	}
	// Neighbours get their time from the same nodes, so the best one's error is
	// taken to be in all of them, where no averaging can remove it.
	base, shared := all[best].mesh, all[best].theirs
	limit := min(all[best].composite, s.spread.value)
	var everyone, present blend
	var nearest *opinion // to the root, of those in range
	for i, o := range all {
		if o.age < recent.Seconds() && (nearest == nil || o.upstream < nearest.upstream) {
			nearest = &all[i]
		}
		if i != best && o.upstream >= limit {
			continue // it may have its time from us
		}
		own := spread{value: max(0, o.theirs.value-shared.value), rate: max(0, o.theirs.rate-shared.rate)}
		weight := o.ours.plus(own).after(o.age, s.wander).inverse()
		everyone.add(o.mesh, base, weight)
		if o.age < recent.Seconds() {
			present.add(o.mesh, base, weight)
		}
	}
	mesh, left, ok := everyone.mean(base)
	if !ok {
		return base, all[best].ours.plus(shared), true
	}
	// If those in range disagree with those remembered, some rate is on the move: forget sooner.
	if fresh, doubt, ok := present.mean(base); ok && square(float64(fresh.value-mesh.value)) > trusted*trusted*doubt.value {
		s.wander = min(2*s.wander, wildWander)
	}
	// The others may be echoing each other, but the nearest has its time from none of them.
	// Owning up to the difference lets its word prevail within a few reports.
	if nearest != nil && nearest.composite < 16*all[best].composite {
		left.value += max(0, square(float64(nearest.mesh.value-mesh.value))-float64(overruled*overruled*nearest.composite))
	}
	return mesh, left.plus(shared.after(all[best].age, 0)), true
}

// blend is a weighted sum of lines, as their differences from a base.
type blend struct {
	weight      spread
	value, rate float64
}

func (b *blend) add(l, base line, weight spread) {
	value, rate := weight.times(float64(l.value-base.value), l.rate-base.rate)
	*b = blend{b.weight.plus(weight), b.value + value, b.rate + rate}
}

// mean returns false if there is nothing to weigh by.
func (b *blend) mean(base line) (line, spread, bool) {
	left := b.weight.inverse()
	if !(left.value > 0 && left.rate > 0) {
		return line{}, spread{}, false
	}
	value, rate := left.times(b.value, b.rate)
	return line{base.at, base.value + round(value), base.rate + rate}, left, true
}

// refit returns the present estimate, held within the limits.
func (s *Service) refit() line {
	now := s.env.Now()
	s.limits.learn(now)
	lo, hi := s.limits.read(now)
	mesh, spread, ok := s.estimate()
	if !ok {
		mesh, spread = s.dial.target.from(now), s.spreadAt(now)
	}
	mesh.value, mesh.rate = clamp(mesh.value, lo, hi), clamp(mesh.rate, -maxRate, maxRate)
	s.spread, s.fitted = spread, now
	return mesh
}

func (s *Service) spreadAt(t proto.Time) spread {
	if s.isRoot() {
		return spread{}
	}
	return s.spread.after(max(0, seconds(s.fitted, t)), s.wander)
}

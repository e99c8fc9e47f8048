package clock

import "manetd/internal/proto"

// opinion is mesh time by way of one peer.
type opinion struct {
	mesh      line
	ours      spread  // of the link to the peer
	theirs    spread  // of the peer's own estimate
	age       float64 // seconds
	upstream  float64 // the variance of theirs, by now
	composite float64 // the variance of both, by now
}

func (s *Service) opinions(now proto.Time) (all []opinion, best int) {
	all = s.scratch[:0]
	for _, p := range s.peers {
		if p.reign != s.claim.reign {
			continue
		}
		link, ours, ok := p.link()
		if !ok {
			continue
		}
		o := opinion{mesh: link.then(p.account.mesh).from(now), ours: ours, theirs: p.account.spread, age: seconds(link.at, now)}
		o.upstream = o.theirs.after(o.age, 0).value
		o.composite = ours.plus(o.theirs).after(o.age, s.wander).value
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
	var weight spread
	var value, rate float64
	for i, o := range all {
		if i != best && o.upstream >= limit {
			continue // it may have its time from us
		}
		own := spread{value: max(0, o.theirs.value-shared.value), rate: max(0, o.theirs.rate-shared.rate)}
		w := o.ours.plus(own).after(o.age, s.wander).inverse()
		v, r := w.times(float64(o.mesh.value-base.value), o.mesh.rate-base.rate)
		weight, value, rate = weight.plus(w), value+v, rate+r
	}
	left := weight.inverse()
	if !(left.value > 0 && left.rate > 0) { // rounding has left nothing to weigh by
		return base, all[best].ours.plus(shared), true
	}
	value, rate = left.times(value, rate)
	return line{now, base.value + round(value), base.rate + rate}, left.plus(shared.after(all[best].age, 0)), true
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

package lock

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

const (
	// partingLimit is how long a leaving node tries to hand its tokens over.
	partingLimit = 2 * time.Second
	// homeAfter is how long a roaming token lies idle before it goes home.
	homeAfter = 500 * time.Millisecond
	// offerAgain is how soon a node that is in reach but took no token is asked again.
	offerAgain = 5 * time.Second
)

var errLeaving = slot.Errorf(ErrUnavailable, "this node is leaving the mesh, and takes no more locks until it is started again")

// Leave refuses waiting and new requests, and hands over idle tokens. It fails
// with ErrConflict, and changes nothing, if a client still holds a leased slot.
// Tokens that nobody takes in time stay here. It may be called again.
func (s *Service) Leave(done func(error)) {
	done = s.within(partingLimit, done, func() error { return nil })
	if len(s.leased) > 0 {
		c := s.leased[0]
		done(slot.Errorf(ErrConflict, "a client still holds slot %d of %s: let it finish first", c.slot, c.desk.name))
		return
	}
	s.leaving = true
	s.slots.SetLeaving(true)
	for _, name := range slices.Sorted(maps.Keys(s.desks)) {
		for _, c := range slices.Clone(s.desks[name].waiting) {
			c.refuse(errLeaving)
		}
	}
	s.parting = append(s.parting, done)
	s.touchAll()
	s.soon.Within(0)
}

// Resume undoes Leave.
func (s *Service) Resume() {
	s.leaving = false
	s.slots.SetLeaving(false)
}

func (s *Service) checkParting() {
	if len(s.parting) == 0 {
		return
	}
	for _, d := range s.desks {
		for n := 0; d.lock != nil && n < d.lock.Slots; n++ {
			if (d.lock.Idle(n) || d.lock.Sending(n)) && len(s.links.Wave.Members()) > 1 {
				return
			}
		}
	}
	for _, done := range s.parting {
		done(nil)
	}
	s.parting = nil
}

// sendAway hands on the tokens that the algorithm has left idle, if this node is
// leaving or they have a home.
func (d *desk) sendAway() {
	s, l := d.s, d.lock
	if !s.leaving && (l.Home == "" || l.Home == s.env.Name) {
		return
	}
	for n := range l.Slots {
		if !l.Movable(n) {
			continue
		}
		if rest := homeAfter - s.env.Since(l.Used(n)); !s.leaving && rest > 0 {
			d.wakeIn(rest)
			continue
		}
		for _, heir := range d.heirs() {
			d.wakeIn(offerAgain)
			if answer := l.Accepts(heir, true); answer == slot.Asking || answer == slot.Yes && l.Give(n, heir, nil) {
				break
			}
		}
	}
}

// heirs returns the nodes in reach that an idle token may go to, best first.
func (d *desk) heirs() []proto.NodeID {
	s := d.s
	var heirs []proto.NodeID
	for _, m := range s.links.Wave.Named(d.lock.Home) {
		heirs = append(heirs, m.ID())
	}
	if !s.leaving {
		return heirs
	}
	if leader, known := s.links.Lease.Leader(); known {
		heirs = append(heirs, leader) // a voter, so likely to stay
	}
	for _, n := range s.links.Neighbors.All() {
		if n.TwoWay {
			heirs = append(heirs, n.ID)
		}
	}
	return heirs
}

func (d *desk) wakeIn(wait time.Duration) {
	if d.alarm == nil {
		d.alarm = d.s.env.NewTimer(func() { d.s.touch(d.name) })
	}
	d.alarm.Within(wait)
}

func (s *Service) reachable(node proto.NodeID) bool {
	_, member := s.links.Wave.Member(node)
	return member
}

package flood

import (
	"slices"
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	crowded  = 5 // senders
	maxOpen  = 1024
	minCheck = 6 * time.Millisecond
	maxCheck = 300 * time.Millisecond
)

// relay is a flood that we may yet have to send.
type relay struct {
	id      name
	wire    []byte
	opt     Options
	duty    bool // we are its origin or one of its relays
	sent    int
	began   proto.Time
	senders []sender  // the neighbours that we heard send it
	room    [6]sender // for the first of them
	timer   *proto.Timer

	answered proto.Time // when we last sent it because we were asked
}

type sender struct {
	id     proto.NodeID
	repair bool // it sent so late that it must be mending a loss
}

func (s *Service) begin(id name, wire []byte, opt Options, duty bool) *relay {
	f := &relay{id: id, wire: wire, opt: opt, duty: duty, began: s.env.Now()}
	f.timer = s.env.NewTimer(func() { s.due(f) })
	s.open = append(s.open, opened{id, f})
	return f
}

// opened is an entry in the list of relays, which seldom has more than a few.
type opened struct {
	id    name
	relay *relay
}

func (s *Service) opened(id name) *relay {
	for _, o := range slices.Backward(s.open) {
		if o.id == id {
			return o.relay
		}
	}
	return nil
}

func (s *Service) close(f *relay) {
	s.open = slices.DeleteFunc(s.open, func(o opened) bool { return o.relay == f })
}

func (s *Service) passOn(id name, wire []byte, m Message, opt Options) {
	duty := s.neighbors.Relaying() || opt.Hops > 0 || !opt.Once && !opt.Thrifty &&
		slices.ContainsFunc(s.neighbors.All(), func(n *neighbors.Neighbor) bool { return n.Needy && n.TwoWay && n.ID != m.Via })
	if !duty && opt.Once || len(s.open) >= maxOpen {
		return
	}
	f := s.begin(id, slices.Clone(wire), opt, duty)
	f.wire[1] = byte(m.Hops)
	f.senders = append(f.room[:0], sender{id: m.Via})
	if duty {
		// Relays that cannot hear each other would collide if all sent at once.
		f.timer.After(s.env.Between(0, time.Duration(max(3, s.rivals(opt)/2))*airtime(wire)))
	} else {
		f.timer.After(s.patience(f) * 3 / 2)
	}
}

// rivals counts the neighbours that may relay the same flood. They are many
// only where there is no backbone yet, or the flood does without it.
func (s *Service) rivals(opt Options) int {
	rivals := s.link.Crowd()
	for _, n := range s.neighbors.All() {
		if !n.Relay && opt.Hops == 0 {
			rivals--
		}
	}
	return rivals
}

// Rivals counts the neighbours that may relay a flood with no limit of hops.
func (s *Service) Rivals() int { return s.rivals(Options{}) }

// saturated reports whether so many have sent a flood that each neighbour has
// had it three times. One whose links we do not know is taken to be like us.
func (s *Service) saturated(f *relay) bool {
	return len(f.senders) >= crowded && !slices.ContainsFunc(s.neighbors.All(), func(n *neighbors.Neighbor) bool {
		copies := 0
		for _, from := range f.senders {
			if from.id == n.ID {
				return false
			}
			if n.Linked(from.id) {
				copies++
			}
		}
		return n.TwoWay && copies < 3 && len(n.Links) > 0 && len(f.senders) < 3*crowded
	})
}

// airtime is about what a message takes at 6 Mbit/s, Wi-Fi's multicast rate.
func airtime(wire []byte) time.Duration {
	return 220*time.Microsecond + time.Duration(len(wire))*1333
}

// turnaround is how long a neighbour may take to answer.
func (s *Service) turnaround() time.Duration {
	return min(max(minCheck, 2*s.link.RoundTrip()), maxCheck)
}

// patience is how long a neighbour may take to pass a flood on.
func (s *Service) patience(f *relay) time.Duration {
	wait := s.turnaround() + time.Duration(max(4, s.rivals(f.opt)))*airtime(f.wire)
	return s.env.Between(wait, wait*3/2)
}

func (s *Service) overheard(f *relay, from proto.NodeID, hops int) {
	if f.sent == 0 {
		f.wire[1] = min(f.wire[1], byte(min(hops, maxHops)))
	}
	if len(f.senders) < neighbors.Max {
		f.senders = append(f.senders, sender{from, s.env.Since(f.began) > minCheck})
	}
}

func (s *Service) due(f *relay) {
	wanted := f.duty && f.sent == 0 || slices.ContainsFunc(s.neighbors.All(), func(n *neighbors.Neighbor) bool { return s.mayLack(f, n) })
	if wanted && !s.saturated(f) {
		s.transmit(f)
	} else {
		s.close(f)
	}
}

func (s *Service) transmit(f *relay) {
	if f.opt.Offer && s.covered(f) {
		s.offer(f)
	} else {
		s.link.Multicast(kindFlood, f.wire)
	}
	f.sent++
	if f.duty && !f.opt.Once && f.sent < 3 {
		f.timer.After(s.patience(f))
	} else {
		s.close(f)
	}
}

// mayLack reports whether a neighbour is worth another copy.
func (s *Service) mayLack(f *relay, n *neighbors.Neighbor) bool {
	mustRelay := n.Relay
	if f.opt.Hops > 0 {
		mustRelay = int(f.wire[1])+1 < f.opt.Hops
	}
	exposed := f.sent == 1 && !f.opt.Thrifty && (s.neighbors.Relaying() && (n.Needy || f.opt.Offer && s.atCrossroads(n)) || f.opt.Hops > 0)
	if !n.TwoWay || n.ID == f.id.origin || !mustRelay && !exposed {
		return false
	}
	copies := 0
	for _, from := range f.senders {
		if from.id == n.ID {
			return false
		}
		if n.Linked(from.id) {
			if from.repair {
				return false
			}
			copies++
		}
	}
	switch {
	case !mustRelay:
		return copies == 0
	case f.sent == 1:
		return true // the copies may have collided with ours
	}
	return copies < 2
}

// atCrossroads reports whether a neighbour hears other nodes, none of which
// hears us, as in a grid. Their copies and ours then often collide there.
func (s *Service) atCrossroads(n *neighbors.Neighbor) bool {
	return len(n.Links) > 1 && !s.neighbors.Changing() && !slices.ContainsFunc(n.Links, s.neighbors.Up)
}

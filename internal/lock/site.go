package lock

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/slot"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

var kindAlgorithm = proto.NewKind(76, "lock", "algorithm")

// Tokens is what an algorithm may see of, and do with, a lock's tokens. The
// methods are those of slot.Lock.
type Tokens interface {
	Has(n int) bool
	Free(n int) bool
	Open(n int) bool
	Movable(n int) bool
	Live(node proto.NodeID) bool
	Accepts(node proto.NodeID, verify bool) slot.Answer
	Where(n int) slot.Position
	Learn(n int, p slot.Position) bool
	Reached(n int, p slot.Position) bool
}

// Site is one lock on one node, as its algorithm sees it.
type Site struct {
	Tokens
	Env   *proto.Env
	Def   Definition
	Links Links // for reading the mesh; messages go through the methods below

	desk      *desk
	lock      *slot.Lock
	scheduler Scheduler
	names     map[byte]string // of its messages
	fetches   []fetch
	telling   bool
	timers    []*proto.Timer
}

func (s *Service) handleAlgorithms() {
	s.handle(kindAlgorithm, func(d *desk, from proto.NodeID, r *proto.Reader) error {
		if site := d.start(); site != nil {
			return site.scheduler.Receive(from, r.Rest())
		}
		return nil
	})
}

// Waiting returns how many clients on this node wait and could be granted a slot.
func (s *Site) Waiting() int {
	if !s.Able() {
		return 0
	}
	count := 0
	for _, c := range s.desk.waiting {
		if c.vetted {
			count++
		}
	}
	return count
}

// Able reports whether this node may take slots and keep tokens now.
func (s *Site) Able() bool { return !s.desk.s.leaving && s.desk.s.slots.Able(s.Def.Mode) == nil }

// Demand returns the waiter on this node that slot n would serve, if any.
func (s *Site) Demand(n int) (Want, bool) {
	c := s.desk.next(n)
	if c == nil || !s.Able() {
		return Want{}, false
	}
	return Want{Priority: c.req.Priority, Given: c.req.Slot != nil, Expect: c.req.Expect, Since: c.since}, true
}

// Admit grants slot n to that waiter. It returns false, and does nothing, unless
// the slot is Free and in Demand.
func (s *Site) Admit(n int) bool {
	if _, wanted := s.Demand(n); !wanted || !s.Free(n) {
		return false
	}
	s.desk.admit(n)
	return true
}

// Holding reports whether a client on this node has slot n, or is about to.
func (s *Site) Holding(n int) bool { return s.desk.holders[n] != nil }

// WillTell, called within Arrived, says that the token's sender is about to hear of
// its arrival from this scheduler and call Reached. That saves an acknowledgement.
func (s *Site) WillTell() { s.telling = true }

// Send routes a message to a node's scheduler. It may be lost, repeated or overtaken.
func (s *Site) Send(to proto.NodeID, body []byte) {
	if to != s.Env.ID {
		s.count(body)
	}
	s.Links.Route.Send(to, kindAlgorithm, s.message(body), proto.Urgent)
}

// Try is a cheaper Send, for a message that will be repeated by Send if it has no effect.
func (s *Site) Try(to proto.NodeID, body []byte) {
	if to != s.Env.ID {
		s.count(body)
	}
	s.Links.Route.Try(to, kindAlgorithm, s.message(body), proto.Urgent)
}

// Tell sends a message to a neighbour's scheduler, in order, unless the link fails.
func (s *Site) Tell(neighbor proto.NodeID, body []byte) {
	s.count(body)
	s.Links.Link.Send(neighbor, kindAlgorithm, s.message(body), proto.Urgent, nil)
}

// Multicast sends a body that fits in one frame to the neighbours' schedulers, unacknowledged.
func (s *Site) Multicast(body []byte) {
	s.count(body)
	s.Links.Link.Multicast(kindAlgorithm, s.message(body))
}

// Flood sends a body that fits in one frame to every other node's scheduler, very likely.
func (s *Site) Flood(body []byte) {
	s.desk.s.slots.Spend(floodCost)
	s.count(body)
	s.Links.Flood.Send(kindAlgorithm, s.message(body), flood.Options{})
}

// Spread is a cheaper Flood that misses more nodes, for news that is only a hint.
func (s *Site) Spread(body []byte) {
	s.desk.s.slots.Spend(floodCost)
	s.Links.Flood.Send(kindAlgorithm, s.message(body), flood.Options{Thrifty: true})
}

// floodCost is about how many routed messages a flood costs as much as.
const floodCost = 4

func (s *Site) message(body []byte) []byte {
	s.desk.s.slots.Spend(1)
	return append(s.lock.Header(), body...)
}

// Patience returns how much longer than on a quiet mesh an answer may take now.
// Add it to a timeout, so that repeats do not feed the congestion that caused them.
func (s *Site) Patience() time.Duration {
	const slowTrips = 16
	return 2*s.desk.s.slots.Backlog() + min(slowTrips*s.Links.Link.RoundTrip(), time.Second)
}

// Neighbors returns the two-way neighbours that may have tokens, in order of ID.
func (s *Site) Neighbors() []proto.NodeID {
	var ids []proto.NodeID
	for _, n := range s.Links.Neighbors.All() {
		if n.TwoWay && s.Live(n.ID) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Neighbor returns a two-way neighbour, or nil.
func (s *Site) Neighbor(id proto.NodeID) *neighbors.Neighbor {
	if n := s.Links.Neighbors.Get(id); n != nil && n.TwoWay {
		return n
	}
	return nil
}

// InReach reports whether a node may have tokens and is in this part of the mesh.
func (s *Site) InReach(id proto.NodeID) bool {
	return s.Live(id) && (s.desk.s.reachable(id) || s.Links.Neighbors.Up(id))
}

// Nodes returns every node with a session, in reach or not, in order of ID.
func (s *Site) Nodes() []proto.NodeID {
	var ids []proto.NodeID
	for _, session := range s.Links.Lease.Sessions() {
		ids = append(ids, session.Node())
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// NewTimer returns a timer that runs f, if not nil, and then Step. It is stopped
// for good when the lock is retired, so make it once and set it again.
func (s *Site) NewTimer(f func()) *proto.Timer {
	t := s.Env.NewTimer(func() {
		if f != nil {
			f()
		}
		s.Wake()
	})
	s.timers = append(s.timers, t)
	return t
}

// Wake has Step called when the present event is over.
func (s *Site) Wake() { s.desk.s.touch(s.desk.name) }

func (s *Site) stop() {
	for _, t := range s.timers {
		t.Stop()
	}
}

// Package neighbors knows who is in range, whether each link works both ways,
// how good it is, and whom each neighbour can reach in turn.
//
// A lost link is noticed within about three hello intervals, or at once when
// something is sent over it. Cost: one hello per interval, which rides on
// another frame when it can, and lists the neighbours only after a change.
package neighbors

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/link"
	"manetd/internal/proto"
)

// Max is the most neighbours that a node keeps: their list must fit in a frame.
const Max = 250

// Neighbor is a node that we hear. Callers must not change it.
type Neighbor struct {
	ID      proto.NodeID
	Name    string
	TwoWay  bool
	Relay   bool           // it passes floods on
	Needy   bool           // it hears only one relay, and wants a second copy of each flood from us
	Quality float64        // the share of its latest hellos that arrived
	Links   []proto.NodeID // its own two-way neighbours, sorted

	table    *Service
	heard    proto.Time
	interval time.Duration
	history  uint32 // one bit for each of its hellos, the latest lowest
	samples  int
	seq      byte

	version byte // of Links
	listed  bool // Links is of that version
	hearsUs bool
	proved  proto.Time // when it last answered us
	asked   proto.Time

	probing  bool
	failures int // in quick succession
	failedAt proto.Time
	penalty  int // hellos that must arrive before the link counts again
}

// Linked reports whether the neighbour has a two-way link to id.
func (n *Neighbor) Linked(id proto.NodeID) bool {
	_, found := slices.BinarySearch(n.Links, id)
	return found
}

// Good reports whether the link is fit to be chosen where there is a choice.
func (n *Neighbor) Good() bool { return n.TwoWay && n.Quality >= 0.5 && !n.Overdue() }

// Steady reports whether a unicast frame is all but sure to arrive: the link is
// good, and links are not changing or the neighbour was heard a moment ago.
func (n *Neighbor) Steady() bool {
	const aMoment = 100 * time.Millisecond
	return n.Good() && n.Quality >= 0.7 && (!n.table.Changing() || n.table.env.Since(n.heard) < aMoment)
}

// Deaf reports whether the neighbour has said that it does not hear us.
func (n *Neighbor) Deaf() bool { return !n.TwoWay && n.listed && !n.hearsUs }

// Overdue reports whether the neighbour has missed a hello while links are
// coming and going, so that it has quite likely left.
func (n *Neighbor) Overdue() bool { return n.table.env.Now() > n.Due() && n.table.Changing() }

// Due returns when the neighbour should next have been heard.
func (n *Neighbor) Due() proto.Time { return n.heard.Add(n.interval) }

// Service is the neighbour table.
type Service struct {
	env  *proto.Env
	link *link.Service
	all  []*Neighbor
	ids  []proto.NodeID // of all, for quick search

	relay   bool
	seq     byte
	version byte
	repeats int        // hellos that have yet to carry the list
	probeAt proto.Time // no probe before
	helloAt proto.Time
	hello   *proto.Timer
	watch   *proto.Timer

	changedAt   proto.Time
	changes     uint64
	churn       int          // changes lately, in sixteenths, fading with each hello
	backup      proto.NodeID // the neighbour that we ask for second copies
	missedUntil proto.Time   // until when we ask, however many relays we hear
	departures  int          // silences in a row that turned out to be a neighbour gone

	riders   []func()
	onChange []func(proto.NodeID, bool)
	onHello  []func(*Neighbor)
}

// New starts saying hello.
func New(env *proto.Env, links *link.Service) *Service {
	s := &Service{env: env, link: links, relay: true, changedAt: env.Now()}
	s.hello = env.After(env.Between(time.Millisecond, 30*time.Millisecond), s.sayHello)
	s.watch = env.NewTimer(s.checkSilence)
	links.Handle(kindHello, s.receiveHello)
	links.Handle(kindProbe, s.receiveProbe)
	links.Ride(s.rideAlong)
	links.OnFrame(s.heardFrom)
	links.OnProof(s.proved)
	links.OnFailure(s.failed)
	return s
}

// All returns the nodes that we hear, in order of ID. The slice is good until
// the present event ends.
func (s *Service) All() []*Neighbor { return s.all }

// Get returns a node that we hear, or nil.
func (s *Service) Get(id proto.NodeID) *Neighbor {
	if i, found := slices.BinarySearch(s.ids, id); found {
		return s.all[i]
	}
	return nil
}

// Up reports whether the link to id works both ways.
func (s *Service) Up(id proto.NodeID) bool {
	n := s.Get(id)
	return n != nil && n.TwoWay
}

// Best returns the two-way neighbour with the best link among those that
// match, or nil.
func (s *Service) Best(match func(*Neighbor) bool) (best *Neighbor) {
	for _, n := range s.all {
		if n.TwoWay && match(n) && (best == nil || cmp.Less(best.Quality, n.Quality)) {
			best = n
		}
	}
	return best
}

// OnChange has f called when a link starts or stops working both ways.
func (s *Service) OnChange(f func(id proto.NodeID, up bool)) { s.onChange = append(s.onChange, f) }

// OnHello has f called for each hello that we hear, before what rides on it.
func (s *Service) OnHello(f func(*Neighbor)) { s.onHello = append(s.onHello, f) }

// Ride has f called as each hello leaves. What f multicasts goes with it.
func (s *Service) Ride(f func()) { s.riders = append(s.riders, f) }

// Relaying reports whether this node passes floods on.
func (s *Service) Relaying() bool { return s.relay }

// SetRelay is how a backbone says whether this node passes floods on.
func (s *Service) SetRelay(relay bool) {
	if relay && !s.relay {
		s.HelloSoon()
	}
	s.relay = relay
}

// Changing reports whether a link has come or gone lately.
func (s *Service) Changing() bool { return s.env.Since(s.changedAt) < 2*calmAfter }

// Changes returns how often a link has come or gone.
func (s *Service) Changes() uint64 { return s.changes }

func (s *Service) ensure(id proto.NodeID) *Neighbor {
	i, found := slices.BinarySearch(s.ids, id)
	if found {
		return s.all[i]
	}
	if len(s.all) == Max {
		s.link.Count(link.DropOverflow)
		return nil
	}
	if s.env.Since(s.env.Started) > calmAfter {
		s.departures = max(s.departures, min(s.departures+1, 2)) // where some arrive, others leave
	}
	peer, _ := s.link.Peer(id)
	n := &Neighbor{table: s, ID: id, Name: peer.Name, Quality: 1, heard: s.env.Now(), interval: calmInterval}
	// A new slice, since a caller may be ranging over the old one.
	s.all, s.ids = slices.Insert(slices.Clip(s.all), i, n), slices.Insert(s.ids, i, id)
	s.listChanged()
	s.watch.Within(n.interval)
	return n
}

func (s *Service) remove(n *Neighbor) {
	s.setTwoWay(n, false)
	if i, found := slices.BinarySearch(s.ids, n.ID); found {
		s.all, s.ids = slices.Concat(s.all[:i], s.all[i+1:]), slices.Delete(s.ids, i, i+1)
		s.listChanged()
	}
}

func (s *Service) setTwoWay(n *Neighbor, up bool) {
	if n.TwoWay == up {
		return
	}
	n.TwoWay, s.changedAt = up, s.env.Now()
	s.changes++
	s.churn += 16
	s.listChanged()
	if up && (len(s.all) < 3 || s.env.Since(s.env.Started) < calmAfter) {
		s.HelloSoon()
	}
	s.env.Log.Debug("link changed", "neighbor", n.Name, "up", up)
	for _, f := range s.onChange {
		f(n.ID, up)
	}
}

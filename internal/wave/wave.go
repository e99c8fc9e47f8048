// Package wave elects a root in each partition and calls the roll. About once a
// second the root floods a pulse. Every node echoes it, the farthest first, and
// each echo carries those that its sender has heard, so the root learns who is
// there for one frame per node. The next pulse tells everyone.
//
// A node is listed about two periods after it comes in reach, and dropped about
// four after it leaves. Leases ride on the same frames.
package wave

import (
	"cmp"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	// Period is the time between pulses, once the mesh has formed.
	Period = time.Second
	// MaxNote is the most that a rider may add to a pulse.
	MaxNote = 560

	quickPeriod = 250 * time.Millisecond
	quickFor    = 2 * time.Second // after a node has become root
	rootTimeout = 2700 * time.Millisecond
	absentFor   = 3500 * time.Millisecond // before a member is dropped
)

var (
	kindPulse  = proto.NewKind(16, "wave", "pulse")
	kindEcho   = proto.NewKind(17, "wave", "echo")
	kindLate   = proto.NewKind(18, "wave", "late_echo")
	kindMissed = proto.NewKind(19, "wave", "missed")
	kindRepeat = proto.NewKind(20, "wave", "repeat")
	kindFetch  = proto.NewKind(21, "wave", "fetch")
	kindSteps  = proto.NewKind(22, "wave", "members")
)

// Roll is who echoed one pulse.
type Roll struct {
	Sent     proto.Time // before that pulse left; zero if this root has sent none
	LastEcho proto.Time // no earlier than any counted echo arrived
	Members  []Member   // as they stood in that pulse

	present, dissent proto.Set
}

// Present reports whether member i echoed the pulse.
func (r Roll) Present(i int) bool { return r.present.Has(i) }

// Vouched reports whether member i echoed the pulse after its rider had
// returned true for it. The root vouches for its own pulse.
func (r Roll) Vouched(i int) bool { return r.present.Has(i) && !r.dissent.Has(i) }

// Pulse is a pulse as a rider sees it.
type Pulse struct {
	Root proto.NodeID
	Seq  uint64        // rises with each pulse of one root. An old pulse can come again after a change of root
	Via  proto.NodeID  // the neighbour that we had it from
	Note []byte        // what Compose made of the roll of the pulse before
	Age  time.Duration // the root sent it at least this long ago: how long it lay with those who repeated it

	Index   int        // our place in that roll, or -1 if we do not know it
	Present bool       // that roll has us as present
	Echoed  proto.Time // before we echoed that pulse, when it last came; zero if we did not
}

// Rider is a service that travels on the wave.
type Rider interface {
	// Compose is called at the root for each pulse, with the roll of the one
	// before. It returns a note of at most MaxNote bytes.
	Compose(Roll) []byte
	// Pulse is called at every other node, and says whether to vouch for it.
	Pulse(Pulse) (vouch bool)
}

// claim is a root's right to be root: the highest wins.
type claim struct {
	rank uint64
	size int // how many echoed it, so that a newcomer does not unseat a mesh's root
	id   proto.NodeID
}

func (c claim) beats(d claim) bool {
	return cmp.Or(cmp.Compare(c.rank, d.rank), cmp.Compare(c.size, d.size), cmp.Compare(d.id, c.id)) > 0
}

// Service is this node's part in the wave.
type Service struct {
	env       *proto.Env
	link      *link.Service
	neighbors *neighbors.Service
	flood     *flood.Service
	rider     Rider
	onRoot    []func()

	rank  uint64
	root  claim
	round round
	lead  leading
	roster

	pulse      *proto.Timer // the root's next pulse, or when to stop waiting for one
	echo       *proto.Timer
	overdue    *proto.Timer
	late       *proto.Timer
	doubt      *proto.Timer
	askedAt    proto.Time
	asks       int // since the last pulse
	overlooked int // echoes in a row that the root missed
	stats      Stats
}

// Stats are totals since the start.
type Stats struct {
	Pulses, RootChanges uint64
}

// New listens briefly for a root, and then becomes one.
func New(env *proto.Env, links *link.Service, near *neighbors.Service, floods *flood.Service) *Service {
	s := &Service{env: env, link: links, neighbors: near, flood: floods}
	s.apply(step{joined: []Member{s.self()}})
	s.pulse = env.After(env.Between(100*time.Millisecond, 300*time.Millisecond), s.pulseDue)
	s.echo = env.NewTimer(s.sendEcho)
	s.late = env.NewTimer(s.sendLate)
	s.doubt = env.NewTimer(s.confirm)
	s.overdue = env.NewTimer(func() { s.missed(s.round.upstream) })
	s.fetch = env.NewTimer(s.askForMembers)
	floods.Handle(kindPulse, func(m flood.Message) (bool, error) { return s.receivePulse(m, 0) })
	links.Handle(kindEcho, s.receiveEcho)
	links.Handle(kindLate, s.receiveLate)
	links.Handle(kindMissed, s.receiveMissed)
	links.Handle(kindRepeat, s.receiveRepeat)
	links.Handle(kindFetch, s.receiveFetch)
	links.Handle(kindSteps, s.receiveSteps)
	return s
}

// pulseDue lets a node that has just started in a crowd first hear the others
// out, or all would claim the root at once.
func (s *Service) pulseDue() {
	if soon := s.neighbors.Soon(); s.root.id == 0 && s.rank == 0 && s.env.Since(s.env.Started) < 2*soon {
		s.pulse.After(s.env.Between(soon, 2*soon))
		return
	}
	s.sendPulse()
}

// Attach names the one rider.
func (s *Service) Attach(r Rider) { s.rider = r }

// Root returns the root of this partition, or zero just after the start.
func (s *Service) Root() proto.NodeID { return s.root.id }

// OnRoot has f called when the root changes.
func (s *Service) OnRoot(f func()) { s.onRoot = append(s.onRoot, f) }

// LastPulse returns when the latest pulse was heard or sent.
func (s *Service) LastPulse() proto.Time { return s.round.began }

// Stats returns the totals.
func (s *Service) Stats() Stats { return s.stats }

// SetRank sets this node's claim to be root. The highest rank in a partition
// takes over at once.
func (s *Service) SetRank(rank uint64) {
	s.rank = rank
	if rank > s.root.rank {
		s.lead.since = s.env.Now()
		s.pulse.After(0)
	}
}

func (s *Service) self() Member { return Member{Boot: s.env.Boot, Name: s.env.Name} }

func (s *Service) isRoot() bool { return s.root.id == s.env.ID }

func (s *Service) follow(c claim) {
	changed := c.id != s.root.id
	s.root = c
	if !changed {
		return
	}
	s.lead.seen = nil
	s.stats.RootChanges++
	s.env.Log.Debug("new root", "root", s.NameOf(c.id))
	for _, f := range s.onRoot {
		f()
	}
}

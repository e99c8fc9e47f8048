// Package slot decides whether a grant is valid, whatever algorithm chose it.
//
// Each slot of a lock has one token, and only the node that has it may grant
// the slot. The promise is that a slot never has two unexpired grants and that
// its fences rise. That rests on package lease, on disks that keep what they
// synced, and on nothing that an algorithm or the network does.
//
// Cost: a hand-off and its acknowledgement for each move of a token, and in
// each new view a report from the nodes that have tokens. Nothing while idle.
package slot

import (
	"fmt"
	"maps"
	"slices"

	"manetd/internal/flood"
	"manetd/internal/lease"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

// Links names what lies beneath this service.
type Links struct {
	Lease *lease.Service
	Route *route.Service
	Flood *flood.Service
	Wave  *wave.Service
	Disk  proto.Disk // nil if the node has none that may be trusted
}

// Events tell the service above of changes. They must not call back.
type Events struct {
	// Changed: anything about this lock may be different, even its existence.
	Changed func(name string)
	// Arrived: a token was handed to this node. If the sender is going to be told
	// by other means, and call Reached, it needs no acknowledgement.
	Arrived func(l *Lock, n int, from proto.NodeID, payload []byte) (told bool)
	// Stirred: something changed that bears on every lock, such as the view.
	Stirred func()
}

// Stats counts what this node has done since it started.
type Stats struct {
	Sent, Received, Retries     uint64 // hand-offs
	Censuses, Minted, Proposals uint64
}

// Service is one node's tokens, and its replica of the lock table.
type Service struct {
	env    *proto.Env
	links  Links
	lease  *lease.Service
	events Events
	fault  Fault
	stats  Stats

	table table
	locks map[string]*Lock
	byID  map[ID]*Lock
	vault vault

	dirty    map[string]bool
	stirred  bool // every lock is dirty
	soon     *proto.Timer
	sweep    *proto.Timer
	batch    batch
	pursuing map[pursuit]bool

	pace    pace
	peers   peers
	report  reporter
	census  census
	leaving bool
}

// New returns the service, with the sticky and roaming slots that the disk holds.
func New(env *proto.Env, links Links, events Events, fault Fault) *Service {
	s := &Service{
		env: env, links: links, lease: links.Lease, events: events, fault: fault,
		locks: map[string]*Lock{}, byID: map[ID]*Lock{}, dirty: map[string]bool{}, pursuing: map[pursuit]bool{},
	}
	s.table = table{entries: map[string]*entry{}, byID: map[ID]*entry{}, fault: fault, changed: s.touch, newView: s.enterView}
	s.soon = env.NewTimer(func() {
		s.settle()
		s.flush()
	})
	s.sweep = env.NewTimer(s.sweepUnused)
	s.startHandOffs()
	s.startPeers()
	s.startReports()
	s.startCensus()
	s.openVault()
	s.lease.Attach(&s.table)
	s.lease.Observe(lease.Events{
		Started: func(lease.Session) { s.stir() },
		Ended:   func(lease.Session) { s.endSession() },
		Changed: s.stir,
	})
	return s
}

// Lock returns the lock of this name, or nil. Once a lock has been retired or
// defined anew, the old *Lock has no tokens and this returns another.
func (s *Service) Lock(name string) *Lock {
	s.settle()
	return s.locks[name]
}

// Names returns the names of all locks, in order.
func (s *Service) Names() []string {
	s.settle()
	return slices.Sorted(maps.Keys(s.locks))
}

// Stats returns the counters.
func (s *Service) Stats() Stats { return s.stats }

// SetLeaving makes this node decline the tokens that it is offered, or accept them again.
func (s *Service) SetLeaving(leaving bool) { s.leaving = leaving }

func (s *Service) touch(name string) {
	s.dirty[name] = true
	s.soon.Within(0)
}

func (s *Service) stir() {
	s.stirred = true
	s.soon.Within(0)
}

func (s *Service) enterView(newLeader bool) {
	s.peers.last = 0
	if newLeader {
		s.census.forget()
	}
	s.stir()
}

// endSession drops what belonged to the session. The next view counts its
// tokens as missing.
func (s *Service) endSession() {
	for _, l := range s.locks {
		if l.Mode != Roaming {
			for n := range l.tokens {
				l.tokens[n].discard()
				l.tokens[n].fence = 0
			}
		}
	}
	s.report.forget()
	s.stir()
}

// settle brings the local locks up to the table and acts on what follows. Every
// message is handled after it, so that a token minted to this node is never
// left out of a report.
func (s *Service) settle() {
	for s.stirred || len(s.dirty) > 0 {
		dirty, stirred := s.dirty, s.stirred
		s.dirty, s.stirred = map[string]bool{}, false
		if stirred {
			for name := range s.locks {
				dirty[name] = true
			}
		}
		for _, name := range slices.Sorted(maps.Keys(dirty)) {
			if l := s.follow(name); l != nil {
				l.review()
			}
			s.events.Changed(name)
		}
		if stirred {
			s.beginCensus()
			s.events.Stirred()
		}
	}
}

// follow makes the local lock of this name match the table, and returns it.
func (s *Service) follow(name string) *Lock {
	l, e := s.locks[name], s.table.entries[name]
	if l != nil && l.kept() && s.lease.Session() == 0 {
		return l // without a session, the replica may be older than the disk
	}
	if l != nil && (e == nil || e.id != l.id) {
		l.retire(e != nil && e.id.tag == l.id.tag)
		l = nil
	}
	if l != nil && e.Slots != l.Slots {
		s.distrust(fmt.Errorf("lock %s has %d slots on disk, and %d for the voters", name, l.Slots, e.Slots))
		l.retire(false)
		l = s.newLock(e)
	}
	if l == nil && e != nil {
		if s.unshelve(e.id) {
			return s.follow(name)
		}
		l = s.newLock(e)
	}
	if l != nil {
		l.entry = e
	}
	return l
}

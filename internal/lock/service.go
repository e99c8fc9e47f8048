// Package lock gives a node's clients the slots of named locks. It queues the
// clients, lets each lock's Algorithm choose who goes next, and leaves it to
// package slot to say whether a grant is valid.
//
// Every method runs on the node's loop. Callbacks run there too, never inside
// the call that was given them, and may call the service.
//
// Cost: nothing for a lock that nobody waits for, watches or lists.
package lock

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease"
	"manetd/internal/lease/slot"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

// patrolEvery is how often the locks with waiters or watchers are looked at again.
const patrolEvery = 500 * time.Millisecond

// Links names what lies beneath this service.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
	Route     *route.Service
	Lease     *lease.Service
}

// Config is what the service is assembled with.
type Config struct {
	Algorithms []Algorithm
	Disk       proto.Disk // nil if the node has none that may be trusted
	Fault      slot.Fault // for tests alone
}

// Service is one node's locks.
type Service struct {
	env        *proto.Env
	links      Links
	slots      *slot.Service
	algorithms []Algorithm
	stats      Stats
	sent       map[MessageType]uint64
	onGrant    []func(Definition, time.Duration)

	desks   map[string]*desk
	dirty   map[string]bool
	later   []func() // callbacks that are due
	soon    *proto.Timer
	patrol  *proto.Timer
	expiry  *proto.Timer
	leased  []*Claim // that are granted
	claims  int
	watches int

	surveys surveys
	leaving bool
	parting []func(error) // the calls of Leave under way
}

// New returns the service.
func New(env *proto.Env, links Links, cfg Config) *Service {
	s := &Service{env: env, links: links, algorithms: cfg.Algorithms, desks: map[string]*desk{}, dirty: map[string]bool{}}
	s.sent = map[MessageType]uint64{}
	s.soon, s.patrol, s.expiry = env.NewTimer(s.work), env.NewTimer(s.touchBusy), env.NewTimer(s.expire)
	s.slots = slot.New(env,
		slot.Links{Lease: links.Lease, Route: links.Route, Flood: links.Flood, Wave: links.Wave, Disk: cfg.Disk},
		slot.Events{Changed: s.touch, Arrived: s.arrived, Stirred: s.touchAll}, cfg.Fault)
	s.handleAlgorithms()
	s.handleFetches()
	s.handleSightings()
	s.handleSurveys()
	links.Lease.Observe(lease.Events{Renewed: func(proto.Time) { s.renew() }})
	links.Wave.OnMembers(func(_, _ []wave.Member) { s.touchAll() })
	return s
}

// Lookup returns a lock's definition as this node knows it.
func (s *Service) Lookup(name string) (Definition, bool) {
	if l := s.slots.Lock(name); l != nil {
		return l.Definition, true
	}
	return Definition{}, false
}

// Ready reports whether a leased lock could be granted here now.
func (s *Service) Ready() bool { return !s.leaving && s.slots.Able(Leased) == nil }

// Algorithms returns the names that Define accepts.
func (s *Service) Algorithms() []string {
	var names []string
	for _, a := range s.algorithms {
		names = append(names, a.Name)
	}
	return names
}

// OnGrant calls f with the wait of every grant, for metrics.
func (s *Service) OnGrant(f func(def Definition, wait time.Duration)) {
	s.onGrant = append(s.onGrant, f)
}

// Stats returns the counters.
func (s *Service) Stats() Stats {
	stats, below := s.stats, s.slots.Stats()
	stats.HandOffsSent, stats.HandOffsReceived, stats.HandOffRetries = below.Sent, below.Received, below.Retries
	stats.Censuses, stats.Minted, stats.Proposals = below.Censuses, below.Minted, below.Proposals
	for _, name := range s.slots.Names() {
		l := s.slots.Lock(name)
		stats.Locks++
		for n := range l.Slots {
			if l.Has(n) {
				stats.Tokens++
			}
			if _, held := l.Held(n); held {
				stats.Held++
			}
		}
	}
	for _, d := range s.desks {
		stats.Waiting += len(d.waiting)
	}
	return stats
}

// Problems returns what a person should mend.
func (s *Service) Problems() []proto.Problem { return s.slots.Problems() }

// handle takes messages of a kind that are about one lock, however they travel.
func (s *Service) handle(kind proto.Kind, h func(d *desk, from proto.NodeID, r *proto.Reader) error) {
	receive := func(from proto.NodeID, body []byte) error {
		r := proto.NewReader(body)
		l := s.slots.ReadHeader(from, r)
		if l == nil {
			return r.Err()
		}
		s.touch(l.Name)
		return h(s.desk(l.Name, l), from, r)
	}
	s.links.Link.Handle(kind, receive)
	s.links.Route.Handle(kind, receive)
	s.links.Flood.Handle(kind, func(m flood.Message) (bool, error) { return true, receive(m.Origin, m.Body) })
}

func (s *Service) arrived(l *slot.Lock, n int, from proto.NodeID, payload []byte) (told bool) {
	s.touch(l.Name)
	site := s.desk(l.Name, l).start()
	return site != nil && site.arrive(n, from, payload)
}

// after runs f when the present event is over, in the order of asking.
func (s *Service) after(f func()) {
	s.later = append(s.later, f)
	s.soon.Within(0)
}

func (s *Service) touch(name string) {
	s.dirty[name] = true
	s.soon.Within(0)
}

func (s *Service) touchAll() {
	for name := range s.desks {
		s.touch(name)
	}
}

func (s *Service) touchBusy() {
	for name, d := range s.desks {
		if len(d.waiting)+len(d.watchers) > 0 {
			s.touch(name)
		}
	}
}

// work looks at every lock that may have changed, and then tells the clients.
func (s *Service) work() {
	names := slices.Sorted(maps.Keys(s.dirty))
	clear(s.dirty)
	for _, name := range names {
		s.desk(name, s.slots.Lock(name)).step()
	}
	s.links.Lease.Hold(s.claims > 0)
	s.checkParting()
	later := s.later
	s.later = nil
	for _, f := range later {
		f()
	}
}

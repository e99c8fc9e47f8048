// Package query keeps a node's values, and asks the mesh for everyone's, after
// Payton, Julien, Roman and Rajamani. Phase one enrols the nodes in scope, and
// each starts to watch its values. Phase two reads them. The instant between
// the phases lies inside every node's watch, so values that did not change were
// all held at once.
//
// A result never claims a level that it did not reach. That rests on the order
// of messages alone, never on a clock. Cost: two or three frames for a leaf, four
// for a node with children, and nothing while nobody asks.
package query

import (
	"math"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

var (
	kindInvite = proto.NewKind(115, "query", "invite")
	kindRead   = proto.NewKind(116, "query", "read")
	kindReport = proto.NewKind(117, "query", "report")
	kindRecall = proto.NewKind(118, "query", "recall")
)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
	Route     *route.Service
}

// Fault is a mistake planted so that a test can see the oracle catch it.
type Fault uint8

// The faults.
const (
	NoFault       Fault = iota
	IgnoreChanges       // a node never says that its value changed
	IgnoreMissing       // the issuer forgets those who did not answer
	CountRepeats        // a report that arrives twice is added twice
)

// Config is all that the service is told.
type Config struct {
	Version string // of the program, offered as a value
	Fault   Fault
}

// Stats are totals since the start.
type Stats struct {
	Results  [Immediate + 1]uint64 // of this node's queries, by level
	Missing  uint64                // nodes that those results lacked
	Recalls  uint64                // floods for nodes that were slow to report
	Answered uint64                // anyone's queries that this node answered
	Rerouted uint64                // reports whose parent had gone
	Values   int                   // that are set now
}

// Service is a node's part in all queries.
type Service struct {
	env   *proto.Env
	links Links
	fault Fault
	store

	sessions map[queryID]*session
	asks     map[queryID]*ask
	asking   int // requests that are open, also between attempts
	serial   uint64
	stats    Stats
	onResult []func(*Result)
}

// New returns the service, with the built-in values of the mesh layer.
func New(env *proto.Env, links Links, cfg Config) *Service {
	s := &Service{env: env, links: links, fault: cfg.Fault, sessions: map[queryID]*session{}, asks: map[queryID]*ask{}}
	s.values, s.builtins = map[string]*stored{}, map[string]func() ([]byte, error){}
	links.Link.Handle(kindInvite, s.receiveInvite)
	links.Link.Handle(kindRead, s.receiveRead)
	links.Link.Handle(kindReport, s.receiveReport)
	links.Route.Handle(kindReport, func(_ proto.NodeID, body []byte) error { return s.receiveReport(0, body) })
	links.Flood.Handle(kindRecall, s.receiveRecall)
	s.provideBasics(cfg.Version)
	return s
}

// Stats returns the totals.
func (s *Service) Stats() Stats {
	s.stats.Values = len(s.values)
	return s.stats
}

// OnResult has f called with the result of each of this node's queries.
func (s *Service) OnResult(f func(*Result)) { s.onResult = append(s.onResult, f) }

// step is about what a hop takes, there and back. All waits are multiples of
// it, so that they stretch on a slow or busy radio.
func (s *Service) step() time.Duration {
	return min(max(s.links.Link.RoundTrip(), 2*time.Millisecond), 50*time.Millisecond)
}

// spread is the time over which a node and its neighbours scatter their frames.
// It grows with the crowd, since those that cannot hear each other collide.
func (s *Service) spread() time.Duration {
	n := 0
	for _, neighbor := range s.links.Neighbors.All() {
		if neighbor.TwoWay {
			n++
		}
	}
	crowd := max(n-10, 0)
	return frameTime * time.Duration(2+n/3+min(crowd*crowd/6, 2*n))
}

// scatter returns a random share of the spread.
func (s *Service) scatter() time.Duration { return s.env.Between(0, s.spread()) }

// hold is how long a node waits for its children. Deeper
// nodes give up first, so that their parents need not.
func (q *session) hold() time.Duration {
	depth := int(1.5 * math.Sqrt(float64(len(q.s.links.Wave.Members()))))
	if q.hops > 0 {
		depth = min(depth, q.hops+1)
	}
	return (2*q.s.step() + q.s.spread()/2) * time.Duration(4+max(depth-q.level, 0))
}

// Package clock gives every node one time, and a bound on its error against an
// elected root. The estimate comes from reference broadcasts: nodes compare when
// they received the same frames. The bound comes from round trips alone, and
// assumes only what limits.go says of oscillators. Within an epoch, mesh time
// never steps or runs backwards. Cost: a report on every few hellos, and frames
// of its own only when the root changes.
package clock

import (
	"fmt"
	"math"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	tickPeriod = time.Second
	// A tick this late means a suspend, through which the local clock is only roughly right.
	asleepAfter = 3 * time.Second
	// longAgo is before every reading, with room to subtract it.
	longAgo proto.Time = math.MinInt64 / 4
)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
}

// Reading is mesh time at one instant.
type Reading struct {
	Mesh int64 // nanoseconds, on the Unix scale
	// Synchronized is false until the node has mesh time, and once it has been
	// out of touch with every root for a while.
	Synchronized bool
	UTC          bool   // the root has a trusted source
	Root         string // empty, as Epoch is 0, while Mesh is only this node's wall clock
	Epoch        uint32
	Bound        time.Duration // the root's clock is no further from Mesh
	Likely       time.Duration // the error's estimated standard deviation
	Rate         float64       // how much faster mesh time runs than the local clock, in parts per billion
	Growth       float64       // how fast Bound can grow over the next Horizon, in parts per billion
}

// Horizon is how far a Reading may be carried forward by its Rate and Growth.
const Horizon = 10 * time.Second

// Stats are totals since the start.
type Stats struct {
	References     uint64 // third nodes' frames compared with a peer
	Exchanges      uint64 // pairs of frames, one each way
	Roots          uint64 // roots followed or served as
	Steps          uint64 // epochs entered
	Contradictions uint64 // times that a clock was seen to break the bound's assumptions
}

// Service is one node's mesh time.
type Service struct {
	env   *proto.Env
	links Links
	stats Stats

	// What we show, and how good it is.
	dial         dial
	spread       spread
	fitted       proto.Time
	limits       limits
	contradicted proto.Time

	// Other clocks.
	sent              frameLog
	peers             []*peer
	peerByID          proto.Table[*peer]
	wander            float64
	airtime           airtime
	inbound, outbound []pairing
	scratch           []opinion

	// Reports.
	incoming, outgoing      report
	reported, began, credit proto.Time
	turn                    int
	asking                  bool
	stranger                bool // a neighbour under another root has reported since we did
	urgent                  *proto.Timer

	// The election.
	claim                    claim
	rootName                 string
	version                  int
	versions                 map[proto.NodeID]int
	outdated                 edition
	members                  int
	sizes                    [sizeTicks]int
	rootSeen, alone, courted proto.Time
	ticker                   *proto.Timer
	tickDue                  proto.Time

	// UTC.
	source         filter
	votes          []vote
	voted, lastUTC proto.Time
	dissenting     bool
}

// New starts the service. wall is the node's own idea of Unix time now, in
// nanoseconds, which a mesh that it founds starts from.
func New(env *proto.Env, links Links, wall int64) *Service {
	s := &Service{
		env: env, links: links, dial: dial{target: line{at: env.Now(), value: wall}},
		versions: map[proto.NodeID]int{},
		wander:   calmWander, members: 1, turn: env.Rand.IntN(maxPeers), alone: env.Now(),
		contradicted: longAgo, reported: longAgo, began: longAgo, credit: longAgo,
		courted: longAgo, voted: longAgo, lastUTC: longAgo,
	}
	s.urgent = env.NewTimer(func() { s.send(true) })
	s.tickDue = env.Now().Add(env.Between(0, tickPeriod))
	s.ticker = env.NewTimer(s.tick)
	s.ticker.At(s.tickDue)
	links.Link.Handle(kindReport, s.receive)
	links.Link.OnFrame(s.received)
	links.Link.OnTransmit(s.transmitted)
	links.Neighbors.Ride(s.ride)
	links.Flood.Handle(kindVote, s.receiveVote)
	links.Wave.OnMembers(func(joined, left []wave.Member) { s.members += len(joined) - len(left) })
	return s
}

func (s *Service) received(f link.Frame) {
	if p := s.peerOf(f.From); p != nil {
		p.heard = f.At
		if p.frames == nil {
			p.frames = new(frameLog)
		}
		if f.Multicast {
			p.frames.add(frame{f.At, uint32(f.Counter), int32(f.Size)})
		}
	}
}

func (s *Service) transmitted(f link.Frame) {
	if !f.Stamped {
		if f.Multicast {
			s.sent.add(frame{f.At, uint32(f.Counter), int32(f.Size)})
		}
	} else if sent := s.sent.find(uint32(f.Counter)); sent != nil {
		sent.at = f.At
	}
}

func (s *Service) tick() {
	if s.env.Since(s.tickDue) > asleepAfter {
		s.wake()
	}
	s.tickDue = s.env.Now().Add(tickPeriod)
	s.ticker.At(s.tickDue)
	s.wander = calmed(s.wander, tickPeriod.Seconds())
	s.forgetPeers()
	if s.following() {
		s.dial.steer(s.refit())
	}
	s.elect()
	s.weighSource()
}

// wake forgets all that was measured before a suspend, so that the node joins afresh.
func (s *Service) wake() {
	s.resign()
	s.claim, s.rootName, s.sent, s.peers = claim{}, "", frameLog{}, nil
	s.sizes, s.alone, s.courted = [sizeTicks]int{}, s.env.Now(), s.env.Now()
	s.peerByID = proto.Table[*peer]{}
}

// Read returns mesh time at a local time, which should be about now.
func (s *Service) Read(t proto.Time) Reading {
	r := Reading{Mesh: s.dial.read(t), Rate: s.dial.target.rate}
	if s.claim.Root == 0 {
		return r
	}
	r.Root, r.Epoch = s.rootName, s.claim.Epoch
	r.Synchronized = t.Sub(s.rootSeen) < holdoverAfter
	r.UTC = r.Synchronized && s.claim.Sources > 0
	r.Growth = steerCreep * Horizon.Seconds()
	if s.following() {
		lo, hi := s.limits.read(t)
		r.Bound = max(time.Duration(r.Mesh-lo).Abs(), time.Duration(hi-r.Mesh).Abs())
		r.Likely = min(r.Bound, time.Duration(math.Sqrt(s.spreadAt(t).value+square(float64(s.dial.leadAt(t))))))
		r.Growth = s.limits.stray(r.Rate, t, t.Add(Horizon))
	}
	return r
}

// Local returns the local time at which mesh time will be as given, as things stand.
func (s *Service) Local(mesh int64) proto.Time { return s.dial.when(mesh) }

// Stats returns the totals.
func (s *Service) Stats() Stats { return s.stats }

// Problems returns what is wrong with this node's time.
func (s *Service) Problems() (found []proto.Problem) {
	if s.dissenting {
		now := s.env.Now()
		found = append(found, proto.Problem{
			Code: "time_source_disagrees",
			Cause: fmt.Sprintf("this node's system clock claims to be disciplined, but is %v from mesh time, which other sources back or lately did",
				time.Duration(s.source.read(now)-s.dial.read(now)).Abs().Round(time.Millisecond)),
			Remedy: "compare `chronyc tracking` on the nodes that have a time source, and mend the one that is wrong",
		})
	}
	if s.env.Since(s.contradicted) < 5*time.Minute {
		found = append(found, proto.Problem{
			Code:   "clock_unsteady",
			Cause:  "this node's clock, or one between it and the time root, jumped or changed its rate by more than the error bound allows for",
			Remedy: "look for a faulty oscillator, sudden heating or a paused virtual machine; until then do not rely on the bound",
		})
	}
	return found
}

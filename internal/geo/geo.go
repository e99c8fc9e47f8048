// Package geo broadcasts by location, after chapter VI of Chen's "Design and
// Analysis of Distributed Primitives for Mobile Ad Hoc Networks". The ground is
// cut into cells, and one node of each sends the message on: cell after cell in
// DFS, and many at once in SF, in slots of mesh time that keep them apart.
//
// It carries chunks of the broadcast service, which keeps them in order and
// supplies whoever is missed. Cost: 5 to 25 frames a cell, however many nodes
// there are, and nothing while idle.
package geo

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/clock"
	"manetd/internal/device"
	"manetd/internal/link"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

// Approach is how the cells are gone through.
type Approach uint8

// The approaches.
const (
	DFS Approach = iota // depth-first search
	SF                  // simple flooding
)

func (a Approach) String() string { return [...]string{"dfs", "sf"}[a] }

// ParseApproach undoes String.
func ParseApproach(text string) (Approach, error) {
	for _, a := range []Approach{DFS, SF} {
		if strings.EqualFold(text, a.String()) {
			return a, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not known: use dfs or sf, or leave it out for the backbone", text)
}

// Fallback is why a message went by the backbone after all.
type Fallback uint8

// The reasons. A receiver counts the last, and the sender all others.
const (
	NoPosition Fallback = iota
	ClockBound
	EmptyCell
	TooLarge
	Busy
	Unreached
	fallbacks
)

func (f Fallback) String() string {
	return [...]string{"no_position", "clock_bound", "empty_cell", "too_large", "busy", "unreached"}[f]
}

const (
	// DefaultRange is the radio's range in metres, unless configured.
	DefaultRange = 250
	// DefaultSlot is the shortest slot, unless configured. It holds a full frame at
	// 6 Mbit/s, and exceeds the clock bound of a node several hops from the time root.
	DefaultSlot = 3 * time.Millisecond
	// MaxSlot is the longest that may be configured.
	MaxSlot = 100 * time.Millisecond
	// MaxPayload is the most that travels by location, topic and data together.
	MaxPayload = 800
	// Life is the longest that a broadcast has before the backbone takes over.
	Life = 5 * time.Second

	// With three cells to the range, adjacent ones are in reach with 6 % to spare for movement.
	cellsPerRange = 3
	// cellsInRange is about how many a node hears, in a field with edges.
	cellsInRange = 20
	// sparse is the nodes in a cell below which adjacent occupied cells form only small islands.
	sparse = 0.5
	// stretch is how far a slot grows to fit the sender's clock bound and its radio's delay.
	stretch = 4
)

const _ = uint(MaxData - MaxPayload - broadcast.ChunkOverhead) // a payload fits in a call

// Config describes the radio. Zero means the default.
type Config struct {
	Range float64
	Slot  time.Duration
}

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Wave      *wave.Service
	Broadcast *broadcast.Service
	Clock     *clock.Service
	Device    *device.Service
}

// Stats are totals since the start.
type Stats struct {
	Sent      [SF + 1]uint64 // by approach
	Received  uint64
	Forwards  uint64
	Fallbacks [fallbacks]uint64
}

// Service puts an Engine to work for a node.
type Service struct {
	env    *proto.Env
	links  Links
	cfg    Config
	engine *Engine
	stats  Stats

	calledAt proto.Time // when a call was last sent or heard
}

// New returns the service.
func New(env *proto.Env, links Links, cfg Config) *Service {
	s := &Service{env: env, links: links, cfg: Config{cmp.Or(cfg.Range, DefaultRange), cmp.Or(cfg.Slot, DefaultSlot)}}
	s.engine = NewEngine(env, host{s})
	links.Link.Handle(KindCall, func(from proto.NodeID, body []byte) error {
		s.calledAt = env.Now()
		return s.engine.ReceiveCall(from, body)
	})
	links.Link.Handle(KindReply, s.engine.ReceiveReply)
	return s
}

// Range returns the radio's range in metres.
func (s *Service) Range() float64 { return s.cfg.Range }

// Stats returns the totals.
func (s *Service) Stats() Stats {
	stats := s.stats
	stats.Forwards, stats.Fallbacks[Unreached] = s.engine.Forwards, s.links.Broadcast.Stats().Rescued
	return stats
}

// Publish is that of the broadcast service, by location where that can work.
func (s *Service) Publish(approach Approach, topic string, data []byte, done func(error)) {
	if len(topic)+len(data) > MaxPayload {
		s.stats.Fallbacks[TooLarge]++
		s.links.Broadcast.Publish(topic, data, done)
		return
	}
	s.links.Broadcast.PublishBy(func(chunk []byte) time.Duration { return s.carry(approach, chunk) }, topic, data, done)
}

func (s *Service) carry(approach Approach, chunk []byte) time.Duration {
	here, known := s.links.Device.Position.Get()
	_, bound := host{s}.Time()
	longest := min(stretch*s.cfg.Slot, MaxSlot)
	var delay time.Duration
	if approach == DFS { // SF has a whole round to wait for a late reply
		delay = s.links.Link.RoundTrip() / 2
	}
	plan := Plan{
		Approach: approach, Centre: here, Side: max(s.cfg.Range/cellsPerRange, 1.0/centimetres), Stride: 2 * cellsPerRange,
		Slot: min(max(s.cfg.Slot, min(bound, longest)*3/2, delay), longest).Truncate(time.Microsecond),
	}
	// There are no more cells to go through than nodes, so a small mesh need not wait long.
	life := min(time.Duration(len(s.links.Wave.Members())+2)*max(3*plan.round(), 60*plan.Slot), Life)
	perCell := float64(s.links.Link.Crowd()) / cellsInRange
	switch {
	case !known:
		s.stats.Fallbacks[NoPosition]++
	case bound > plan.Slot:
		s.stats.Fallbacks[ClockBound]++
	case !s.engine.Start(plan, life, perCell, chunk):
		s.stats.Fallbacks[Busy]++
	default:
		s.env.Log.Debug("broadcasting by location", "via", approach, "slot", plan.Slot, "life", life)
		s.stats.Sent[approach]++
		if perCell < sparse {
			s.floodAfterSilence(chunk, plan.round()+10*plan.Slot, s.env.Now().Add(life))
		}
		return life
	}
	return 0
}

// floodAfterSilence hands a chunk to the backbone once the calls around us have
// stopped. In a sparse field they have then most likely met empty cells on all sides.
func (s *Service) floodAfterSilence(chunk []byte, silence time.Duration, latest proto.Time) {
	stranded := s.stats.Fallbacks[EmptyCell]
	var timer *proto.Timer
	timer = s.env.After(silence, func() {
		if due := min(s.calledAt.Add(silence), latest); due > s.env.Now() {
			timer.At(due)
		} else if s.stats.Fallbacks[EmptyCell] == stranded {
			s.links.Broadcast.FloodChunk(chunk)
		}
	})
}

// host is the Service as its Engine meets it.
type host struct{ *Service }

func (h host) Position() (device.Point, bool) { return h.links.Device.Position.Get() }

func (h host) Time() (int64, time.Duration) {
	r := h.links.Clock.Read(h.env.Now())
	if !r.Synchronized {
		return r.Mesh, math.MaxInt64
	}
	return r.Mesh, r.Bound
}

func (h host) Transmit(kind proto.Kind, body []byte) {
	if kind == KindCall {
		h.calledAt = h.env.Now()
	}
	h.links.Link.MulticastAlone(h.env.Now(), kind, body)
}

func (h host) Deliver(origin proto.NodeID, chunk []byte, left time.Duration) {
	h.stats.Received++
	h.links.Link.CountError(h.links.Broadcast.Carried(origin, chunk, left))
}

func (h host) Stranded(chunk []byte) {
	h.stats.Fallbacks[EmptyCell]++
	h.links.Broadcast.FloodChunk(chunk)
}

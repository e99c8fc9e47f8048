// Package broadcast gives every node each sender's messages once and in that
// sender's order, or tells it of the gap. A sender's messages are cut into
// numbered chunks, which are flooded. Neighbours keep them for a while and mend
// each other's losses, which they find from the numbers and from a digest on
// each hello.
//
// Cost: a flood per chunk, and six bytes on each hello for ten minutes after
// the last message.
package broadcast

import (
	"fmt"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

const (
	// MaxPayload is the most data in one message.
	MaxPayload = 64 << 10
	// MaxBody is the most that Send takes: a payload and a service's own header.
	MaxBody = MaxPayload + 1024
)

var (
	kindChunk    = proto.NewKind(32, "broadcast", "chunk")
	kindDigest   = proto.NewKind(33, "broadcast", "digest")
	kindHeads    = proto.NewKind(34, "broadcast", "heads")
	kindWant     = proto.NewKind(35, "broadcast", "want")
	kindRepair   = proto.NewKind(36, "broadcast", "repair")
	kindLack     = proto.NewKind(37, "broadcast", "lack")
	kindDrained  = proto.NewKind(38, "broadcast", "drained")
	kindTopic    = proto.NewKind(39, "broadcast", "topic")
	kindDirectTo = proto.NewKind(31, "broadcast", "direct")
)

// ErrBusy refuses a message because too many wait for the air.
var ErrBusy = fmt.Errorf("more than %d messages or %d MiB wait for the air: publish more slowly, or wait for each answer", maxQueued, maxQueuedBytes>>20)

// ErrTooLarge refuses a message over the limit.
var ErrTooLarge = fmt.Errorf("the payload is over the limit of %d bytes (64 KiB): split it", MaxPayload)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
	Route     *route.Service
}

// Message is the next thing in a sender's stream.
type Message struct {
	Origin proto.NodeID
	From   string // the sender's name
	Body   []byte
	Gap    bool // no message: some of this sender's, of any kind, are lost to us
}

// Stats are totals since the start.
type Stats struct {
	Published uint64 // messages from this node
	Delivered uint64 // messages from any node, this one included
	Repaired  uint64 // chunks that the flood did not bring
	Rescued   uint64 // chunks that their carrier did not bring
	Gaps      uint64
	Queued    int // messages that wait for the air now
	Kept      int // bytes kept for neighbours now
}

// Service broadcasts.
type Service struct {
	env   *proto.Env
	links Links
	sending
	store
	comparer
	mender

	subscribers Subscribers[Event]
	handlers    [256]func(Message)
	stats       Stats
}

// New returns the service.
func New(env *proto.Env, links Links) *Service {
	s := &Service{env: env, links: links}
	s.streams = map[proto.NodeID]*stream{}
	s.pace, s.expiry = env.NewTimer(s.sendChunk), env.NewTimer(s.expire)
	s.mendPace = env.NewTimer(s.mend)
	links.Flood.Handle(kindChunk, s.receiveChunk)
	links.Neighbors.Ride(s.announce)
	links.Link.Handle(kindDigest, s.receiveDigest)
	links.Link.Handle(kindHeads, s.receiveHeads)
	links.Link.Handle(kindWant, s.receiveWant)
	links.Link.Handle(kindRepair, s.receiveRepair)
	links.Link.Handle(kindLack, s.receiveLack)
	links.Link.Handle(kindDrained, func(proto.NodeID, []byte) error { return nil })
	links.Route.Serve(kindDirectTo, s.serveDirect)
	s.Handle(kindTopic, s.receiveTopic)
	return s
}

// Handle names the function that takes messages of a kind, this node's own
// included. It is also told of every gap.
func (s *Service) Handle(kind proto.Kind, h func(Message)) { s.handlers[kind] = h }

// Stats returns the totals.
func (s *Service) Stats() Stats {
	stats := s.stats
	stats.Queued, stats.Kept = len(s.queue), s.keptBytes
	return stats
}

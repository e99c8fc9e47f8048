// Package token puts each topic's ordered messages in one order. Whoever holds
// a topic's token numbers its own messages and broadcasts them; every node
// delivers by number. The token waits with the last sender, is fetched when one
// other sender wants it, and moves by Chen's Local-Recency rule when several do.
//
// The order holds within an epoch, which is the life of one token. A token is
// never copied: where it may have been lost, a new one begins a new epoch, and
// the highest epoch ends all others. That needs no voters and no clocks. Cost:
// a request and a hand-off for each change of sender, and nothing while idle.
package token

import (
	"errors"
	"fmt"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

const (
	// MaxTopics is how many topics may be in use at once.
	MaxTopics = 4096

	// DefaultTimeout outlasts the election of a new root after a split.
	DefaultTimeout = 10 * time.Second

	maxQueued      = 4096
	maxQueuedBytes = 8 << 20
	tokenLife      = time.Minute // unused
	topicLife      = 2 * time.Minute
)

var (
	kindMessage = proto.NewKind(130, "order", "message")
	kindRequest = proto.NewKind(131, "order", "request")
	kindToken   = proto.NewKind(132, "order", "token")
	kindClaim   = proto.NewKind(133, "order", "claim")
	kindKnown   = proto.NewKind(134, "order", "known")
)

// Why a message can fail.
var (
	ErrBusy = fmt.Errorf("over the limit of %d ordered topics, or of %d messages or %d MiB waiting for a token: publish more slowly",
		MaxTopics, maxQueued, maxQueuedBytes>>20)
	ErrNotSent = errors.New("the topic's token did not come in time, so the message was not sent: publish it again")
	ErrUnknown = errors.New("a new epoch began as the message left, so its number is unknown: some subscribers may have it")
)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
	Route     *route.Service
	Broadcast *broadcast.Service
}

// Place is where a message stands in its topic's order.
type Place struct {
	Epoch  uint64
	Number uint64 // from 1 in each epoch
}

// Stats are totals since the start.
type Stats struct {
	Published, Delivered, Gaps uint64
	Epochs                     uint64 // begun by this node
	Fetches, Circulations      uint64 // hand-offs by route, and by the LR rule
	Tokens                     int    // held now
}

// Service orders messages.
type Service struct {
	env   *proto.Env
	links Links

	topics      map[string]*topic
	subscribers broadcast.Subscribers[Event]
	highest     uint64 // count of any epoch heard of
	countMask   uint64 // the bits of a count that must be those of our address
	forgotten   uint64 // the highest count among topics that we have dropped

	queued, queuedBytes int
	heldBytes           int // of messages that wait for earlier ones
	onMove              []func(Move)
	stats               Stats
}

// topic is what this node knows of one topic in use.
type topic struct {
	name   string
	usedAt proto.Time
	expiry *proto.Timer
	tracking
	sending
	delivery
}

// New returns the service.
func New(env *proto.Env, links Links) *Service {
	s := &Service{env: env, links: links, topics: map[string]*topic{}}
	links.Broadcast.Handle(kindMessage, s.receiveMessage)
	links.Wave.OnMembers(s.noteLookalikes)
	links.Route.Handle(kindRequest, s.receiveRequest)
	links.Route.Handle(kindKnown, s.receiveKnown)
	links.Flood.Handle(kindClaim, s.receiveClaim)
	links.Link.Handle(kindToken, s.receiveToken)
	links.Route.Serve(kindToken, func(from proto.NodeID, body []byte, reply func([]byte)) error {
		defer reply(nil)
		return s.receiveToken(from, body)
	})
	return s
}

// Stats returns the totals.
func (s *Service) Stats() Stats {
	stats := s.stats
	for _, t := range s.topics {
		if t.token != nil {
			stats.Tokens++
		}
	}
	return stats
}

// use returns a topic and keeps it alive, or nil if too many are in use.
func (s *Service) use(name string) *topic {
	t := s.topics[name]
	if t == nil {
		if len(s.topics) >= MaxTopics {
			s.links.Link.Count(link.DropOverflow)
			return nil
		}
		t = &topic{name: name}
		t.expiry = s.env.After(tokenLife, func() { s.expire(t) })
		t.retry = s.env.NewTimer(func() { s.ask(t) })
		t.patience = s.env.NewTimer(func() { s.giveUp(t) })
		s.topics[name] = t
	}
	t.usedAt = s.env.Now()
	return t
}

func (s *Service) expire(t *topic) {
	idle := s.env.Since(t.usedAt)
	if idle >= tokenLife {
		t.token, t.where = nil, 0
	}
	if idle < topicLife || len(t.queue) > 0 || len(t.early) > 0 {
		t.expiry.After(tokenLife - idle%tokenLife)
		return
	}
	s.forgotten = max(s.forgotten, t.known.count)
	delete(s.topics, t.name)
}

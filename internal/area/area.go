// Package area delivers a message to the nodes inside a circle and to those that
// do not know where they are, at most once, and to no others.
//
// Nodes do not know each other's positions, so a message spreads in two ways.
// It is pushed, hop by hop, towards the circle and across it. And a notice of some
// 25 bytes, which says where the message applies, reaches every node by riding
// on frames that are sent anyway; a node that it concerns fetches the rest.
package area

import (
	"fmt"
	"slices"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/device"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	// MaxDuration is the longest that a message stands.
	MaxDuration = 24 * time.Hour
	// Retention is how long any message is on offer to those that it has missed.
	Retention = 30 * time.Second

	memory       = time.Minute // of a message that is over, so that a late copy is no news
	maxMessages  = 4096
	maxHeldBytes = 2 << 20
	maxOwn       = 256
	maxOwnBytes  = 512 << 10
	maxContent   = broadcast.MaxPayload + 2*(1+proto.MaxName)
)

var (
	kindPush    = proto.NewKind(194, "area", "push")
	kindNotices = proto.NewKind(195, "area", "notices")
	kindWant    = proto.NewKind(196, "area", "want")
	kindContent = proto.NewKind(197, "area", "content")
)

// ErrBusy refuses a message because too many are in force.
var ErrBusy = fmt.Errorf("over the limit of area messages in force (%d or %d KiB from one node, %d in all): wait until some have ended",
	maxOwn, maxOwnBytes>>10, maxMessages)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Wave      *wave.Service
	Device    *device.Service
}

// Event is a message, or a gap.
type Event struct {
	From            string
	Data            []byte // not to be changed
	Circle          Circle
	Age             time.Duration // since it was sent
	Left            time.Duration // for which it still stands
	PositionUnknown bool          // this node may be outside
	Gap             bool          // no data: a message for this node, perhaps on this topic, could not be fetched
}

// Stats are totals since the start.
type Stats struct {
	Published       uint64
	Inside, Unknown uint64 // messages delivered here, by what we knew of our position
	Fetched         uint64 // contents that the push did not bring
	Gaps            uint64
	Standing        int // messages with a duration that are in force now
}

// Service sends and receives area messages.
type Service struct {
	env        *proto.Env
	links      Links
	radioRange float64

	seq       uint64
	byName    map[name]*message
	live      []*message // in the order first heard of
	heldBytes int
	nextRide  proto.Time // no notice is due before this

	subscribers   broadcast.Subscribers[delivery]
	subscriptions uint64
	stats         Stats
}

// delivery is an event for the subscriptions whose number is above after.
type delivery struct {
	Event
	after uint64
}

// message is what we know of one.
type message struct {
	notice
	content []byte // sender's name, topic and data; nil unless we hold it
	over    bool

	owed      bool     // it concerned us when we first heard of it, and is not delivered yet
	delivered bool     // to the node, which may have had no subscriber
	served    uint64   // the subscriptions up to this number have had it
	push      *pushing // nil unless we have heard the push
	gossip
	fetching
}

// New returns the service. The radio's range is in metres.
func New(env *proto.Env, links Links, radioRange float64) *Service {
	s := &Service{env: env, links: links, radioRange: radioRange, byName: map[name]*message{}, nextRide: proto.Never}
	links.Link.Handle(kindPush, s.receivePush)
	links.Link.Handle(kindNotices, s.receiveNotices)
	links.Link.Handle(kindWant, s.receiveWant)
	links.Link.Handle(kindContent, s.receiveContent)
	links.Link.Ride(s.ride)
	links.Wave.OnMembers(s.greet)
	links.Device.Position.OnChange(s.reviewAll)
	return s
}

// Stats returns the totals.
func (s *Service) Stats() Stats {
	stats := s.stats
	for _, m := range s.live {
		if s.stands(m) {
			stats.Standing++
		}
	}
	return stats
}

// Publish sends data to a topic's subscribers in a circle. For the duration,
// which may be zero, it also reaches nodes that enter and programs that subscribe.
func (s *Service) Publish(to Circle, duration time.Duration, topic string, data []byte) error {
	var content proto.Writer
	content.Text(s.env.Name)
	content.Text(topic)
	content.Raw(data)
	switch err := to.Check(); {
	case err != nil:
		return err
	case duration < 0 || duration > MaxDuration:
		return fmt.Errorf("the duration is %v: use at most %v", duration, MaxDuration)
	case len(data) > broadcast.MaxPayload:
		return broadcast.ErrTooLarge
	case !s.hasRoom(len(content)):
		return ErrBusy
	}
	if err := proto.CheckName("topic", topic); err != nil {
		return err
	}
	s.seq++
	s.stats.Published++
	m := s.learn(notice{name{s.env.ID, s.seq}, to, s.env.Now(), duration})
	s.hold(m, content)
	m.push = s.newPush(m, lead{distance: far})
	s.sendPush(m)
	return nil
}

func (s *Service) hasRoom(size int) bool {
	own := 0
	for _, m := range s.live {
		if m.origin == s.env.ID {
			own, size = own+1, size+len(m.content)
		}
	}
	return own < maxOwn && size <= maxOwnBytes && len(s.byName) < maxMessages
}

// Subscribe has receive called for each message on a topic: at once for those
// that stand and concern this node, and then as they come.
func (s *Service) Subscribe(topic string, receive func(Event)) (cancel func()) {
	s.subscriptions++
	number := s.subscriptions
	cancel = s.subscribers.Add(topic, func(d delivery) {
		if number > d.after {
			receive(d.Event)
		}
	})
	s.reviewAll()
	return cancel
}

func (s *Service) stands(m *message) bool { return s.env.Since(m.sent) < m.duration }

// concerns reports whether a message is for a node where this one is now.
func (s *Service) concerns(m *message) (concerns, unknown bool) {
	here, known := s.links.Device.Position.Get()
	return !known || m.circle.Contains(here), !known
}

// learn returns the message that a notice is of, or nil if it is over or there is no room.
func (s *Service) learn(n notice) *message {
	m := s.byName[n.name]
	switch {
	case m != nil && m.over, m == nil && n.ends() <= s.env.Now():
		return nil
	case m != nil:
		return m
	case len(s.byName) >= maxMessages:
		s.links.Link.Count(link.DropOverflow)
		return nil
	}
	m = &message{notice: n}
	m.retry = s.env.NewTimer(func() { s.ask(m) })
	concerns, _ := s.concerns(m)
	m.owed = concerns && m.sent >= s.env.Started
	s.byName[m.name], s.live = m, append(s.live, m)
	s.env.NewTimer(func() { s.end(m) }).At(m.ends())
	s.schedule(m, 0)
	// The content may be in the same frame, or in another copy of the push.
	m.retry.After(s.env.Between(firstAsk/2, firstAsk))
	return m
}

func (s *Service) end(m *message) {
	if s.wants(m) && (m.owed || !m.delivered) {
		s.stats.Gaps++
		for _, topic := range s.subscribers.Topics() {
			s.subscribers.Notify(topic, delivery{Event: Event{From: s.links.Wave.NameOf(m.origin), Gap: true}})
		}
	}
	m.retry.Stop()
	s.heldBytes -= len(m.content)
	m.over, m.content, m.fetching = true, nil, fetching{}
	s.live = slices.DeleteFunc(s.live, func(other *message) bool { return other == m })
	s.env.After(memory, func() { delete(s.byName, m.name) })
}

// hold keeps a message's content, and gives it to all who wait for it.
func (s *Service) hold(m *message, content []byte) {
	m.content, s.heldBytes = content, s.heldBytes+len(content)
	s.review(m)
	s.serve(m)
	for _, old := range s.live {
		if s.heldBytes > maxHeldBytes && old.origin != s.env.ID {
			old.content, s.heldBytes = nil, s.heldBytes-len(old.content)
		}
	}
}

func (s *Service) reviewAll() {
	due := slices.DeleteFunc(slices.Clone(s.live), func(m *message) bool { return !s.due(m) })
	slices.SortStableFunc(due, func(a, b *message) int { return a.compare(b.notice) })
	for _, m := range due {
		s.review(m)
	}
}

// due reports whether a message would be delivered if it concerned us.
func (s *Service) due(m *message) bool {
	return m.owed || s.stands(m) && (!m.delivered || m.served < s.subscriptions)
}

// wants reports whether only the content is missing for a delivery.
func (s *Service) wants(m *message) bool {
	concerns, _ := s.concerns(m)
	return concerns && m.content == nil && (m.owed || m.needed)
}

// review delivers a message, or sets about fetching it, if it is for us now.
func (s *Service) review(m *message) {
	m.needed = false
	if !s.due(m) {
		return
	}
	concerns, unknown := s.concerns(m)
	switch {
	case !concerns:
		m.owed = false
	case m.content == nil:
		m.needed = true
		s.fetch(m)
	default:
		s.deliver(m, unknown)
	}
}

func (s *Service) deliver(m *message, unknown bool) {
	switch {
	case m.delivered:
	case unknown:
		s.stats.Unknown++
	default:
		s.stats.Inside++
	}
	r := proto.NewReader(m.content)
	from, topic, age := r.Text(), r.Text(), s.env.Since(m.sent)
	d := delivery{Event{From: from, Data: r.Rest(), Circle: m.circle, Age: age, Left: max(m.duration-age, 0), PositionUnknown: unknown}, m.served}
	m.owed, m.delivered, m.served = false, true, s.subscriptions
	s.subscribers.Notify(topic, d)
}

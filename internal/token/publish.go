package token

import (
	"slices"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/proto"
)

// A holder sends at most this much before others get their turn.
const (
	turnMessages = 64
	turnBytes    = 16 << 10

	// On a busy topic the token stays a moment after a turn, so that requests
	// that follow it catch up and it learns that several wait.
	busyWithin = 50 * time.Millisecond
	linger     = 3 * time.Millisecond
)

type sending struct {
	queue     []*outgoing
	onAir     int // messages that are numbered and wait for the radio
	retry     *proto.Timer
	asked     int // requests since the topic last made progress
	lingering bool
	seenAt    proto.Time // of the latest message
	served    bool       // we have had a turn since the token came or was last idle
}

type outgoing struct {
	data     []byte
	done     func(Place, error)
	deadline *proto.Timer
}

// Publish sends data to every node's subscribers of a topic, in the topic's one
// order. It calls done later, once the message is on the air or has failed.
func (s *Service) Publish(name string, data []byte, timeout time.Duration, done func(Place, error)) {
	err := proto.CheckName("topic", name)
	var t *topic
	switch {
	case err != nil:
	case len(data) > broadcast.MaxPayload:
		err = broadcast.ErrTooLarge
	case s.queued >= maxQueued || s.queuedBytes+len(data) > maxQueuedBytes:
		err = ErrBusy
	default:
		if t = s.use(name); t == nil {
			err = ErrBusy
		}
	}
	if err != nil {
		s.env.After(0, func() { done(Place{}, err) })
		return
	}
	m := &outgoing{data: data, done: done}
	m.deadline = s.env.After(timeout, func() {
		s.dequeue(t, slices.Index(t.queue, m))
		done(Place{}, ErrNotSent)
	})
	t.queue = append(t.queue, m)
	s.queued, s.queuedBytes = s.queued+1, s.queuedBytes+len(data)
	s.proceed(t)
}

func (s *Service) dequeue(t *topic, i int) *outgoing {
	m := t.queue[i]
	m.deadline.Stop()
	t.queue = slices.Delete(t.queue, i, i+1)
	s.queued, s.queuedBytes = s.queued-1, s.queuedBytes-len(m.data)
	return m
}

// proceed does whatever comes next for a topic: ask, send, pass on or rest.
func (s *Service) proceed(t *topic) {
	switch {
	case t.onAir > 0 || t.lingering || t.claim != nil:
	case t.token == nil:
		if len(t.queue) > 0 && t.retry.Due() == proto.Never {
			t.asked = 0
			s.ask(t)
		}
	case len(t.queue) == 0 || t.served && len(t.waiting) > 0:
		s.pass(t)
	case t.token.members != s.links.Wave.Hash():
		s.begin(t) // there has been a split or a merge
	default:
		s.takeTurn(t)
	}
}

func (s *Service) takeTurn(t *topic) {
	t.retry.Stop()
	if !t.served && len(t.waiting) < 2 && s.env.Since(t.seenAt) < busyWithin {
		t.lingering = true
		s.env.After(linger, func() {
			t.lingering = false
			s.proceed(t)
		})
	}
	t.served, t.token.idle = true, 0
	for bytes := 0; len(t.queue) > 0 && t.onAir < turnMessages && bytes < turnBytes; {
		out := s.dequeue(t, 0)
		t.token.number++
		m := message{epoch: t.token.epoch, number: t.token.number, step: t.token.step, data: out.data}
		if m.number == 1 {
			m.before, m.beforeLast = t.token.before, t.token.beforeLast
		}
		t.onAir, bytes = t.onAir+1, bytes+len(out.data)
		s.links.Broadcast.Send(kindMessage, m.encode(t.name), func(err error) { s.sent(t, m, out, err) })
	}
}

// sent keeps the token until the turn is on the air, so that messages mostly
// arrive in order and a busy radio slows the senders.
func (s *Service) sent(t *topic, m message, out *outgoing, err error) {
	t.onAir--
	switch {
	case err != nil:
		out.done(Place{}, err) // its number stays unused, which subscribers see as a gap
	case t.known != m.epoch:
		out.done(Place{}, ErrUnknown)
	default:
		s.stats.Published++
		out.done(Place{m.epoch.public(), m.number}, nil)
	}
	s.proceed(t)
}

package token

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/proto"
)

const (
	holeWait     = 4 * time.Second // for broadcast to mend a loss
	maxHeldBytes = 8 << 20
	heldOverhead = 128
)

// Event is the next thing that a subscriber learns: a message, unless NewEpoch
// or Gap is set.
type Event struct {
	Place
	From     string
	Data     []byte // not to be changed
	NewEpoch bool   // what follows is of this epoch
	Gap      bool   // messages of this epoch or an earlier one will never come
}

type message struct {
	epoch      epoch
	number     uint64
	step       uint64
	before     epoch // in an epoch's first message
	beforeLast uint64
	data       []byte
	from       string
}

func (m message) encode(topic string) (w proto.Writer) {
	w.Text(topic)
	m.epoch.encode(&w)
	w.Uint(m.number)
	w.Uint(m.step)
	if m.before.encode(&w); m.before.count > 0 {
		w.Uint(m.beforeLast)
	}
	w.Raw(m.data)
	return w
}

func inOrder(a, b message) int {
	switch {
	case a.epoch.after(b.epoch):
		return 1
	case b.epoch.after(a.epoch):
		return -1
	}
	return cmp.Compare(a.number, b.number)
}

type delivery struct {
	last     message   // the place of the last one delivered
	early    []message // in order; they wait for earlier ones
	missed   epoch     // the latest one whose late messages have been told as a gap
	patience *proto.Timer
}

// Subscribe has receive called for a topic's ordered messages from now on. It
// is told the epoch before its first message, and of each new one.
func (s *Service) Subscribe(topic string, receive func(Event)) (cancel func()) {
	var told uint64
	return s.subscribers.Add(topic, func(e Event) {
		if !e.Gap && e.Epoch != told {
			told = e.Epoch
			receive(Event{Place: Place{Epoch: told}, NewEpoch: true})
		}
		receive(e)
	})
}

func (s *Service) receiveMessage(b broadcast.Message) {
	if b.Gap {
		// The lost message may have been the last, which leaves no hole in the numbers.
		for _, name := range s.subscribers.Topics() {
			s.subscribers.Notify(name, Event{From: b.From, Gap: true})
		}
		return
	}
	r := proto.NewReader(b.Body)
	name := r.Name()
	m := message{from: b.From, epoch: decodeEpoch(r), number: r.Uint(), step: r.Uint(), before: decodeEpoch(r)}
	if m.before.count > 0 {
		m.beforeLast = r.Uint()
	}
	m.data = r.Rest()
	if s.links.Link.CountError(r.Err()); r.Err() != nil {
		return
	}
	t := s.use(name)
	if t == nil {
		s.subscribers.Notify(name, Event{Gap: true})
		return
	}
	if m.epoch == t.known {
		t.asked = 0 // the token lives
	}
	if b.Origin != s.env.ID {
		t.seenAt = s.env.Now()
	}
	s.learn(t, m.epoch, m.step, b.Origin)
	if inOrder(m, t.last) <= 0 {
		s.tooLate(t, m, b.Origin)
		return
	}
	i, _ := slices.BinarySearchFunc(t.early, m, inOrder)
	t.early = slices.Insert(t.early, i, m)
	s.heldBytes += len(m.data) + heldOverhead
	s.deliver(t)
	if s.heldBytes > maxHeldBytes {
		s.giveUp(t)
	}
}

// tooLate takes a message from an epoch that we have left.
func (s *Service) tooLate(t *topic, m message, sender proto.NodeID) {
	if m.epoch == t.last.epoch || m.epoch == t.missed {
		return
	}
	t.missed = m.epoch
	s.tellGap(t, m.epoch)
	s.tellKnown(t, sender)
}

func (s *Service) tellGap(t *topic, e epoch) {
	s.stats.Gaps++
	s.subscribers.Notify(t.name, Event{Place: Place{Epoch: e.public()}, Gap: true})
}

// follows reports whether nothing that we could still get belongs before m.
func (d *delivery) follows(m message) bool {
	if m.epoch == d.last.epoch {
		return m.number == d.last.number+1
	}
	return m.number == 1 && (m.before != d.last.epoch || m.beforeLast <= d.last.number)
}

func (s *Service) deliver(t *topic) {
	for len(t.early) > 0 && t.follows(t.early[0]) {
		s.deliverFirst(t)
	}
	if len(t.early) > 0 {
		t.patience.Within(holeWait)
	}
}

func (s *Service) deliverFirst(t *topic) {
	m := t.early[0]
	t.early[0], t.early = message{}, t.early[1:]
	t.patience.Stop()
	s.heldBytes -= len(m.data) + heldOverhead
	s.stats.Delivered++
	t.last = message{epoch: m.epoch, number: m.number}
	s.subscribers.Notify(t.name, Event{Place: Place{m.epoch.public(), m.number}, From: m.from, Data: m.data})
}

// giveUp stops waiting for what is missing before the first message held.
func (s *Service) giveUp(t *topic) {
	if len(t.early) > 0 {
		s.tellGap(t, t.early[0].epoch)
		s.deliverFirst(t)
		s.deliver(t)
	}
}

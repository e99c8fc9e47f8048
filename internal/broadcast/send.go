package broadcast

import (
	"time"

	"manetd/internal/flood"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	maxQueued      = 4096
	maxQueuedBytes = 8 << 20
	maxChunk       = flood.MaxBody - 16 // leaves room for a repair's header

	// Broadcasts may fill half of a 6 Mbit/s channel, which leaves the rest for
	// hellos, leases and repairs.
	byteTime    = 2666 * time.Nanosecond
	frameBytes  = 170 // what a frame costs besides its chunk
	burst       = 30 * time.Millisecond
	sprint      = time.Second            // after a pause, they may get this far ahead by filling all of it
	fairWait    = 100 * time.Millisecond // no sender waits longer for one other
	maxSlowdown = 3000                   // percent
	drainEvery  = 6 << 10                // bytes
)

// The bits before each piece of a message.
const (
	pieceFirst = 1 << iota
	pieceLast
	pieceCarried // it was meant to come by a Carrier
)

type sending struct {
	queue       []outgoing
	queuedBytes int
	seq         uint64
	sentAt      proto.Time
	carriedAt   proto.Time
	airBusy     proto.Time // until when the chunks seen lately fill their share
	halfBusy    proto.Time // the same, had none of them been part of a sprint
	pace        *proto.Timer
	undrained   int           // bytes sent since the radio's queue was last seen empty
	draining    bool          // we are waiting to see that
	quickest    time.Duration // that it has taken
	wasSlow     bool
	slowdown    int // in percent above the assumed cost
}

type outgoing struct {
	rest    []byte
	begun   bool
	carrier Carrier
	done    func(error)
}

// Send adds a message to this node's stream. It calls done, if not nil, once
// the message is on the air, which is later if senders outrun the air.
func (s *Service) Send(kind proto.Kind, body []byte, done func(error)) {
	s.enqueue(kind, body, nil, done)
}

func (s *Service) enqueue(kind proto.Kind, body []byte, carrier Carrier, done func(error)) {
	switch {
	case len(body) > MaxBody:
		s.env.Finish(done, ErrTooLarge)
	case len(s.queue) >= maxQueued || s.queuedBytes+len(body) > maxQueuedBytes:
		s.env.Finish(done, ErrBusy)
	default:
		s.queue = append(s.queue, outgoing{rest: append([]byte{byte(kind)}, body...), carrier: carrier, done: done})
		s.queuedBytes += 1 + len(body)
		s.pace.Within(0)
	}
}

// charge counts a chunk, whoever sent it, against the air that all share. It
// is sent again by each relay that is near enough to hold up the others.
func (s *Service) charge(chunk []byte) {
	members := len(s.links.Wave.Members())
	copies := min(members-1, 3+members/10, 8)
	now := s.env.Now()
	cost := time.Duration(copies*(len(chunk)+frameBytes)) * byteTime * time.Duration(100+s.slowdown) / 100
	s.halfBusy = min(max(s.halfBusy, now).Add(cost), now.Add(2*sprint))
	if s.halfBusy.Sub(now) < sprint {
		cost /= 2
	}
	s.occupy(cost)
}

func (s *Service) occupy(cost time.Duration) {
	now := s.env.Now()
	s.airBusy = min(max(s.airBusy, now).Add(cost), now.Add(burst+2*fairWait))
}

// longestWait keeps a sender from starving. It grows with the senders at work, or
// together they could overrun the air by this rule alone.
func (s *Service) longestWait() time.Duration {
	const latest = 32
	senders := make(map[*stream]bool, latest)
	for _, c := range s.kept[max(len(s.kept)-latest, 0):] {
		senders[c.stream] = true
	}
	return max(fairWait, time.Duration(len(senders))*fairWait/2)
}

func (s *Service) sendChunk() {
	now := s.env.Now()
	if len(s.queue) == 0 || s.draining && s.undrained >= drainEvery {
		return
	}
	at, carrier := min(s.airBusy.Add(-burst), s.sentAt.Add(s.longestWait())), s.queue[0].carrier
	if carrier != nil {
		at = max(at, s.carriedAt.Add(carriedGap))
	}
	if at > now {
		s.pace.At(at.Add(s.env.Between(0, time.Millisecond)))
		return
	}
	s.seq++
	var w proto.Writer
	w.Uint(s.seq)
	w.Bool(s.seq == 1 || now.Sub(s.sentAt) > streamLife) // nobody need ask for the ones before
	w.Text(s.env.Name)
	continues := s.queue[0].begun
	finished := s.fillChunk(&w)
	s.sentAt = now
	var quiet time.Duration
	if carrier != nil {
		quiet = min(carrier(w), maxQuiet)
	}
	if quiet > 0 {
		s.carriedAt = now
	} else {
		// A later chunk shows up the loss of this one. Nothing may follow the end of a large message.
		followed := len(s.queue) > 0 || s.airBusy.Sub(now) > burst/2 && !continues
		s.links.Flood.Send(kindChunk, w, flood.Options{Once: followed, Offer: true})
	}
	s.charge(w)
	s.links.Link.CountError(s.take(s.env.ID, s.env.ID, w, 0, quiet))
	s.watchRadio(len(w))
	s.pace.After(0)
	for _, m := range finished {
		s.stats.Published++
		s.env.Finish(m.done, nil)
	}
}

// fillChunk moves as much of the queue into a chunk as fits. A message with a
// carrier has a chunk to itself.
func (s *Service) fillChunk(w *proto.Writer) (finished []outgoing) {
	for alone := false; len(s.queue) > 0 && len(*w) < maxChunk-16 && !alone; {
		m := &s.queue[0]
		if alone = m.carrier != nil; alone && len(finished) > 0 {
			break
		}
		n := min(len(m.rest), maxChunk-len(*w)-3)
		var flags byte
		if !m.begun {
			flags |= pieceFirst
		}
		if n == len(m.rest) {
			flags |= pieceLast
		}
		if alone {
			flags |= pieceCarried
		}
		w.Byte(flags)
		w.Bytes(m.rest[:n])
		m.rest, m.begun, s.queuedBytes = m.rest[n:], true, s.queuedBytes-n
		if len(m.rest) == 0 {
			finished = append(finished, outgoing{done: m.done})
			*m, s.queue = outgoing{}, s.queue[1:]
		}
	}
	return finished
}

// watchRadio slows a sender whose radio is slower than charge assumes. The
// radio's queue cannot be seen, but it is empty of all that went before a
// message which a neighbour has acknowledged.
func (s *Service) watchRadio(sent int) {
	if s.undrained += sent + frameBytes; s.draining || s.undrained < drainEvery {
		return
	}
	s.undrained = 0
	n := s.links.Neighbors.Best(func(*neighbors.Neighbor) bool { return true })
	if n == nil {
		return
	}
	s.draining = true
	s.env.After(time.Millisecond, func() { // in a frame after the chunk's
		began := s.env.Now()
		if s.quickest == 0 {
			s.quickest = s.links.Link.RoundTrip()
		}
		s.links.Link.Send(n.ID, kindDrained, nil, proto.Bulk, func(bool) {
			took := s.env.Since(began)
			s.quickest = min(s.quickest+s.quickest/64, max(took, time.Millisecond))
			slow := took > 2*s.quickest+burst
			if slow && s.wasSlow { // one late answer may be no queue at all
				s.slowdown = min(s.slowdown*2+200, maxSlowdown)
			} else if !slow {
				s.slowdown = s.slowdown * 7 / 8
			}
			s.wasSlow = slow
			s.draining = false
			s.pace.Within(0)
		})
	})
}

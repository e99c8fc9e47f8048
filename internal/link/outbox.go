package link

import (
	"net/netip"

	"manetd/internal/proto"
)

// headers is what UDP, IPv6 and Ethernet add to a packet.
const headers = 8 + 40 + 14

// message waits for the end of the event.
type message struct {
	kind  proto.Kind
	label proto.Kind   // what its bytes are counted under
	to    proto.NodeID // zero for everyone
	body  []byte
}

func (m message) size() int {
	if len(m.body) < 128 {
		return 2 + len(m.body)
	}
	return 3 + len(m.body)
}

// addressSize is the size of the message that names an addressee.
const addressSize = 2 + 4

type outbox struct {
	multicast []message
	riding    []message // they wait for a multicast frame that leaves anyway
	busy      []*peer   // those with unicast messages waiting
	content   proto.Writer
	counter   uint64
	recent    [64]Frame // for transmit timestamps, which come soon or never

	// Frames from marks[0] on are at most two seconds old.
	marks    [2]uint64
	markedAt proto.Time
}

// Multicast sends a message to all in range, once on each interface. A body
// longer than MaxMessage is a bug in the caller.
func (s *Service) Multicast(kind proto.Kind, body []byte) {
	s.multicast = append(s.multicast, s.whole(kind, body))
}

// Mention adds a message for one neighbour to the next multicast frame that
// leaves anyway, which is within a hello's interval. It is not acknowledged.
func (s *Service) Mention(to proto.NodeID, kind proto.Kind, body []byte) {
	if len(s.riding) >= maxPeers {
		s.Count(DropOverflow)
		return
	}
	m := s.whole(kind, body)
	m.to = to
	s.riding = append(s.riding, m)
}

// MulticastAlone sends a message in a frame of its own at the given instant.
func (s *Service) MulticastAlone(at proto.Time, kind proto.Kind, body []byte) {
	m := s.whole(kind, body)
	s.env.NewTimer(func() { s.transmit(nil, []message{m}) }).At(at)
}

func (s *Service) whole(kind proto.Kind, body []byte) message {
	if len(body) > MaxMessage {
		panic("link: " + kind.String() + " does not fit in a frame")
	}
	return message{kind: kind, label: s.label(kind, body), body: body}
}

func (s *Service) label(kind proto.Kind, body []byte) proto.Kind {
	if inner := s.wrappers[kind]; inner != nil {
		return inner(body)
	}
	return kind
}

// post queues a message for one peer. By multicast it does not wait for the
// kernel to find the peer's hardware address, which can stall for a second.
func (s *Service) post(p *peer, m message, byMulticast bool) {
	m.to = p.id
	if byMulticast {
		s.multicast = append(s.multicast, m)
		return
	}
	if len(p.waiting) == 0 {
		s.busy = append(s.busy, p)
	}
	p.waiting = append(p.waiting, m)
}

// Flush sends what the event has queued.
func (s *Service) Flush() {
	for _, p := range s.busy {
		s.acknowledge(p)
		s.pack(p, p.waiting)
		clear(p.waiting)
		p.waiting = p.waiting[:0]
	}
	s.busy = s.busy[:0]
	if len(s.multicast) == 0 {
		return
	}
	for _, ride := range s.riders {
		ride(s.room())
	}
	s.multicast, s.riding = append(s.multicast, s.riding...), nil
	s.introduce()
	s.pack(nil, s.multicast)
	clear(s.multicast)
	s.multicast = s.multicast[:0]
}

// room returns the bytes to spare in the last multicast frame.
func (s *Service) room() (room int) {
	for rest := s.multicast; len(rest) > 0; {
		n, size := fit(rest)
		rest, room = rest[n:], proto.MaxContent-size
	}
	return room
}

// fit returns how many of the messages go in one frame, and their size.
func fit(messages []message) (n, size int) {
	var to proto.NodeID
	for _, m := range messages {
		next := size + m.size()
		if m.to != to {
			next, to = next+addressSize, m.to
		}
		if next > proto.MaxContent && n > 0 {
			break
		}
		n, size = n+1, next
	}
	return n, size
}

func (s *Service) pack(p *peer, messages []message) {
	for len(messages) > 0 {
		n, _ := fit(messages)
		s.transmit(p, messages[:n])
		messages = messages[n:]
	}
}

// transmit sends one frame to a peer, or with nil one on each interface.
func (s *Service) transmit(p *peer, messages []message) {
	s.content = s.content[:0]
	var to proto.NodeID
	payload := 0
	for _, m := range messages {
		if m.to != to {
			to = m.to
			s.content.Byte(byte(kindTo))
			s.content.Count(4)
			s.content.Node(to)
		}
		s.content.Message(m.kind, m.body)
		payload += m.size()
	}
	s.turnMarks()
	for _, iface := range s.interfaces {
		var addr netip.Addr
		if p != nil {
			if addr = p.addr; p.iface != iface.Index {
				continue
			}
		}
		s.counter++
		data := s.seal.Close(s.counter, s.content)
		share := (headers + len(data) - payload) / len(messages)
		for _, m := range messages {
			s.stats.ByKind[m.label].Messages++
			s.stats.ByKind[m.label].Bytes += uint64(m.size() + share)
		}
		s.stats.FramesSent++
		s.stats.BytesSent += uint64(len(data))
		s.net.Send(proto.Outgoing{Interface: iface.Index, To: addr, Data: data, Counter: s.counter})
		f := Frame{From: s.env.ID, Counter: s.counter, At: s.env.Now(), Multicast: p == nil, Size: len(data), Interface: iface.Index}
		s.recent[s.counter%uint64(len(s.recent))] = f
		tell(s.onTransmit, f)
	}
}

// Transmitted takes the kernel's transmit timestamp of one of our frames.
func (s *Service) Transmitted(counter uint64, at proto.Time) {
	f := s.recent[counter%uint64(len(s.recent))]
	if f.Counter == counter {
		f.At, f.Stamped = at, true
		tell(s.onTransmit, f)
	}
}

package link

import (
	"time"

	"manetd/internal/proto"
)

// ackDelay lets an acknowledgement ride on a reply, and keeps it off the air
// while the message is being passed on.
const ackDelay = 2 * time.Millisecond

type receiver struct {
	next    uint64
	early   map[uint64]segment
	partial []byte // nil unless the first part of a message has come
	owed    bool
}

func (s *Service) receiveSegment(p *peer, body []byte, byMulticast bool) error {
	r := proto.NewReader(body)
	flags, base, offset := r.Byte(), r.Uint(), r.Count(windowSegments-1)
	stamp, data := uint16(r.Byte())<<8|uint16(r.Byte()), r.Rest()
	class := proto.Class(flags & classMask)
	if len(data) == 0 || class >= proto.Classes || base > 1<<62 {
		return proto.ErrMalformed
	}
	ch := s.channelsOf(p)
	c := &ch.in[class]
	c.owed, ch.stamp, ch.ackMulticast = true, stamp, byMulticast
	ch.ack.Within(ackDelay)
	if base > c.next {
		c.next, c.partial, c.early = base, nil, nil // the sender gave up what is missing
	}
	seg := segment{flags: flags, data: data}
	switch number := base + uint64(offset); {
	case number > c.next:
		if c.early == nil {
			c.early = map[uint64]segment{}
		}
		c.early[number] = seg
	case number == c.next:
		for ok := true; ok; seg, ok = c.early[c.next] {
			delete(c.early, c.next)
			c.next++
			if whole := c.join(seg); whole != nil {
				s.CountError(s.dispatch(p.id, proto.Kind(whole[0]), whole[1:]))
			}
		}
	}
	return nil
}

// join returns a message once its last segment has come.
func (c *receiver) join(seg segment) (whole []byte) {
	switch {
	case seg.flags&flagFirst != 0:
		c.partial = seg.data
	case c.partial == nil || len(c.partial) > MaxReliable:
		c.partial = nil
	default:
		c.partial = append(c.partial, seg.data...)
	}
	if seg.flags&flagLast != 0 {
		whole, c.partial = c.partial, nil
	}
	return whole
}

// acknowledge queues the acknowledgements that a peer is owed. They go back the
// way that the segment came.
func (s *Service) acknowledge(p *peer) {
	ch := p.channels
	if ch == nil {
		return
	}
	ch.ack.Stop()
	for class := range proto.Classes {
		c := &ch.in[class]
		if !c.owed {
			continue
		}
		c.owed = false
		var later uint64
		for number := range c.early {
			later |= 1 << (number - c.next)
		}
		w := make(proto.Writer, 0, 12)
		w.Count(int(class))
		w.Uint(c.next)
		w.Uint(later)
		w.Raw([]byte{byte(ch.stamp >> 8), byte(ch.stamp)})
		s.post(p, message{kind: kindAck, label: kindAck, body: w}, ch.ackMulticast)
	}
}

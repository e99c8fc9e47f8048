package link

import (
	"time"

	"manetd/internal/proto"
)

const (
	maxSegment     = MaxMessage - addressSize - 16 // less the segment's own header
	windowSegments = 32
	windowFrames   = 4       // short, so that urgent frames find the radio's queue short
	maxQueued      = 4 << 20 // bytes for one neighbour in one class
	queueOverhead  = 128     // what a message counts for besides its body

	firstRoundTrip = 8 * time.Millisecond
	minTimeout     = 10 * time.Millisecond
	maxTimeout     = 400 * time.Millisecond
	stampUnit      = 256 * time.Microsecond

	strainEach  = 200 * time.Millisecond // that each message which needs a retry is remembered
	strainShare = 20
	maxStrain   = 150 * time.Millisecond

	// A neighbour that is silent is given up soon. One that we still hear is
	// more likely busy than gone.
	triesIfSilent = 4
	triesIfHeard  = 9
)

// The bits of a segment's first byte, above the class.
const (
	flagFirst = 1 << 2
	flagLast  = 1 << 3
	classMask = 3
)

// channels are the reliable channels with one peer, one for each class.
type channels struct {
	out [proto.Classes]sender
	in  [proto.Classes]receiver

	rtt, jitter time.Duration
	measured    bool
	clean       int // segments acknowledged since the last retry

	ack          *proto.Timer
	stamp        uint16 // of the latest segment, to be echoed
	ackMulticast bool
}

type sender struct {
	queue    []segment // from the oldest that is not acknowledged
	flying   int       // how many of them have been sent
	next     uint64    // the number after the last in the queue
	bytes    int
	tries    int
	triedAt  proto.Time // when the present run of tries began
	deadline *proto.Timer
}

type segment struct {
	flags   byte
	label   proto.Kind
	arrived bool
	data    []byte
	done    func(ok bool)
}

func (c *sender) base() uint64 { return c.next - uint64(len(c.queue)) }

func (s *Service) channelsOf(p *peer) *channels {
	if p.channels == nil {
		p.channels = &channels{rtt: s.rtt, jitter: s.rtt / 4}
		p.channels.ack = s.env.NewTimer(func() { s.acknowledge(p) })
		for class := range proto.Classes {
			// Above every number used before, which the peer may still remember.
			p.channels.out[class].next = s.segments
			p.channels.out[class].deadline = s.env.NewTimer(func() { s.retry(p, class) })
		}
	}
	return p.channels
}

// Send delivers a message to a neighbour once, after all that were sent to it
// in the same class. It calls done, if not nil, later: with false if the link
// failed first, and then the message may or may not have arrived.
func (s *Service) Send(to proto.NodeID, kind proto.Kind, body []byte, class proto.Class, done func(ok bool)) {
	p := s.peers.Get(to)
	known := p != nil && p.trusted
	if !known || len(body) > MaxReliable || s.channelsOf(p).out[class].bytes > maxQueued {
		if known {
			s.Count(DropOverflow)
		}
		if done != nil {
			s.env.After(0, func() { done(false) })
		}
		return
	}
	c := &p.channels.out[class]
	label, flags := s.label(kind, body), byte(class)|flagFirst
	for rest := append([]byte{byte(kind)}, body...); len(rest) > 0; flags &^= flagFirst {
		seg := segment{flags: flags, label: label, data: rest[:min(len(rest), maxSegment)]}
		if rest = rest[len(seg.data):]; len(rest) == 0 {
			seg.flags, seg.done = flags|flagLast, done
		}
		c.queue = append(c.queue, seg)
		c.bytes += len(seg.data) + queueOverhead
		c.next++
		s.segments++
	}
	s.fill(p, c)
}

// fill sends as much as the window allows.
func (s *Service) fill(p *peer, c *sender) {
	// A poor link gets a short window, or its retries would hold up the radio for everyone.
	bytes, window := 0, min(1+p.channels.clean/4, windowFrames)*maxSegment
	for i, seg := range c.queue[:min(len(c.queue), windowSegments)] {
		if bytes += len(seg.data); bytes > window {
			break
		}
		if i == c.flying {
			c.flying++
			s.postSegment(p, c, i, false)
		}
	}
	if c.flying > 0 && c.deadline.Due() == proto.Never {
		c.tries, c.triedAt = 1, s.env.Now()
		c.deadline.After(s.timeout(p.channels, c))
	}
}

func (s *Service) postSegment(p *peer, c *sender, i int, byMulticast bool) {
	seg, stamp := c.queue[i], s.stampNow()
	w := make(proto.Writer, 0, 16+len(seg.data))
	w.Byte(seg.flags)
	w.Uint(c.base())
	w.Count(i)
	w.Raw([]byte{byte(stamp >> 8), byte(stamp)})
	w.Raw(seg.data)
	s.post(p, message{kind: kindSegment, label: seg.label, body: w}, byMulticast)
}

func (s *Service) stampNow() uint16 { return uint16(s.env.Now() / proto.Time(stampUnit)) }

// timeout follows RFC 6298, with time added for a turn in a crowd, and for large
// frames to cross the air.
func (s *Service) timeout(ch *channels, c *sender) time.Duration {
	wait := max(ch.rtt+4*ch.jitter, minTimeout, time.Duration(s.peers.Len())*minTimeout/crowded)
	for _, seg := range c.queue[:c.flying] {
		wait += time.Duration(len(seg.data)) * 4 * time.Microsecond
	}
	if c.tries > 1 {
		// Retries that keep coming mean a crowded channel more often than lost links.
		wait += s.strain()
		wait = s.env.Between(wait*3/4, wait*5/4) // or hidden senders would collide again
	}
	// The retries of a whole crowd must fit in the air.
	return min(wait*time.Duration(max(c.tries-1, 1)), maxTimeout*time.Duration(max(s.peers.Len(), crowded))/crowded)
}

// strain is zero until several messages have needed retries within a second.
func (s *Service) strain() time.Duration {
	return max(s.strainUntil.Sub(s.env.Now())-2*strainEach, 0) / strainShare
}

func (s *Service) retry(p *peer, class proto.Class) {
	c := &p.channels.out[class]
	silent := p.heard <= c.triedAt && (s.strain() < minTimeout || s.env.Since(p.heard) > pathFor)
	if c.tries >= triesIfHeard || c.tries >= triesIfSilent && silent {
		s.stats.Failures++
		p.pathAt = 0
		tell(s.onFailure, p.id)
		s.abandon(p)
		return
	}
	if c.tries++; c.tries == 2 {
		s.strainUntil = min(max(s.strainUntil, s.env.Now()).Add(strainEach), s.env.Now().Add(strainShare*maxStrain))
	}
	p.channels.clean, p.direct = 0, false
	// The radio has already retried the unicast frame, so the first retries take
	// the other way, which also costs one frame rather than eight if the peer has gone.
	byMulticast := c.tries <= triesIfSilent || c.tries%2 == 0
	for i, seg := range c.queue[:c.flying] {
		if !seg.arrived {
			s.stats.Retransmissions++
			s.postSegment(p, c, i, byMulticast)
			if len(seg.data) > maxSegment/2 {
				break // the rest may only be slow
			}
		}
	}
	c.deadline.After(s.timeout(p.channels, c))
}

// abandon fails all that waits for a peer. The next segment's base tells the
// peer to wait for none of it.
func (s *Service) abandon(p *peer) {
	var failed []segment
	for class := range proto.Classes {
		c := &p.channels.out[class]
		failed = append(failed, c.queue...)
		c.queue, c.flying, c.bytes = nil, 0, 0
		c.deadline.Stop()
	}
	finish(failed, false)
}

func finish(segments []segment, ok bool) {
	for _, seg := range segments {
		if seg.done != nil {
			seg.done(ok)
		}
	}
}

func (s *Service) receiveAck(p *peer, body []byte) error {
	r := proto.NewReader(body)
	class, next, later := proto.Class(r.Count(int(proto.Classes)-1)), r.Uint(), r.Uint()
	stamp := uint16(r.Byte())<<8 | uint16(r.Byte())
	if r.Err() != nil || p.channels == nil {
		return r.Err()
	}
	s.measure(p.channels, time.Duration(s.stampNow()-stamp)*stampUnit)
	tell(s.onProof, p.id)
	c := &p.channels.out[class]
	if next < c.base() || next > c.base()+uint64(c.flying) {
		return nil
	}
	n := int(next - c.base())
	arrived := c.queue[:n]
	c.queue, c.flying = c.queue[n:], c.flying-n
	for _, seg := range arrived {
		c.bytes -= len(seg.data) + queueOverhead
	}
	for i := range c.flying {
		c.queue[i].arrived = later&(1<<i) != 0
	}
	if n > 0 {
		p.channels.clean += n
		c.deadline.Stop()
		s.fill(p, c)
	}
	finish(arrived, true)
	clear(arrived)
	return nil
}

func (s *Service) measure(ch *channels, sample time.Duration) {
	sample = min(sample, maxTimeout)
	if !ch.measured {
		ch.rtt, ch.jitter, ch.measured = sample, sample/2, true
	}
	ch.jitter += ((sample - ch.rtt).Abs() - ch.jitter) / 4
	ch.rtt += (sample - ch.rtt) / 8
	s.rtt += (sample - s.rtt) / 4
}

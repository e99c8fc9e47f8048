package broadcast

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	keepFor      = 30 * time.Second
	maxKeptBytes = 4 << 20
	keptOverhead = 100              // what a chunk counts for besides its bytes
	streamLife   = 10 * time.Minute // after its last chunk
	maxStreams   = 4096
	maxSeq       = 1 << 56
)

// stream is what we know of one sender.
type stream struct {
	origin   proto.NodeID
	name     string
	head     uint64     // the highest chunk known to exist
	headAt   proto.Time // when that was sent, by our clock
	next     uint64     // the first chunk not yet delivered
	started  bool       // all that was sent before our start is behind us
	partial  []byte
	chunks   map[uint64]*chunk
	dropped  uint64     // we keep none up to this one
	dropAt   proto.Time // when that was sent
	lost     bool       // there has been a gap
	repairer            // for the chunks from next to head
}

type chunk struct {
	stream *stream
	seq    uint64
	wire   []byte
	pieces []byte
	sentAt proto.Time
	keptAt proto.Time

	owed     bool // it waits to be sent as a repair
	mendedAt proto.Time
}

type store struct {
	streams   map[proto.NodeID]*stream
	kept      []*chunk // oldest first
	keptBytes int
	digest    uint32 // of every stream's head
	changedAt proto.Time
	expiry    *proto.Timer
}

func (s *Service) receiveChunk(m flood.Message) (relay bool, err error) {
	s.charge(m.Body)
	return true, s.take(m.Origin, m.Via, m.Body, 0, 0)
}

func (s *Service) streamOf(origin proto.NodeID) *stream {
	st := s.streams[origin]
	if st == nil {
		if len(s.streams) >= maxStreams {
			s.links.Link.Count(link.DropOverflow)
			return nil
		}
		st = &stream{origin: origin, next: 1, chunks: map[uint64]*chunk{}}
		st.timer = s.env.NewTimer(func() { s.ask(st) })
		s.streams[origin] = st
		s.expiry.Within(keepFor)
	}
	return st
}

// take keeps a chunk that was sent age ago, and delivers what it completes.
// A quiet time is that of Carried.
func (s *Service) take(origin, via proto.NodeID, wire []byte, age, quiet time.Duration) error {
	r := proto.NewReader(wire)
	seq, fresh, name, pieces := r.Uint(), r.Bool(), r.Name(), r.Rest()
	if r.Err() != nil || seq > maxSeq || len(wire) > maxChunk {
		return proto.ErrMalformed
	}
	st := s.streamOf(origin)
	if st == nil || seq < st.next || st.chunks[seq] != nil {
		return nil
	}
	now := s.env.Now()
	c := &chunk{stream: st, seq: seq, wire: wire, pieces: pieces, sentAt: now.Add(-age), keptAt: now}
	st.name, st.chunks[seq] = name, c
	s.kept, s.keptBytes = append(s.kept, c), s.keptBytes+len(wire)+keptOverhead
	s.expiry.Within(keepFor)
	if quiet > 0 {
		s.raiseLater(c, quiet)
	} else {
		s.raise(st, seq, c.sentAt, via)
		if origin != s.env.ID && proto.NewReader(pieces).Byte()&pieceCarried != 0 {
			s.stats.Rescued++
		}
	}
	if fresh && !st.started {
		s.skip(st, seq-1, false)
	}
	s.advance(st)
	for s.keptBytes > maxKeptBytes {
		s.dropOldest()
	}
	return nil
}

// raise notes that a neighbour knows of a chunk.
func (s *Service) raise(st *stream, seq uint64, sentAt proto.Time, via proto.NodeID) {
	if seq > st.head {
		s.digest ^= mark(st.origin, st.head)
		st.head, st.headAt, st.source, s.changedAt = seq, sentAt, via, s.env.Now()
		s.digest ^= mark(st.origin, st.head)
	}
}

// advance delivers chunks up to the first that is missing, and asks for that.
func (s *Service) advance(st *stream) {
	for c := st.chunks[st.next]; c != nil; c = st.chunks[st.next] {
		st.next++
		st.started, st.failures, st.lacks = true, 0, 0
		for r := proto.NewReader(c.pieces); r.More(); {
			s.join(st, r.Byte(), r.Bytes())
		}
	}
	if st.next > st.head {
		st.timer.Stop()
	} else if st.failures == 0 {
		st.timer.Within(s.env.Between(reorderWait, 2*reorderWait))
	}
}

func (s *Service) join(st *stream, flags byte, piece []byte) {
	switch {
	case flags&pieceFirst != 0:
		st.partial = piece
	case st.partial == nil || len(st.partial) > MaxBody:
		st.partial = nil
	default:
		st.partial = append(st.partial, piece...)
	}
	if flags&pieceLast == 0 || len(st.partial) == 0 {
		return
	}
	whole := st.partial
	st.partial = nil
	s.stats.Delivered++
	if h := s.handlers[whole[0]]; h != nil {
		h(Message{Origin: st.origin, From: st.name, Body: whole[1:]})
	} else {
		s.links.Link.Count(link.DropUnknownKind)
	}
}

// skip gives up the chunks up to last that we do not have. That is a gap unless
// they were sent before this node started.
func (s *Service) skip(st *stream, last uint64, gap bool) {
	for st.next <= last {
		held := last + 1
		for seq := range st.chunks {
			if seq >= st.next {
				held = min(held, seq)
			}
		}
		if held > st.next {
			st.next, st.partial, st.failures, st.lacks = held, nil, 0, 0
			if gap || st.started { // a chunk that we had may have been delivered just now
				s.tellGap(st)
			}
		}
		s.advance(st)
	}
	st.started = true
}

func (s *Service) tellGap(st *stream) {
	st.lost = true
	s.stats.Gaps++
	if st.name == "" {
		st.name = s.links.Wave.NameOf(st.origin)
	}
	for _, h := range s.handlers {
		if h != nil {
			h(Message{Origin: st.origin, From: st.name, Gap: true})
		}
	}
}

func (s *Service) dropOldest() {
	c := s.kept[0]
	s.kept[0], s.kept, s.keptBytes = nil, s.kept[1:], s.keptBytes-len(c.wire)-keptOverhead
	st := c.stream
	s.skip(st, c.seq, true)
	delete(st.chunks, c.seq)
	if c.seq > st.dropped {
		st.dropped, st.dropAt = c.seq, c.sentAt
	}
}

func (s *Service) expire() {
	for len(s.kept) > 0 && s.env.Since(s.kept[0].keptAt) >= keepFor {
		s.dropOldest()
	}
	for _, origin := range slices.Sorted(maps.Keys(s.streams)) {
		st := s.streams[origin]
		if left := streamLife - s.env.Since(st.headAt); left > 0 {
			s.expiry.Within(left) // on time, so that all nodes' digests change together
			continue
		}
		s.skip(st, st.head, true)
		s.digest ^= mark(st.origin, st.head)
		delete(s.streams, origin)
	}
	if len(s.kept) > 0 {
		s.expiry.Within(keepFor / 4)
	}
}

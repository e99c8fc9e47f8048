package broadcast

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	settleFor = 50 * time.Millisecond // digests differ while a chunk is on its way
	busySync  = 2 * time.Second       // more between comparisons while chunks keep coming
)

// comparer finds the chunks whose loss left no hole.
type comparer struct {
	syncedAt proto.Time
	guessed  uint32 // the difference of digests that we last asked a chunk for
}

// mark is a stream's part of the digest.
func mark(origin proto.NodeID, head uint64) uint32 {
	return uint32(head * (uint64(origin)<<1 | 1) * 0x9e3779b97f4a7c15 >> 32)
}

func (s *Service) announce() {
	if len(s.streams) > 0 {
		var w proto.Writer
		w.Uint32(s.digest)
		s.links.Link.Multicast(kindDigest, w)
	}
}

func (s *Service) receiveDigest(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	difference, since := r.Uint32()^s.digest, s.env.Since(s.syncedAt)-4*s.links.Neighbors.Soon()
	if r.Err() != nil || difference == 0 || since < 0 || !s.links.Neighbors.Up(from) {
		return r.Err()
	}
	origin, seq, ours := s.explain(difference)
	switch {
	case ours: // the neighbour will see the same in our digest
	case origin != 0 && difference != s.guessed:
		s.syncedAt, s.guessed = s.env.Now(), difference
		s.env.After(2*reorderWait, func() { s.wantIfStillUnknown(from, origin, seq) })
	case s.env.Since(s.changedAt) >= settleFor || since > busySync:
		s.syncedAt = s.env.Now()
		s.sendHeads(from, nil)
	}
	return nil
}

func (s *Service) wantIfStillUnknown(from, origin proto.NodeID, seq uint64) {
	if st := s.streams[origin]; st == nil || st.head < seq {
		var first proto.Set
		first.Add(0)
		s.sendWant(from, origin, seq, first)
	}
}

// explain looks for one chunk that makes the whole difference between two
// digests, as is usual. That saves sending the heads of all streams.
func (s *Service) explain(difference uint32) (origin proto.NodeID, seq uint64, ours bool) {
	for _, m := range s.links.Wave.Members() {
		origin, head := m.ID(), uint64(0)
		if st := s.streams[origin]; st != nil {
			head = st.head
		}
		switch theirs := mark(origin, head) ^ difference; {
		case theirs == mark(origin, head+1):
			return origin, head + 1, false
		case head > 0 && theirs == mark(origin, head-1):
			return origin, head, true
		}
	}
	return 0, 0, false
}

// sendHeads sends all our heads or, in reply to a neighbour's, those that are higher.
func (s *Service) sendHeads(to proto.NodeID, theirs map[proto.NodeID]uint64) {
	var heads proto.Writer
	for _, origin := range slices.Sorted(maps.Keys(s.streams)) {
		if st := s.streams[origin]; st.head > theirs[origin] {
			heads.Node(origin)
			heads.Uint(st.head)
			heads.Millis(s.env.Since(st.headAt))
		}
	}
	if theirs == nil || len(heads) > 0 {
		var w proto.Writer
		w.Bool(theirs == nil)
		w.Bytes(heads)
		s.links.Link.Send(to, kindHeads, w, proto.Normal, nil)
	}
}

func (s *Service) receiveHeads(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	asking, theirs := r.Bool(), map[proto.NodeID]uint64{}
	for r = proto.NewReader(r.Bytes()); r.More(); {
		origin, head, age := r.Node(), r.Uint(), r.Millis()
		if r.Err() != nil || head > maxSeq {
			return proto.ErrMalformed
		}
		if theirs[origin] = head; origin == s.env.ID || age > streamLife-time.Second {
			continue
		}
		if st := s.streamOf(origin); st != nil {
			s.raise(st, head, s.env.Now().Add(-age), from)
			if !st.started && s.beforeOurTime(age) {
				s.skip(st, head, false)
			}
			s.advance(st)
		}
	}
	if asking {
		s.sendHeads(from, theirs)
	}
	return nil
}

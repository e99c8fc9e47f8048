package broadcast

import (
	"slices"
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	reorderWait = 8 * time.Millisecond // a missing chunk may only be late
	firstAsk    = 40 * time.Millisecond
	slowestAsk  = 500 * time.Millisecond
	maxFailures = 24 // requests in a row that bring nothing: about ten seconds
	maxLacks    = 3
	wantSpan    = 64 // how far past the first missing chunk a request looks
	wantMost    = 8
)

// repairer asks neighbours for a stream's missing chunks.
type repairer struct {
	timer    *proto.Timer
	source   proto.NodeID // the neighbour that told us of the head
	failures int
	lacks    int    // answers that the chunk is no longer kept
	lackTo   uint64 // the least that those answers gave up
}

func (s *Service) ask(st *stream) {
	if st.failures >= maxFailures {
		last := st.head
		for seq := range st.chunks {
			if seq > st.next {
				last = min(last, seq)
			}
		}
		s.skip(st, last, true)
		return
	}
	if s.mendBusy > s.env.Now() {
		st.timer.After(s.untilMend() + s.env.Between(0, firstAsk/2))
		return
	}
	helper := s.helper(st)
	if helper == 0 {
		st.timer.After(slowestAsk)
		return
	}
	var missing proto.Set
	for i := 0; i < wantSpan && st.next+uint64(i) <= st.head && missing.Len() < wantMost; i++ {
		if st.chunks[st.next+uint64(i)] == nil {
			missing.Add(i)
		}
	}
	s.sendWant(helper, st.origin, st.next, missing)
	wait := firstAsk + 2*s.links.Link.RoundTrip() + time.Duration(missing.Len())*reorderWait
	st.timer.After(min(wait<<min(st.failures/2, 4), slowestAsk))
	st.failures++
}

func (s *Service) sendWant(to, origin proto.NodeID, first uint64, missing proto.Set) {
	var w proto.Writer
	w.Node(origin)
	w.Uint(first)
	w.Set(missing)
	if !s.links.Link.SendOnce(to, kindWant, w) {
		s.links.Link.Send(to, kindWant, w, proto.Normal, nil)
	}
	s.chargeRepair(len(w))
}

// helper is the neighbour that knows of the chunks, and in turn any other.
func (s *Service) helper(st *stream) proto.NodeID {
	if n := s.links.Neighbors.Get(st.source); n != nil && n.Good() && st.failures%2 == 0 && st.lacks == 0 {
		return n.ID
	}
	up := slices.DeleteFunc(slices.Clone(s.links.Neighbors.All()), func(n *neighbors.Neighbor) bool { return !n.TwoWay })
	if len(up) == 0 {
		return 0
	}
	return up[s.env.Rand.IntN(len(up))].ID
}

func (s *Service) receiveWant(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	st, first, missing := s.streams[r.Node()], r.Uint(), r.Set()
	if r.Err() != nil || missing.Len() > wantMost {
		return proto.ErrMalformed
	}
	if st == nil {
		return nil
	}
	if first < st.next && st.chunks[first] == nil {
		s.sendLack(from, st, first)
	}
	for i := range missing.All() {
		if c := st.chunks[first+uint64(i)]; c != nil {
			if n := s.links.Neighbors.Get(from); n == nil || n.Quality < 0.5 {
				// Only the radio's own retries get it over a poor link.
				s.links.Link.Send(from, kindRepair, s.encodeRepair(c), proto.Bulk, nil)
				s.chargeRepair(len(c.wire))
				break
			}
			s.owe(c)
		}
	}
	return nil
}

func (s *Service) encodeRepair(c *chunk) (w proto.Writer) {
	w.Node(c.stream.origin)
	w.Millis(s.env.Since(c.sentAt))
	w.Raw(c.wire)
	return w
}

func (s *Service) receiveRepair(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	origin, age, wire := r.Node(), r.Millis(), r.Rest()
	s.chargeRepair(len(wire))
	if r.Err() != nil || origin == s.env.ID || age > streamLife {
		return r.Err()
	}
	seq := proto.NewReader(wire).Uint()
	if st := s.streams[origin]; st == nil && s.beforeOurTime(age) || st != nil && (seq < st.next || st.chunks[seq] != nil) {
		return nil
	}
	if err := s.take(origin, from, wire, age, 0); err != nil {
		return err
	}
	s.stats.Repaired++
	s.links.Neighbors.Missed()
	// What a relay missed, those behind it missed too. A node that has just
	// started is only catching up.
	if st := s.streams[origin]; st != nil && st.chunks[seq] != nil && s.links.Neighbors.Relaying() && s.env.Since(s.env.Started) > keepFor/10 {
		s.owe(st.chunks[seq])
	}
	return nil
}

// sendLack says up to where we have no chunk from first on, and how long ago
// at least the last of those was sent.
func (s *Service) sendLack(to proto.NodeID, st *stream, first uint64) {
	last := st.next - 1
	for seq := range st.chunks {
		if seq > first {
			last = min(last, seq-1)
		}
	}
	var age time.Duration
	switch {
	case last <= st.dropped:
		age = s.env.Since(st.dropAt)
	case !st.lost:
		age = s.env.Since(s.env.Started)
	}
	var w proto.Writer
	w.Node(st.origin)
	w.Uint(last)
	w.Millis(min(age, streamLife))
	s.links.Link.Send(to, kindLack, w, proto.Normal, nil)
}

func (s *Service) receiveLack(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	st, last, age := s.streams[r.Node()], r.Uint(), r.Millis()
	if r.Err() != nil || st == nil || last < st.next || st.next > st.head {
		return r.Err()
	}
	last = min(last, st.head)
	if !st.started && s.beforeOurTime(age) {
		s.skip(st, last, false)
		return nil
	}
	if st.lacks == 0 || last < st.lackTo {
		st.lackTo = last
	}
	if st.lacks++; st.lacks >= maxLacks {
		s.skip(st, st.lackTo, true)
	} else {
		st.timer.Within(reorderWait)
	}
	return nil
}

func (s *Service) beforeOurTime(age time.Duration) bool {
	return age >= min(s.env.Since(s.env.Started), streamLife)
}

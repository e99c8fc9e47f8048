package area

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/device"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	firstRepeat   = 700 * time.Millisecond // and twice as long each time
	slowestRepeat = 2 * time.Minute
	copies        = 2 // of a notice, from a relay
	mostCopies    = 6 // for a relay that stays silent, or a neighbour that may well have missed them
	poorLink      = 0.9
)

// name tells messages apart.
type name struct {
	origin proto.NodeID
	seq    uint64
}

// notice is all of a message but its content.
type notice struct {
	name
	circle   Circle
	sent     proto.Time // by our clock
	duration time.Duration
}

func (n notice) ends() proto.Time { return n.sent.Add(max(n.duration, Retention)) }

// compare puts the older first. One sender's numbers are surer than the times.
func (n notice) compare(other notice) int {
	if n.origin == other.origin {
		return cmp.Compare(n.seq, other.seq)
	}
	return cmp.Compare(n.sent, other.sent)
}

func (s *Service) appendNotice(w *proto.Writer, n notice) {
	w.Node(n.origin)
	w.Uint(n.seq)
	n.circle.Centre.Append(w)
	w.Uint(n.circle.wireRadius())
	w.Millis(s.env.Since(n.sent))
	w.Millis(n.duration)
}

func (s *Service) readNotice(r *proto.Reader) notice {
	n := notice{
		name{r.Node(), r.Uint()}, Circle{device.ReadPoint(r), float64(r.Uint()) / radiusUnit},
		s.env.Now().Add(-r.Millis()), r.Millis(),
	}
	if n.circle.Check() != nil || n.duration > MaxDuration {
		r.Fail()
	}
	return n
}

// readContent checks the rest of a message. It may be empty.
func readContent(r *proto.Reader) []byte {
	content := r.Bytes()
	if len(content) == 0 {
		return nil
	}
	inner := proto.NewReader(content)
	if _, _ = inner.Name(), inner.Name(); inner.Err() != nil || len(content) > maxContent {
		r.Fail()
	}
	return content
}

// gossip is how far we are with repeating a notice.
type gossip struct {
	repeats int
	told    []proto.NodeID // the neighbours that were heard to know
	rideAt  proto.Time
}

func (s *Service) schedule(m *message, wait time.Duration) {
	m.rideAt = s.env.Now().Add(wait)
	s.nextRide = min(s.nextRide, m.rideAt)
}

func (s *Service) announced(m *message) {
	s.schedule(m, min(firstRepeat<<min(m.repeats, 10), slowestRepeat))
	m.repeats++
}

// greet tells everything again when the mesh has gained a node.
func (s *Service) greet(joined, _ []wave.Member) {
	if len(joined) == 0 {
		return
	}
	for _, m := range s.live {
		m.gossip = gossip{}
		s.schedule(m, 0)
	}
}

// ride adds the notices that are due to a frame that is leaving anyway.
func (s *Service) ride(room int) {
	now := s.env.Now()
	if now < s.nextRide {
		return
	}
	s.nextRide = proto.Never
	var w proto.Writer
	for _, m := range s.live {
		if now >= m.rideAt {
			before := len(w)
			if s.worthTelling(m) {
				s.appendNotice(&w, m.notice)
				w.Bool(m.content != nil)
			}
			if len(w)+3 > room {
				w = w[:before]
			} else {
				s.announced(m)
			}
		}
		s.nextRide = min(s.nextRide, m.rideAt)
	}
	if len(w) > 0 {
		s.links.Link.Multicast(kindNotices, w)
	}
}

// worthTelling takes a relay's own notice as its acknowledgement. Other nodes give none.
func (s *Service) worthTelling(m *message) bool {
	anyNeighbor := func(test func(*neighbors.Neighbor) bool) bool {
		return slices.ContainsFunc(s.links.Neighbors.All(), func(n *neighbors.Neighbor) bool {
			return n.TwoWay && !slices.Contains(m.told, n.ID) && test(n)
		})
	}
	switch {
	case !s.links.Neighbors.Relaying() && m.origin != s.env.ID:
		// A relay that is still silent may be across a break in the backbone.
		return m.repeats == copies && anyNeighbor(func(n *neighbors.Neighbor) bool { return n.Relay })
	case m.repeats < copies || s.stands(m):
		return true
	}
	return m.repeats < mostCopies && anyNeighbor(func(n *neighbors.Neighbor) bool { return n.Relay || n.Needy || n.Quality < poorLink })
}

func (s *Service) receiveNotices(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	for r.More() {
		n, holder := s.readNotice(r), r.Bool()
		if r.Err() != nil {
			break
		}
		if m := s.learn(n); m != nil {
			m.hear(from, holder)
		}
	}
	return r.Err()
}

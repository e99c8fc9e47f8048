package area

import (
	"time"

	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	// contest is how many frames' airtime the worst placed node waits for a better one.
	contest    = 12
	maxDetours = 3
	crowded    = 3             // copies, after which one more reaches nobody new
	far        = 2 * MaxRadius // metres from a node that does not know where it is
)

// lead is what a copy of the push says about its way.
type lead struct {
	distance int  // metres from its sender to the centre
	detours  int  // times that it has met a dead end
	stuck    bool // its sender heard nobody nearer go on, so relays should try in any direction
}

// pushing is this node's part in a push. No node knows where its neighbours are,
// so those that hear a copy compete: the nearer to the centre, the sooner.
type pushing struct {
	lead       // of our own copy
	copies int // heard from inside the circle
	sent   int
	beaten bool // we have heard a copy from a nearer node, or from inside
	blind  bool // we have no position, so send if we are a relay
	timer  *proto.Timer
}

func (s *Service) newPush(m *message, from lead) *pushing {
	p := &pushing{lead: lead{distance: from.distance, detours: from.detours}, blind: true}
	if here, known := s.links.Device.Position.Get(); known {
		p.distance, p.blind = int(here.Distance(m.circle.Centre)), false
	}
	p.timer = s.env.NewTimer(func() { s.sendPush(m) })
	return p
}

// airtime is about what the push takes at 6 Mbit/s.
func (m *message) airtime() time.Duration {
	return 300*time.Microsecond + time.Duration(min(len(m.content), link.MaxMessage))*1333
}

// sendPush sends a message, or only its notice if it is over a frame.
func (s *Service) sendPush(m *message) {
	p := m.push
	if p.stuck = p.sent > 0; p.stuck {
		p.detours++
	}
	var w proto.Writer
	s.appendNotice(&w, m.notice)
	w.Count(p.distance)
	w.Count(p.detours)
	w.Bool(p.stuck)
	if len(w)+2+len(m.content) <= link.MaxMessage {
		w.Bytes(m.content)
	} else {
		w.Bytes(nil)
	}
	s.links.Link.Multicast(kindPush, w)
	if p.sent++; p.sent == 1 {
		s.announced(m)
		if float64(p.distance) > m.circle.Radius && p.detours < maxDetours {
			p.timer.After(2*contest*m.airtime() + s.links.Link.RoundTrip())
		}
	}
}

func (s *Service) receivePush(sender proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	n, from, content := s.readNotice(r), lead{r.Count(far), r.Count(maxDetours), r.Bool()}, readContent(r)
	if r.Err() != nil {
		return r.Err()
	}
	m := s.learn(n)
	if m == nil {
		return nil
	}
	m.hear(sender, content != nil)
	if m.content == nil && content != nil {
		s.hold(m, content)
	}
	if m.push == nil {
		m.push = s.newPush(m, from)
	}
	s.compete(m, from)
	return nil
}

// compete decides, on each copy heard, whether and when to send one.
func (s *Service) compete(m *message, from lead) {
	p, relay := m.push, s.links.Neighbors.Relaying()
	progress := float64(from.distance - p.distance)
	inside, arrived := float64(p.distance) <= m.circle.Radius, float64(from.distance) <= m.circle.Radius
	if arrived {
		p.copies++
	}
	p.beaten = p.beaten || progress < 0 || arrived
	var useful bool
	switch {
	case p.sent > 0:
		if progress <= 0 {
			p.timer.Stop()
		}
		return
	case p.blind:
		useful = relay
	case inside:
		useful = p.copies < 2 || relay && p.copies < crowded
	default:
		useful = !p.beaten && progress > 0 || relay && from.stuck
	}
	if !useful {
		p.timer.Stop()
		return
	}
	p.detours = max(p.detours, from.detours)
	if from.distance == far {
		progress = s.env.Rand.Float64() * s.radioRange // nobody can tell who is best placed
	}
	lag := float64(contest*m.airtime()) * max(1-max(progress, 0)/s.radioRange, 0)
	p.timer.Within(time.Duration(lag) + s.env.Between(0, 2*m.airtime()))
}

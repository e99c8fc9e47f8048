package lease

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

// Idle nodes tend to want the leader all at once: at a cold start, when two parts
// merge, or when a pulse is lost near the root. So their requests are gathered hop
// by hop, which costs about a frame for each node however far the leader is, and
// the commit or the next pulse answers them all.

const (
	// crowdSize is the size of mesh above which an idle node never asks for an
	// answer of its own.
	crowdSize  = 64
	gatherWait = 8 * time.Millisecond // at each hop
	maxPleas   = 1024
	maxRelays  = 128
)

// plea asks for a session or, if it names one, that the session not be ended yet.
type plea struct {
	who   Session
	stamp uint64
}

// gathered are the pleas that wait here for company.
type gathered struct {
	pleas  []plea
	relays int // the most that any has passed
	timer  *proto.Timer
}

func (s *Service) crowd() int { return max(len(s.links.Wave.Members()), len(s.replica().sessions)) }

func (s *Service) crowded() bool {
	hops, _ := s.links.Route.Hops(s.leader.node)
	return s.crowd() > crowdSize || hops > 8 // the members are not yet known at a cold start
}

func (s *Service) gather(p plea) {
	if s.Leading() {
		s.lead.hear(p)
		return
	}
	g := &s.gathered
	same := func(old plea) bool { return old.who == p.who }
	if len(g.pleas) < maxPleas && !slices.ContainsFunc(g.pleas, same) {
		g.pleas = append(g.pleas, p)
		g.timer.Within(gatherWait + time.Duration(min(s.crowd(), 1000))*20*time.Microsecond)
	}
}

// passOn sends the pleas one hop towards the leader. It never searches for a way:
// the next pulse brings one, and those who pleaded try again.
func (s *Service) passOn() {
	g := s.gathered
	s.gathered = gathered{timer: g.timer}
	next, ok := s.links.Route.NextHop(s.leader.node)
	if !ok || g.relays >= maxRelays {
		return
	}
	w := s.header()
	w.Count(g.relays + 1)
	w.Count(len(g.pleas))
	for _, p := range g.pleas {
		if w.Uint(uint64(p.who.ID)); p.who.ID == 0 {
			writeIdentity(&w, p.who)
			w.Uint(p.stamp)
		}
	}
	s.send(next, kindGather, w)
}

func (s *Service) onGather(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, relays := readCluster(r), r.Count(maxRelays)
	pleas := make([]plea, r.Count(maxPleas))
	for i := range pleas {
		if id := SessionID(r.Uint()); id != 0 {
			pleas[i].who.ID = id
		} else {
			pleas[i] = plea{who: readIdentity(r), stamp: r.Uint()}
		}
	}
	if r.Err() != nil || !s.Saw(from, cluster, 0) {
		return r.Err()
	}
	for _, p := range pleas {
		s.gather(p)
	}
	if len(s.gathered.pleas) > 0 {
		s.gathered.relays = max(s.gathered.relays, relays)
	}
	return nil
}

func (l *leadership) hear(p plea) {
	if p.who.ID == 0 {
		l.join(p.who, p.stamp)
	} else if t := l.tenants[p.who.ID]; l.renewable(t) {
		l.cover(t, l.env.Now(), Length)
	}
}

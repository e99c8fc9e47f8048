package route

import (
	"maps"
	"math"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	firstSeekWait = 50 * time.Millisecond
	maxSeekWait   = 800 * time.Millisecond
	hopTime       = 8 * time.Millisecond
	holdFor       = 1500 * time.Millisecond
	maxHeld       = 256     // messages for one node
	maxHeldBytes  = 4 << 20 // for all
	maxRumours    = 64
	maxSearches   = 2048
	minSeekGap    = 10 * time.Millisecond
	maxSeekGap    = 250 * time.Millisecond
	pairGap       = 200 * time.Microsecond // for each pair of neighbours whose copies may collide
	seekBurst     = 20
)

// search is for a node that we know no way to. It slows down while it fails, so
// that messages to a dead node do not keep the mesh flooding.
type search struct {
	held    []held
	wait    time.Duration
	tries   int
	carried bool // the first flood held the first message
	timer   *proto.Timer
}

type held struct {
	packet
	since proto.Time
}

type searches struct {
	open      map[proto.NodeID]*search
	heldBytes int
	paceUntil proto.Time
	sought    map[proto.NodeID]rumour // by others, lately
	soughtAt  proto.Time              // when a flood last asked for us
	shownAt   proto.Time
}

// rumour counts other nodes' floods for one node. When many want it, as when the
// voters' leader has gone, they take turns as if they were one.
type rumour struct {
	at     proto.Time
	floods int
}

func (s *Service) overhear(dst proto.NodeID) {
	if len(s.sought) >= maxRumours {
		maps.DeleteFunc(s.sought, func(_ proto.NodeID, r rumour) bool { return s.env.Since(r.at) > 2*maxSeekWait })
	}
	r, known := s.sought[dst]
	if s.env.Since(r.at) > 2*maxSeekWait {
		r.floods = 0
	}
	if known || len(s.sought) < maxRumours {
		s.sought[dst] = rumour{s.env.Now(), r.floods + 1}
	}
}

// seekGap is the least time between floods, on average and whoever sends them.
// In a large mesh floods break links by colliding, and each broken link calls for
// more floods, so there they must be rare.
func (s *Service) seekGap() time.Duration {
	members := len(s.links.Wave.Members())
	return min(max(minSeekGap, time.Duration(members*members)*time.Microsecond), maxSeekGap)
}

// turnaround is about the longest that a flood and its reply take. A mesh's width
// goes with the root of its size.
func (s *Service) turnaround() time.Duration {
	return max(firstSeekWait, time.Duration(math.Sqrt(float64(len(s.links.Wave.Members()))))*hopTime)
}

// paceWait is how long from now no flood should leave.
func (s *Service) paceWait() time.Duration {
	return s.paceUntil.Sub(s.env.Now()) - seekBurst*s.seekGap()
}

// charge counts a flood, ours or another's, against the pace. One that a whole
// crowd relays counts for more, or searches would keep a backbone from forming.
func (s *Service) charge() {
	now, gap, rivals := s.env.Now(), s.seekGap(), s.links.Flood.Rivals()
	s.paceUntil = min(max(s.paceUntil, now).Add(max(gap, time.Duration(rivals*rivals)*pairGap)), now.Add(seekBurst*gap+holdFor))
}

func (s *Service) seek(p packet) {
	if p.kind == kindDetour {
		if inner, err := decode(p.body); err == nil && inner.kind != kindDetour {
			s.seek(inner)
		}
		return
	}
	if p.modest {
		s.links.Link.Count(link.DropNoRoute)
		return
	}
	f := s.open[p.dst]
	if s.heldBytes > maxHeldBytes || f == nil && len(s.open) >= maxSearches || f != nil && len(f.held) >= maxHeld {
		s.links.Link.Count(link.DropOverflow)
		return
	}
	if f == nil {
		f = &search{wait: max(s.turnaround(), 8*s.links.Link.RoundTrip())}
		f.timer = s.env.After(0, func() { s.flood(p.dst, f) })
		if _, member := s.links.Wave.Member(p.dst); !member {
			f.wait = maxSeekWait / 2
		}
		s.open[p.dst] = f
	}
	f.held = append(f.held, held{p, s.env.Now()})
	s.heldBytes += len(p.body)
}

// flood asks everyone for a node. The first message, if small, goes along and needs
// no reply to arrive, but is kept in case the flood misses the node.
func (s *Service) flood(dst proto.NodeID, f *search) {
	now := s.env.Now()
	for len(f.held) > 0 && now.Sub(f.held[0].since) > holdFor {
		s.heldBytes -= len(f.held[0].body)
		s.links.Link.Count(link.DropNoRoute)
		f.held = f.held[1:]
	}
	if len(f.held) == 0 {
		delete(s.open, dst)
		return
	}
	if r := s.sought[dst]; r.floods > 1 {
		if pause := min(s.turnaround()<<min(r.floods-2, 4), maxSeekWait); s.env.Since(r.at) < pause {
			f.timer.At(r.at.Add(s.env.Between(pause, 3*pause)))
			return
		}
	}
	if wait := s.paceWait(); wait > 0 {
		f.timer.After(wait + s.env.Between(0, seekBurst*minSeekGap+2*s.seekGap()))
		return
	}
	s.charge()
	p := f.held[0].packet
	if headerSize+len(p.body) > flood.MaxBody || f.tries > 0 {
		p = packet{kind: kindFound, src: s.env.ID, dst: dst}
	} else {
		f.carried = true
	}
	s.stats.Floods++
	s.links.Flood.Send(kindSeek, p.encode(), flood.Options{Thrifty: s.links.OverBackbone}) // a second copy would lay a path off the backbone
	f.timer.After(min(f.wait<<min(f.tries, 4), maxSeekWait))
	f.tries++
}

func (s *Service) receiveSeek(m flood.Message) (relay bool, err error) {
	s.charge()
	p, err := decode(m.Body)
	if err != nil || p.dst == 0 {
		return true, err
	}
	if p.dst != s.env.ID {
		s.overhear(p.dst)
		return true, nil
	}
	p.hops = min(p.hops+m.Hops, maxHops)
	if p.src != m.Origin {
		s.learn(p.src, m.Via, p.hops, true)
	}
	err = s.deliver(p)
	s.Reply(m.Origin, kindFound, nil, proto.Urgent)
	// Others hold back their floods by now, so show them all the way.
	if s.env.Since(s.soughtAt) < 2*maxSeekWait && s.env.Since(s.shownAt) > max(s.turnaround(), 4*s.seekGap()) {
		s.shownAt = s.env.Now()
		s.links.Flood.Send(kindSeek, packet{kind: kindFound, src: s.env.ID}.encode(), flood.Options{Thrifty: s.links.OverBackbone})
	}
	s.soughtAt = s.env.Now()
	return true, err
}

// found sends on what waited for a way to a node.
func (s *Service) found(dst proto.NodeID) {
	delete(s.sought, dst)
	f := s.open[dst]
	if f == nil {
		return
	}
	f.timer.Stop()
	delete(s.open, dst)
	for i, h := range f.held {
		s.heldBytes -= len(h.body)
		if i > 0 || !f.carried || f.tries > 1 {
			h.from = 0
			s.forward(h.packet)
		}
	}
}

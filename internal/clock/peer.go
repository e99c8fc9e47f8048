package clock

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	maxPeers   = 256
	peerLive   = 8 * time.Second   // without a frame, a peer is out of range
	peerMemory = 120 * time.Second // without a report, what it taught us is stale
)

// peer is a node whose clock we compare with ours: a neighbour, a neighbour's
// witness, or one that was either not long ago.
type peer struct {
	id     proto.NodeID
	frames *frameLog // nil out of range
	heard  proto.Time

	// Its local clock by ours.
	byReference tie     // from third nodes' frames that both received
	byExchange  tie     // from its frames and ours
	delay       float64 // one way

	// Its last account, with its stamps of our frames unless we have passed them on.
	account account
	reign   reign
	bound   int64
	told    proto.Time
}

// tie follows a peer's clock, and holds what the peer made of mesh time when it
// was last sampled. A later word would not fit: the clock may have wandered since.
type tie struct {
	filter
	mesh   line
	theirs spread
	reign  reign
}

func (t *tie) sample(now, at proto.Time, value int64, a *account, under reign) {
	if t.at != now {
		t.advance(now)
	}
	t.add(at, value)
	t.mesh, t.theirs, t.reign = a.mesh, a.spread, under
}

// peerOf returns nil if the peer is new and the table full.
func (s *Service) peerOf(id proto.NodeID) *peer {
	p := s.peerByID.Get(id)
	if p == nil && len(s.peers) < maxPeers {
		p = &peer{id: id}
		s.peerByID.Set(id, p)
		s.peers = append(s.peers, p)
	}
	return p
}

func (s *Service) forgetPeers() {
	memory := peerMemory
	if len(s.peers) > maxPeers/2 {
		memory = peerLive
	}
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool {
		if s.env.Since(p.heard) > peerLive {
			p.frames = nil
		}
		stale := p.frames == nil && s.env.Since(p.told) > memory
		if stale {
			s.peerByID.Delete(p.id)
		}
		return stale
	})
}

// pairing is a frame that both we and a peer have stamped.
type pairing struct {
	ours   frame
	theirs proto.Time
}

// compare learns from a peer's account. It leaves in s.inbound and s.outbound
// the frames that went between the two of us, latest first.
func (s *Service) compare(p *peer, a *account, under reign) {
	now := s.env.Now()
	p.told = now
	if a.mesh.at > p.account.mesh.at {
		p.account, p.reign = account{a.mesh, a.spread, p.account.stamps[:0]}, under
	}
	s.inbound, s.outbound = s.inbound[:0], s.outbound[:0]
	var sender proto.NodeID
	var log *frameLog
	for _, st := range a.stamps {
		if st.sender != sender {
			sender, log = st.sender, s.logOf(st.sender)
		}
		f := log.find(st.counter)
		switch {
		case f == nil:
		case sender == p.id:
			s.inbound = append(s.inbound, pairing{*f, st.at})
		case sender == s.env.ID:
			s.outbound = append(s.outbound, pairing{*f, st.at})
			p.account.add(st)
		default:
			s.stats.References++
			p.byReference.sample(now, f.at, int64(st.at), a, under)
		}
	}
	s.exchange(p, a, under)
}

func (s *Service) logOf(sender proto.NodeID) *frameLog {
	if sender == s.env.ID {
		return &s.sent
	}
	if p := s.peerByID.Get(sender); p != nil {
		return p.frames
	}
	return nil
}

// exchange takes the midpoint of a frame each way as a sample. That is right if
// both took equally long, so the time that their sizes account for is taken out.
func (s *Service) exchange(p *peer, a *account, under reign) {
	f := &p.byExchange
	for i := range min(len(s.inbound), len(s.outbound)) {
		in, out := s.inbound[i], s.outbound[i]
		longer := float64(s.airtime.perByte * float64(out.ours.size-in.ours.size))
		s.stats.Exchanges++
		f.sample(s.env.Now(), in.ours.at+(out.ours.at-in.ours.at)/2, int64(in.theirs+(out.theirs-in.theirs)/2)-round(longer/2), a, under)
		delay := float64((f.read(in.ours.at) - int64(in.theirs) + int64(out.theirs) - f.read(out.ours.at)) / 2)
		p.delay += (delay - p.delay) / float64(min(f.samples, 32))
	}
	for i := 1; i < len(s.inbound) && f.samples > 4; i++ {
		x, y := s.inbound[i-1], s.inbound[i]
		s.airtime.add(float64(x.ours.size-y.ours.size), float64(f.read(x.ours.at)-f.read(y.ours.at)-int64(x.theirs-y.theirs)))
	}
}

// airtime learns how much longer a frame takes for each byte more.
type airtime struct{ perByte, weight float64 }

func (a *airtime) add(bytes, longer float64) {
	const outlier, memory = 300 * micro, 256
	a.weight = mulAdd(a.weight, 1-1.0/memory, square(bytes))
	if bytes != 0 {
		a.perByte = max(0, a.perByte+clamp(mulAdd(-a.perByte, bytes, longer), -outlier, outlier)*bytes/a.weight)
	}
}

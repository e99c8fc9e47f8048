package flood

import (
	"slices"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	maxOffered = 64 // floods kept for those who ask
	maxAsks    = 3
)

var (
	kindOffer = proto.NewKind(13, "flood", "offer")
	kindAsk   = proto.NewKind(15, "flood", "ask")
)

// offers stand in for the copies of a flood that only guard against loss. Most
// of those would reach nobody new, and an offer is a fraction of their size.
type offers struct {
	offered []*relay // the latest last
	wished  map[name]*wish
}

// wish is a flood that we have been offered and lack.
type wish struct {
	from  proto.NodeID
	asks  int
	timer *proto.Timer
}

func (s *Service) handleOffers() {
	s.wished = map[name]*wish{}
	s.link.Handle(kindOffer, s.receiveOffer)
	s.link.Handle(kindAsk, s.receiveAsk)
}

func (id name) encode() (w proto.Writer) {
	w.Node(id.origin)
	w.Uint(id.seq)
	return w
}

// covered reports whether each neighbour has had its chance of a flood already.
func (s *Service) covered(f *relay) bool {
	return f.sent > 0 || f.id.origin != s.env.ID && !slices.ContainsFunc(s.neighbors.All(), func(n *neighbors.Neighbor) bool {
		return n.TwoWay && n.ID != f.id.origin && (n.Relay || s.neighbors.Relaying()) &&
			!slices.ContainsFunc(f.senders, func(from sender) bool { return from.id == n.ID || n.Linked(from.id) })
	})
}

func (s *Service) offer(f *relay) {
	if !slices.Contains(s.offered, f) {
		s.offered = append(s.offered[max(len(s.offered)+1-maxOffered, 0):], f)
	}
	s.link.Multicast(kindOffer, f.id.encode())
}

func (s *Service) receiveOffer(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	id := name{r.Node(), r.Uint()}
	if r.Err() != nil {
		return r.Err()
	}
	if f := s.opened(id); f != nil {
		s.overheard(f, from, maxHops)
	}
	if n := s.neighbors.Get(from); s.has(id) || n != nil && n.Deaf() || len(s.wished) >= maxOpen {
		return nil
	}
	w := s.wished[id]
	if w == nil {
		w = &wish{}
		// The flood may be on its way, or another node may ask first.
		w.timer = s.env.After(s.env.Between(minCheck/6, minCheck/2), func() { s.ask(id, w) })
		s.wished[id] = w
	}
	w.from = from
	return nil
}

func (s *Service) has(id name) bool {
	o := s.origins.Get(id.origin)
	return id.origin == s.env.ID || o != nil && o.seen.Has(id.seq)
}

func (s *Service) ask(id name, w *wish) {
	if s.has(id) || w.asks == maxAsks {
		delete(s.wished, id)
		return
	}
	w.asks++
	body := id.encode()
	body.Node(w.from)
	s.link.Multicast(kindAsk, body) // unicast may have to find the neighbour's address first
	wait := s.turnaround() << w.asks
	w.timer.After(s.env.Between(wait/2, wait))
}

func (s *Service) receiveAsk(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	id, asked := name{r.Node(), r.Uint()}, r.Node()
	if r.Err() != nil || asked != s.env.ID {
		return r.Err()
	}
	// One copy serves all who ask at about the same time.
	if i := slices.IndexFunc(s.offered, func(f *relay) bool { return f.id == id }); i >= 0 && s.env.Since(s.offered[i].answered) >= minCheck {
		s.offered[i].answered = s.env.Now()
		s.link.Multicast(kindFlood, s.offered[i].wire)
	}
	return nil
}

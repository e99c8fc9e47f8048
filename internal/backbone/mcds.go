package backbone

import (
	"time"

	"manetd/internal/proto"
)

const (
	patience = 12 // rounds, for a better-placed neighbour, whose word may be stale
	maxLayer = 250
	maxRise  = 2 // layers; a steady rise means that parents form a loop
	riseFor  = 3 * time.Second
)

var kindPlace = proto.NewKind(14, "backbone", "place")

// short stands for a node among its neighbours. A clash costs a needless relay.
type short uint16

const (
	flagFree  = 1 << 5
	flagSpare = 1 << 4
	rootMask  = 1<<12 - 1
)

// place is what a node says of itself on each hello.
type place struct {
	role   Role
	root   short
	parent short
	layer  int
	weight int  // a dominator's children, or a dominatee's inactive neighbours
	free   bool // it could take another dominator that is not spare
	spare  bool // a dominator whose children all could
}

// mcds is Cao's approximate MCDS, a tree that grows from the root in layers. Its
// inner nodes are the dominators.
type mcds struct {
	common[place]

	root   proto.NodeID
	own    place
	parent proto.NodeID

	lowest    int // layer, lately
	lowestAt  proto.Time
	quietTill proto.Time // no new parent before, so that our subtree learns that it is cut off
	wantedAt  proto.Time // since when we have had inactive neighbours, or zero
	weighedAt proto.Time // when their count last changed
	offers    int        // to step down, since links last changed
	offerAt   proto.Time
}

func newMCDS(env *proto.Env, links Links) *mcds {
	s := &mcds{}
	s.start(env, links, MCDS, kindDuty, s.decide)
	s.link.Handle(kindPlace, s.receive)
	s.neighbors.Ride(s.announce)
	s.neighbors.OnChange(func(proto.NodeID, bool) {
		s.offers, s.offerAt = 0, min(s.offerAt, env.Now().Add(2*time.Second))
	})
	return s
}

func (s *mcds) Role() Role           { return s.own.role }
func (s *mcds) Layer() int           { return s.own.layer }
func (s *mcds) Parent() proto.NodeID { return s.parent }

// SetRoot grows the backbone anew from another node.
func (s *mcds) SetRoot(root proto.NodeID) {
	s.root, s.parent, s.own, s.quietTill = root, 0, place{root: short(root) & rootMask}, 0
	s.setRelay(true)
	s.review.Within(0)
}

func (s *mcds) announce() {
	p := s.own
	flags := byte(p.role) << 6
	if p.free {
		flags |= flagFree
	}
	if p.spare {
		flags |= flagSpare
	}
	s.link.Multicast(kindPlace, []byte{
		flags | byte(p.root>>8), byte(p.root), byte(p.parent >> 8), byte(p.parent), byte(p.layer), byte(p.weight),
	})
}

func (s *mcds) receive(from proto.NodeID, b []byte) error {
	if len(b) < 6 {
		return proto.ErrMalformed
	}
	p := place{
		role: Role(b[0] >> 6), free: b[0]&flagFree != 0, spare: b[0]&flagSpare != 0, root: (short(b[0])<<8 | short(b[1])) & rootMask,
		parent: short(b[2])<<8 | short(b[3]), layer: int(b[4]), weight: int(b[5]),
	}
	if old, known := s.heard[from]; (!known || p != old) && s.neighbors.Up(from) {
		s.heard[from] = p
		s.review.Within(0)
	}
	return nil
}

func (s *mcds) decide() {
	before, parentBefore := s.own, s.parent
	if s.root == s.env.ID {
		s.own.role = Dominator
	} else {
		s.attach()
	}
	if s.own.role != Inactive {
		s.chooseRole()
	}
	s.setRelay(s.own.role != Dominatee || s.own.weight > 0)
	if n := s.neighbors.Get(s.parent); n != nil && s.neighbors.Changing() && !n.Overdue() {
		s.review.Within(n.Due().Sub(s.env.Now()) + time.Millisecond)
	}

	// Other news can wait for the next hello.
	switch role := s.own.role; {
	case role != before.role && (role != Dominatee || before.role == Inactive),
		role == Dominatee && s.own.weight != before.weight && before.role == Dominatee,
		role == Dominator && s.own.layer > before.layer,
		s.parent != parentBefore && s.heard[s.parent].role == Dominatee:
		s.neighbors.HelloSoon()
	}
}

// chooseRole makes a node with children a dominator, and also the one with the
// most inactive neighbours among those around it.
func (s *mcds) chooseRole() {
	children, bound, inactive := s.count()
	s.offerToStepDown(children > 0 && bound == 0 && s.root != s.env.ID)
	now, round := s.env.Now(), s.round()
	if inactive == 0 {
		s.wantedAt = 0
	} else if s.wantedAt == 0 {
		s.wantedAt = now
	}
	switch {
	case s.root == s.env.ID || children > 0 || inactive > 0 && s.own.role == Dominator:
		s.own.role, s.own.weight = Dominator, children
	case inactive == 0:
		s.own.role, s.own.weight = Dominatee, 0
	case inactive != s.own.weight:
		s.own.weight, s.weighedAt = inactive, now
		s.review.Within(round)
	case now.Sub(s.weighedAt) >= round && (s.leads() || now.Sub(s.wantedAt) > patience*round):
		s.own.role, s.own.weight = Dominator, 0
	default:
		s.review.Within(round)
	}
}

// offerToStepDown tells children that all have another choice to take it. Two
// dominators may each count on the other, so an offer that fails waits longer
// each time.
func (s *mcds) offerToStepDown(could bool) {
	now := s.env.Now()
	if s.own.spare && !could {
		s.offerAt = now.Add(s.env.Between(time.Second, 2*time.Second) << min(s.offers, 8))
		s.offers++
	}
	if s.own.spare = could && now >= s.offerAt; could && !s.own.spare {
		s.review.Within(s.offerAt.Sub(now))
	}
}

func (s *mcds) count() (children, bound, inactive int) {
	for _, p := range s.heard {
		switch {
		case !s.placed(p):
			inactive++
		case p.parent == short(s.env.ID) && p.layer > 0:
			children++
			if !p.free {
				bound++
			}
		}
	}
	return children, bound, inactive
}

func (s *mcds) placed(p place) bool { return p.role != Inactive && p.root == s.own.root }

// leads reports whether no dominatee around has more inactive neighbours. Ties
// go to the smaller id.
func (s *mcds) leads() bool {
	weight := s.own.weight
	for id, p := range s.heard {
		if s.placed(p) && p.role == Dominatee && (p.weight > weight || p.weight == weight && id < s.env.ID) {
			return false
		}
	}
	return true
}

package backbone

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// Energy is told in half percents.
const (
	mainsEnergy   = 240
	dominatorLead = 4 // that a neighbour needs to take a dominator's place
	connectorLead = 4
	chanceRange   = 4 // the paper's P, which spreads the duty among equals

	redrawEvery = 50 * time.Second
	handOver    = 1500 * time.Millisecond // that a node goes on relaying after its duty
	maxListed   = 32
)

var kindDuty = proto.NewKind(180, "backbone", "duty")

// duty is what a node says of itself on each hello.
type duty struct {
	role   Role
	energy int
	chance int
	near   []proto.NodeID // its neighbours that are dominators
	far    []proto.NodeID // other dominators that its neighbours have
	asks   []ask
}

// ask names a neighbour as a connector.
type ask struct {
	connector proto.NodeID
	onward    proto.NodeID // a dominator that it must find a second connector to, or zero
}

func (d duty) sameLinks(e duty) bool {
	return slices.Equal(d.near, e.near) && slices.Equal(d.far, e.far) && slices.Equal(d.asks, e.asks)
}

// rcds is Cao's randomized CDS. Its dominators are a maximal independent set of
// the nodes with most energy, and connectors join each two that are up to three
// hops apart.
type rcds struct {
	common[duty]
	energy func() (float64, bool)

	own       duty
	parent    proto.NodeID
	drawnAt   proto.Time
	claimAt   proto.Time // when we become a dominator, unless a better node does first
	relayTill proto.Time
}

func newRCDS(env *proto.Env, links Links) *rcds {
	s := &rcds{energy: links.Energy}
	s.start(env, links, RCDS, kindPlace, s.decide)
	s.link.Handle(kindDuty, s.receive)
	s.neighbors.Ride(s.announce)
	s.review.After(0)
	return s
}

func (s *rcds) Role() Role           { return s.own.role }
func (s *rcds) Parent() proto.NodeID { return s.parent }
func (s *rcds) Layer() int           { return 0 }
func (s *rcds) SetRoot(proto.NodeID) {}

// announce is the only place where our energy changes, so that we weigh
// ourselves as our neighbours do.
func (s *rcds) announce() {
	d := &s.own
	percent, mains := s.energy()
	energy := int(2 * percent)
	if mains {
		energy = mainsEnergy
	}
	if s.drawnAt == 0 || s.env.Since(s.drawnAt) > redrawEvery {
		d.chance, s.drawnAt = s.env.Rand.IntN(chanceRange), s.env.Now()
	}
	if energy != d.energy {
		d.energy = energy
		s.review.Within(0)
	}
	w := proto.Writer{byte(d.role)<<6 | byte(d.chance), byte(d.energy)}
	w.Nodes(d.near)
	w.Nodes(d.far)
	w.Count(len(d.asks))
	for _, a := range d.asks {
		w.Node(a.connector)
		w.Node(a.onward)
	}
	s.link.Multicast(kindDuty, w)
}

func (s *rcds) receive(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	first := r.Byte()
	d := duty{role: Role(first >> 6), chance: int(first & 63), energy: int(r.Byte()), near: r.Nodes(maxListed), far: r.Nodes(maxListed)}
	for range r.Count(maxListed) {
		d.asks = append(d.asks, ask{r.Node(), r.Node()})
	}
	old, known := s.heard[from]
	changed := !known || d.role != old.role || d.energy != old.energy || d.chance != old.chance || !d.sameLinks(old)
	if r.Err() == nil && changed && s.neighbors.Up(from) {
		s.heard[from] = d
		s.review.Within(s.neighbors.Soon() / 4) // a crowd's news is taken together
	}
	return r.Err()
}

func (s *rcds) decide() {
	before := s.own
	var around []candidate
	for _, n := range s.neighbors.All() {
		if d, known := s.heard[n.ID]; known {
			around = append(around, candidate{n, d})
		}
	}
	s.dominate(around)
	s.connect(around)

	now := s.env.Now()
	onDuty := s.own.role != Dominatee
	if !onDuty && before.role != Dominatee {
		s.relayTill = now.Add(handOver + 4*s.round())
	}
	if s.setRelay(onDuty || now < s.relayTill); !onDuty && now < s.relayTill {
		s.review.Within(s.relayTill.Sub(now))
	}
	// Being released, or learning of a far dominator, can wait for the next hello.
	newAsk := slices.ContainsFunc(s.own.asks, func(a ask) bool { return !slices.Contains(before.asks, a) })
	if newAsk || (s.own.role == Dominator) != (before.role == Dominator) || len(before.near) == 0 && len(s.own.near) > 0 {
		s.neighbors.HelloSoon()
	}
}

// candidate is a neighbour with what it last said.
type candidate struct {
	*neighbors.Neighbor
	duty
}

// weight ranks nodes for the duty of dominator. One that has it keeps it until a
// neighbour has clearly more energy, and that is what rotates the duty.
func (d duty) weight() int {
	if d.role == Dominator {
		return d.energy + dominatorLead
	}
	return d.energy
}

func (s *rcds) outranks(c candidate) bool {
	return cmp.Or(cmp.Compare(s.own.weight(), c.weight()), cmp.Compare(s.env.ID, c.ID)) > 0
}

// dominate makes this node a dominator unless a better one is beside it.
func (s *rcds) dominate(around []candidate) {
	s.own.near, s.parent = nil, 0
	ruled, ahead, best := false, 0, -1
	for _, c := range around {
		if c.role == Dominator && c.Quality >= 0.3 && len(s.own.near) < maxListed {
			s.own.near, ruled = append(s.own.near, c.ID), ruled || !s.outranks(c)
			if c.energy > best {
				s.parent, best = c.ID, c.energy
			}
		} else if !s.outranks(c) {
			ahead++
		}
	}
	now := s.env.Now()
	switch {
	case ruled:
		s.own.role, s.claimAt = Dominatee, 0
	case s.own.role == Dominator || s.claimAt != 0 && now >= s.claimAt:
		s.own.role, s.own.near, s.parent, s.claimAt = Dominator, nil, 0, 0
	default:
		if s.claimAt == 0 {
			// Better neighbours go first. They may well be ruled from elsewhere, so none is waited for.
			s.claimAt = now.Add(s.round() + s.round()*time.Duration(min(ahead, 12))/2 + s.env.Between(0, s.round()/2))
		}
		s.review.Within(s.claimAt.Sub(now))
		if s.own.role = Dominatee; len(s.own.near) == 0 {
			s.own.role = Inactive
		}
	}
}

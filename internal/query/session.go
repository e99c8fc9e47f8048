package query

import (
	"slices"
	"time"

	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	maxSessions = 1024
	// A session outlives its query, or a stray invitation could start a second
	// watch that began after phase one had ended.
	sessionMargin = time.Second
	frameTime     = 350 * time.Microsecond // of shared air, for a small frame
)

// session is this node's part in one query.
type session struct {
	s *Service
	spec
	invite // ours

	watches []watch // nil once the values are read
	own     *report // what was read, kept for a recall
	edition uint64
	leads   []proto.NodeID // of the latest edition
	peers   []*peer        // in the order in which they were heard
	stages  [reading + 1]stage

	announce *proto.Timer
	repeated bool
}

// peer is a neighbour that takes part.
type peer struct {
	id       proto.NodeID
	level    int
	child    bool
	reported [reading + 1]bool
	reads    bool // it has passed phase two on
	inviting bool // a reliable invitation is on its way to it
	lost     bool // a message to it failed
	heard    bool
}

func (q *session) find(id proto.NodeID) *peer {
	if i := slices.IndexFunc(q.peers, func(p *peer) bool { return p.id == id }); i >= 0 {
		return q.peers[i]
	}
	return nil
}

func (q *session) peer(id proto.NodeID) *peer {
	p := q.find(id)
	if p == nil {
		p = &peer{id: id, level: maxLevel}
		q.peers = append(q.peers, p)
	}
	return p
}

// enrol starts to watch the values, and passes the invitation on.
func (s *Service) enrol(wanted spec, place invite) *session {
	q := &session{s: s, spec: wanted, invite: place}
	for _, key := range q.keys {
		value, _ := s.current(key)
		q.watches = append(q.watches, newWatch(value.JSON))
	}
	for p := range q.stages {
		q.stages[p].init(q, phase(p))
	}
	q.announce = s.env.NewTimer(q.sayInvite)
	q.announceSoon()
	s.sessions[q.id] = q
	s.env.After(q.life+q.life/50+sessionMargin, func() { delete(s.sessions, q.id) })
	return q
}

// join enrols this node in another's query, if it is in scope and there is room.
// One that the issuer has named is in scope, if only just.
func (s *Service) join(place invite, named bool) (*session, error) {
	wanted, err := decodeSpec(place.spec)
	if named {
		place.distance = min(place.distance, wanted.hops)
	}
	if err != nil || place.id.issuer == s.env.ID || wanted.hops > 0 && place.distance > wanted.hops || place.level >= maxLevel {
		return nil, err
	}
	if len(s.sessions) >= maxSessions {
		s.links.Link.Count(link.DropOverflow)
		return nil, nil
	}
	return s.enrol(wanted, place), nil
}

func (s *Service) receiveInvite(from proto.NodeID, body []byte) (err error) {
	r := proto.NewReader(body)
	m := decodeInvite(r)
	if r.Err() != nil {
		return r.Err()
	}
	q := s.sessions[m.id]
	if q == nil {
		if q, err = s.join(invite{m.id, from, m.level + 1, m.distance + 1, m.spec}, false); q == nil {
			return err
		}
	}
	p := q.peer(from)
	p.heard, p.level, p.child = true, m.level, p.child || m.parent == s.env.ID
	if q.hops > 0 && m.distance+1 < q.distance {
		// The first invitation came a long way round, so the scope reaches further.
		q.distance = m.distance + 1
		q.announceSoon()
	}
	q.stages[enrolling].advance()
	return nil
}

// announceSoon waits a little, or siblings that cannot hear each other would collide.
func (q *session) announceSoon() {
	if q.level == 0 {
		q.announce.Within(0)
		return
	}
	q.announce.Within(q.s.scatter())
}

func (q *session) sayInvite() {
	q.s.links.Link.Multicast(kindInvite, q.invite.encode())
	q.stages[enrolling].open(q.s.step() + q.s.spread() + time.Duration(len(q.s.links.Neighbors.All()))*frameTime/2)
}

// atEdge reports whether the scope ends here.
func (q *session) atEdge() bool { return q.hops > 0 && q.distance >= q.hops }

func (q *session) unheard(n *neighbors.Neighbor) bool {
	p := q.find(n.ID)
	return n.TwoWay && (p == nil || !p.heard)
}

// heardAll reports whether no neighbour can still turn out to be a child.
func (q *session) heardAll() bool {
	return q.atEdge() || !slices.ContainsFunc(q.s.links.Neighbors.All(), q.unheard)
}

// inviteAgain repeats the invitation once, if a silent neighbour has had no
// other chance to hear one.
func (q *session) inviteAgain() bool {
	if q.repeated || q.atEdge() || !slices.ContainsFunc(q.s.links.Neighbors.All(), func(n *neighbors.Neighbor) bool {
		return q.unheard(n) && !n.Overdue() && !slices.ContainsFunc(q.peers, func(p *peer) bool { return n.Linked(p.id) })
	}) {
		return false
	}
	q.repeated = true
	q.s.links.Link.Multicast(kindInvite, q.invite.encode())
	return true
}

// newEntry makes the next edition of this node's entry. Its leads let the issuer
// tell when phase one is complete. Over the whole mesh the list of members backs
// them up, so they name only the doubtful. Under a limit of hops they are all
// the neighbours, from which the issuer works out the scope.
func (q *session) newEntry() report {
	q.edition++
	e := entry{node: q.s.env.ID, edition: q.edition}
	members := q.s.links.Wave.Members()
	if digest(members) != q.members {
		e.name, members = q.s.env.Name, nil
	}
	q.leads = nil
	for _, n := range q.s.links.Neighbors.All() {
		p := q.find(n.ID)
		// A later edition may stand in for a report that was lost with the children's entries.
		awaited := p != nil && p.child && !p.lost && (!p.reported[enrolling] || q.edition > 1)
		if !awaited && !q.unheard(n) && (q.hops == 0 || !n.TwoWay) {
			continue
		}
		q.leads = append(q.leads, n.ID)
		if i, listed := placeOf(members, n.ID); listed {
			e.places.Add(i)
		} else {
			e.leads = append(e.leads, n.ID)
		}
	}
	return report{id: q.id, entries: []entry{e}}
}

// revise replaces an entry that has already left.
func (q *session) revise() {
	if st := &q.stages[enrolling]; st.closed && q.own == nil {
		st.add(q.newEntry())
	}
}

// follow invites a lead over the reliable channel, and takes it back if its link is dead.
func (q *session) follow(lead proto.NodeID) {
	p := q.peer(lead)
	if p.inviting {
		return
	}
	p.inviting = true
	m := q.invite
	m.distance = max(min(m.distance, q.hops-1), 0) // the issuer has found the lead to be in scope
	q.s.links.Link.Send(lead, kindInvite, m.encode(), proto.Normal, func(ok bool) {
		if p.inviting = false; !ok {
			p.lost = true
			q.revise()
		}
	})
}

func (s *Service) receiveRead(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	if q := s.sessions[decodeID(r)]; q != nil && r.Err() == nil {
		q.peer(from).reads = true
		q.read()
	}
	return r.Err()
}

// read begins phase two here. Only nodes with children pass it on.
func (q *session) read() {
	if q.own != nil {
		return
	}
	q.stages[enrolling].close()
	own := q.readValues()
	q.own = &own
	q.s.stats.Answered++
	st := &q.stages[reading]
	st.add(own)
	wait := q.s.scatter()
	if q.level == 0 {
		wait = 0
	}
	q.s.env.After(wait, func() {
		if st.awaited() != nil {
			q.s.links.Link.Multicast(kindRead, q.id.encode())
		}
		st.open(2 * (q.s.step() + q.s.spread()))
	})
}

// readAgain tells the children that show no sign of phase two.
func (q *session) readAgain() {
	for _, p := range q.stages[reading].awaited() {
		if !p.reads {
			q.s.links.Link.Send(p.id, kindRead, q.id.encode(), proto.Normal, func(ok bool) {
				p.lost = p.lost || !ok
				q.stages[reading].advance()
			})
		}
	}
}

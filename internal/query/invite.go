package query

import (
	"slices"
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// What an invitation has room for beside the longest request.
const (
	maxLeafEntry = 128 // bytes
	maxSilent    = 32  // nodes
)

func (s *Service) receiveInvite(from proto.NodeID, body []byte) (err error) {
	r := proto.NewReader(body)
	m := decodeInvite(r)
	if r.Err() != nil {
		return r.Err()
	}
	q := s.sessions[m.id]
	if q == nil {
		if q, err = s.join(invite{id: m.id, parent: from, level: m.level + 1, distance: m.distance + 1, spec: m.spec}, false); q == nil {
			return err
		}
	}
	p, st := q.peer(from), &q.stages[enrolling]
	p.heard, p.level, p.leaf = true, m.level, m.entry != nil
	p.child = p.child || m.parent == s.env.ID
	if parent := q.find(q.parent); parent != nil && q.merit(p) > q.merit(parent) && !st.opened && !st.closed && m.level+1 < maxLevel {
		q.parent, q.level = from, m.level+1 // nobody knows our place yet
	}
	if q.hops > 0 && m.distance+1 < q.distance {
		// The first invitation came a long way round, so the scope reaches further.
		q.distance = m.distance + 1
		q.announceSoon()
	}
	if slices.Contains(m.silent, s.env.ID) && (from == q.parent || q.quiet) || q.quiet && q.missed() {
		q.announce.Within(s.scatter())
	}
	// Another's leaf costs us a bit, and its parent may not have heard it.
	if p.leaf && !p.reported[enrolling] && (p.child || m.entry.plain() && !st.closed) {
		p.reported[enrolling] = p.child
		st.add(q.reportOf(*m.entry))
	}
	st.advance()
	return nil
}

// merit ranks the choices of a parent. A new neighbour may not listen to us yet,
// and nobody waits for what a leaf gathers.
func (q *session) merit(p *peer) int {
	switch {
	case !q.s.links.Neighbors.Up(p.id):
		return 0
	case p.leaf:
		return 1
	}
	return 2
}

// announceSoon waits a little, or siblings that cannot hear each other would
// collide. The backbone goes first, so that few nodes have children: each that
// does costs two more frames.
func (q *session) announceSoon() {
	if q.level == 0 {
		q.announce.Within(0)
		return
	}
	wait := q.s.scatter()
	if q.hops == 0 && !q.s.links.Neighbors.Relaying() {
		wait += q.s.spread()
	}
	q.announce.Within(wait)
}

// sayInvite passes the invitation on. If it is news to no neighbour, this node is
// a leaf, and phase one is over here. Under a limit of hops there are no such
// savings: the scope needs the shortest ways, and every node's latest links.
func (q *session) sayInvite() {
	st := &q.stages[enrolling]
	if !st.opened && !st.closed && q.hops == 0 {
		q.sought = q.unreached()
		sure := q.s.links.Neighbors.Up(q.parent)
		if !q.yielded && q.level > 0 && (!sure || len(q.sought) > 0 && !q.s.links.Neighbors.Relaying()) {
			q.yielded = true // the backbone may yet bring a better parent, or reach those neighbours
			q.announce.After(q.s.spread() + q.s.scatter())
			return
		}
		if len(q.sought) == 0 && sure && !slices.ContainsFunc(q.peers, func(p *peer) bool { return p.child }) {
			if q.becomeLeaf(); q.quiet {
				return
			}
		}
	}
	q.quiet = false
	q.s.links.Link.Multicast(kindInvite, q.invite.encode())
	st.open(q.s.step() + 2*q.s.spread() + time.Duration(len(q.s.links.Neighbors.All()))*frameTime/2)
}

// becomeLeaf gives our entry to the parent by unicast: the radio repeats that after
// a collision, and a lost entry costs a recall. The invitation carries it too, but
// is left out if the neighbour tables can be trusted and nobody waits for it.
func (q *session) becomeLeaf() {
	e := q.newEntry()
	if e.size() > maxLeafEntry {
		return
	}
	q.entry, q.quiet = &e, !q.s.links.Neighbors.Changing() && !q.missed()
	st := &q.stages[enrolling]
	st.closed, st.pending = true, q.reportOf(e) // without the entries of others' children
	st.pending.final = true
	st.flush()
}

// missed reports whether a neighbour other than our parent may wait to hear us:
// it is out of range of all who invited us before it, and so takes us for unreached.
func (q *session) missed() bool {
	for i, p := range q.peers {
		n := q.s.links.Neighbors.Get(p.id)
		if n != nil && p.heard && !p.leaf && p.id != q.parent && !inRange(n, q.peers[:i]) {
			return true
		}
	}
	return false
}

// inRange reports whether a neighbour has a link to one of the peers that is no leaf.
func inRange(n *neighbors.Neighbor, peers []*peer) bool {
	return slices.ContainsFunc(peers, func(p *peer) bool { return !p.leaf && n.Linked(p.id) })
}

// atEdge reports whether the scope ends here.
func (q *session) atEdge() bool { return q.hops > 0 && q.distance >= q.hops }

func (q *session) heard(id proto.NodeID) bool {
	p := q.find(id)
	return p != nil && p.heard
}

// unreached returns the neighbours that are beyond all invitations heard so far.
// A node's parent is the first that it hears, so only these should become children.
func (q *session) unreached() (ids []proto.NodeID) {
	for _, n := range q.s.links.Neighbors.All() {
		if n.TwoWay && !n.Overdue() && !q.heard(n.ID) && !inRange(n, q.peers) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// unheard returns the neighbours that may still turn out to be children.
func (q *session) unheard() []proto.NodeID {
	ids := slices.Clone(q.sought)
	if q.hops > 0 && !q.atEdge() {
		for _, n := range q.s.links.Neighbors.All() {
			if n.TwoWay {
				ids = append(ids, n.ID)
			}
		}
	}
	return slices.DeleteFunc(ids, q.heard)
}

// inviteAgain repeats the invitation once, for neighbours that missed it or whose own we missed.
func (q *session) inviteAgain() bool {
	m := q.invite
	if m.silent = q.unheard(); q.hops > 0 {
		m.silent = q.unreached()
	}
	if q.repeated || q.atEdge() || len(m.silent) == 0 {
		return false
	}
	q.repeated, m.silent = true, m.silent[:min(len(m.silent), maxSilent)]
	q.s.links.Link.Multicast(kindInvite, m.encode())
	return true
}

// newEntry makes the next edition of this node's entry. Its leads let the issuer
// tell when phase one is complete.
func (q *session) newEntry() entry {
	q.edition++
	e := entry{who: q.self, edition: q.edition}
	if q.self.node != 0 {
		e.name = q.s.env.Name
	}
	q.leads = nil
	for _, n := range q.s.links.Neighbors.All() {
		i, listed := placeOf(q.listed, n.ID)
		if !q.isLead(n, listed) {
			continue
		}
		q.leads = append(q.leads, n.ID)
		if listed {
			e.places.Add(i)
		} else {
			e.leads = append(e.leads, n.ID)
		}
	}
	return e
}

// isLead picks the leads. Under a limit of hops they are all the neighbours, from
// which the issuer works out the scope. Over the whole mesh the list of members
// backs them up, so they name only the doubtful.
func (q *session) isLead(n *neighbors.Neighbor, listed bool) bool {
	revised := q.edition > 1
	// A later edition may stand in for a report that was lost with the children's entries.
	if p := q.find(n.ID); p != nil && p.child && !p.lost && (!p.reported[enrolling] || revised) {
		return true
	}
	return n.TwoWay && (q.hops > 0 || !q.heard(n.ID) && (revised || !listed || slices.Contains(q.sought, n.ID)))
}

func (q *session) reportOf(e entry) report {
	m := report{id: q.id}
	if e.plain() {
		m.plain.Add(e.place)
	} else {
		m.entries = []entry{e}
	}
	return m
}

// revise replaces an entry that has already left.
func (q *session) revise() {
	if st := &q.stages[enrolling]; st.closed && q.own == nil {
		st.add(q.reportOf(q.newEntry()))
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

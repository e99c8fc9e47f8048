package query

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

// maxTurn is the most time that each recalled node gets to answer in.
const maxTurn = 8 * time.Millisecond

// maxRecalled bounds the answers that converge on the issuer at once.
const maxRecalled = 64

// maxTests bounds the tests of links that one recall sets off, as each node reckons them.
const maxTests = 128

// sendRecall floods the names of nodes that the issuer lacks, as many as fit. If
// there are more, the next recall starts elsewhere in the list.
func (a *ask) sendRecall(nodes []proto.NodeID) {
	m := recall{id: a.id, phase: a.phase, again: a.recalls > 1}
	opt := flood.Options{}
	// All nodes relay a limited flood, so it is the cheaper only for a small scope.
	if a.hops > 0 && 3*len(a.roll) < len(a.known) {
		opt.Hops = a.hops + 1 // those who enrolled may have moved
	}
	if a.phase == enrolling {
		m.spec = a.invite.spec
	}
	room := min((flood.MaxBody-len(m.encode())-1)/4, len(nodes), maxRecalled)
	start := a.s.env.Rand.IntN(len(nodes) - room + 1)
	m.nodes = nodes[start : start+room]
	a.s.stats.Recalls++
	a.s.links.Flood.Send(kindRecall, m.encode(), opt)
	a.recalled(m)
}

func (s *Service) receiveRecall(f flood.Message) (relay bool, err error) {
	r := proto.NewReader(f.Body)
	m := decodeRecall(r)
	if r.Err() != nil {
		return false, r.Err()
	}
	if q := s.sessions[m.id]; q != nil {
		q.recalled(m)
	} else if len(m.spec) > 0 {
		// With no parent, it reports along the route that this flood has laid.
		_, err = s.join(invite{id: m.id, level: f.Hops, distance: f.Hops, spec: m.spec}, slices.Contains(m.nodes, s.env.ID))
	}
	return true, err
}

// recalled repeats what the issuer lacks of us. If asking has not brought the
// others, it tests our links to them.
func (q *session) recalled(m recall) {
	if m.phase == reading {
		q.read()
	} else if !q.stages[enrolling].closed || q.own != nil {
		return
	}
	if slices.Contains(m.nodes, q.s.env.ID) {
		q.s.env.After(q.s.env.Between(0, time.Duration(len(m.nodes))*min(q.s.step(), maxTurn)), func() {
			if m.phase == reading {
				q.s.sendStraight(*q.own)
			} else {
				q.s.sendStraight(q.reportOf(q.newEntry()))
			}
		})
	}
	// If many are missing the air is crowded, and every neighbour of each testing its link would jam it.
	if m.phase == reading || len(m.nodes)*len(q.leads) > maxTests {
		return
	}
	// A first entry leaves out the neighbours that others should have reached.
	stale := q.edition == 1 && q.hops == 0 && slices.ContainsFunc(m.nodes, func(id proto.NodeID) bool {
		n := q.s.links.Neighbors.Get(id)
		return n != nil && n.Good() && !slices.Contains(q.leads, id) && !q.heard(id)
	})
	for _, lead := range q.leads {
		switch {
		case !slices.Contains(m.nodes, lead):
		case !q.s.links.Neighbors.Up(lead):
			q.peer(lead).lost, stale = true, true
		case m.again:
			q.follow(lead)
		}
	}
	if stale {
		q.revise()
	}
}

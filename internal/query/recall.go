package query

import (
	"slices"

	"manetd/internal/flood"
	"manetd/internal/proto"
)

// sendRecall floods the names of nodes that the issuer lacks, as many as fit. If
// there are more, the next recall starts elsewhere in the list.
func (a *ask) sendRecall(nodes []proto.NodeID) {
	m := recall{id: a.id, phase: a.phase}
	opt := flood.Options{}
	// All nodes relay a limited flood, so it is the cheaper only for a small scope.
	if a.hops > 0 && 3*len(a.roll) < len(a.known) {
		opt.Hops = a.hops + 1 // those who enrolled may have moved
	}
	if a.hops == 0 && a.phase == enrolling {
		m.spec = a.invite.spec
	}
	room := min((flood.MaxBody-len(m.encode())-1)/4, len(nodes))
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
		_, err = s.join(invite{id: m.id, level: f.Hops, distance: f.Hops, spec: m.spec})
	}
	return true, err
}

// recalled repeats what the issuer lacks of us, and follows our leads to others.
func (q *session) recalled(m recall) {
	wanted := slices.Contains(m.nodes, q.s.env.ID)
	if m.phase == reading {
		if q.read(); wanted {
			q.s.sendStraight(*q.own)
		}
		return
	}
	if !q.stages[enrolling].closed || q.own != nil {
		return
	}
	stale := false
	for _, lead := range q.leads {
		if !slices.Contains(m.nodes, lead) {
			continue
		}
		if q.s.links.Neighbors.Up(lead) {
			q.follow(lead)
		} else {
			q.peer(lead).lost, stale = true, true
		}
	}
	if wanted {
		q.s.sendStraight(q.newEntry())
	} else if stale {
		q.revise()
	}
}

package backbone

import (
	"slices"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// attach keeps this node under the best parent that cannot be its own
// descendant, or makes it inactive.
func (s *mcds) attach() {
	now := s.env.Now()
	if now < s.quietTill {
		s.review.At(s.quietTill)
		return
	}
	if now.Sub(s.lowestAt) > riseFor {
		s.lowest, s.lowestAt = s.own.layer, now
	}
	var best *neighbors.Neighbor
	var bestScore [5]int
	choices := 0 // dominators that are not spare
	for _, n := range s.neighbors.All() {
		p, known := s.heard[n.ID]
		if !known || !s.mayAdopt(n, p) {
			continue
		}
		if p.role == Dominator && !p.spare && n.Quality >= 0.5 {
			choices++
		}
		if score := s.score(n, p); best == nil || slices.Compare(score[:], bestScore[:]) > 0 {
			best, bestScore = n, score
		}
	}
	if best == nil {
		if s.own.role == Dominator {
			s.quietTill = now.Add(2 * s.round())
			s.review.At(s.quietTill)
		}
		s.parent, s.own, s.wantedAt = 0, place{root: s.own.root}, 0
		return
	}
	s.parent, s.own.parent, s.own.layer = best.ID, short(best.ID), s.heard[best.ID].layer+1
	s.own.free = choices > 1 || choices == 1 && s.heard[best.ID].spare
	if s.own.role == Inactive {
		s.own.role = Dominatee
	}
	if s.own.role == Dominatee || s.own.layer < s.lowest {
		s.lowest, s.lowestAt = s.own.layer, now
	}
}

func (s *mcds) mayAdopt(n *neighbors.Neighbor, p place) bool {
	switch {
	case !s.placed(p) || p.layer >= maxLayer || s.surelyChild(n, p):
		return false
	case s.own.role == Inactive:
		return p.role == Dominator
	case n.ID == s.parent:
		return p.layer < s.lowest+maxRise || s.own.role == Dominatee
	case s.own.role == Dominatee:
		return p.role == Dominator || p.layer <= s.own.layer
	}
	return p.layer <= s.lowest
}

// surelyChild is false where another of the neighbour's links has our short id.
func (s *mcds) surelyChild(n *neighbors.Neighbor, p place) bool {
	namesake := func(id proto.NodeID) bool { return id != s.env.ID && short(id) == p.parent }
	return p.parent == short(s.env.ID) && p.layer > 0 && !slices.ContainsFunc(n.Links, namesake)
}

// score ranks parents. A dominator keeps its path to the root short. A leaf
// joins the dominator with the most children, so that the others are freed.
func (s *mcds) score(n *neighbors.Neighbor, p place) (score [5]int) {
	if n.Good() || n.ID == s.parent && n.Quality >= 0.3 && !n.Overdue() {
		score[0] = 1
	}
	if p.role == Dominator || n.ID == s.parent {
		score[1] = 1
	}
	switch {
	case !p.spare:
		score[2] = 2
	case n.ID == s.parent:
		score[2] = 1
	}
	depth, size := -p.layer, 2*p.weight
	if p.role == Dominatee {
		size = len(n.Links)
	}
	if n.ID == s.parent {
		size++
		depth++ // one layer is not worth a move
	} else {
		size += 2 // as it would be with us
	}
	if score[3], score[4] = depth, size; s.own.role != Dominator && score[1] == 1 {
		score[3], score[4] = size, depth
	}
	return score
}

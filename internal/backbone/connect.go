package backbone

import (
	"slices"

	"manetd/internal/proto"
)

// connect works out whom we ask to be a connector, and whether we are one. Of two
// dominators, the one with the smaller id asks; where they are three hops apart,
// its connector asks the second. So neither connector is ever left without the other.
func (s *rcds) connect(around []candidate) {
	s.own.far, s.own.asks = nil, nil
	if s.own.role == Dominator {
		s.reachOthers(around)
		return
	}
	for _, c := range around {
		for _, id := range c.near {
			if id != s.env.ID && !slices.Contains(s.own.near, id) && !slices.Contains(s.own.far, id) && len(s.own.far) < maxListed {
				s.own.far = append(s.own.far, id)
			}
		}
		for _, a := range c.asks {
			if a.connector != s.env.ID {
				continue
			}
			if s.own.role = Connector; a.onward != 0 {
				s.choose(around, 0, func(c candidate) bool { return slices.Contains(c.near, a.onward) })
			}
		}
	}
	slices.Sort(s.own.far)
}

func (s *rcds) reachOthers(around []candidate) {
	var others []proto.NodeID
	for _, c := range around {
		others = append(append(others, c.near...), c.far...)
	}
	slices.Sort(others)
	for _, id := range slices.Compact(others) {
		if id > s.env.ID && !s.choose(around, 0, func(c candidate) bool { return slices.Contains(c.near, id) }) {
			s.choose(around, id, func(c candidate) bool { return slices.Contains(c.far, id) })
		}
	}
}

// choose asks the fitting neighbour whose random delay, in the paper, would end
// first. One that is a connector already has a lead, which keeps them few.
func (s *rcds) choose(around []candidate, onward proto.NodeID, fits func(candidate) bool) (found bool) {
	best, bestScore := ask{onward: onward}, -1
	for _, c := range around {
		if c.role == Dominator || !fits(c) {
			continue
		}
		score := c.energy + c.chance
		if c.role == Connector {
			score += connectorLead
		}
		if slices.ContainsFunc(s.own.asks, func(a ask) bool { return a.connector == c.ID }) {
			score += connectorLead
		}
		if c.Good() {
			score += 2 * mainsEnergy
		}
		if score > bestScore {
			best.connector, bestScore = c.ID, score
		}
	}
	if bestScore >= 0 && !slices.Contains(s.own.asks, best) && len(s.own.asks) < maxListed {
		s.own.asks = append(s.own.asks, best)
	}
	return bestScore >= 0
}

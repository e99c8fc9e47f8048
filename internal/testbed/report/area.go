package report

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

func fallbackFigures(h *history.History, s *Section) {
	if h.Fallbacks != nil {
		s.count("fallbacks", *h.Fallbacks)
	}
}

// areaFigures speaks of the nodes that were connected to the sender, and inside or blind, when it published.
func areaFigures(h *history.History, s *Section) {
	if h.Area == nil {
		return
	}
	var inside, blind []time.Duration
	var admitted, due, others, gaps int
	for _, m := range h.Area.Messages {
		if m.Admitted != history.Never {
			admitted, due = admitted+1, due+len(m.Inside)
		}
	}
	counted := map[[2]int]bool{} // a node that restarts gets a standing message again
	for _, d := range h.Area.Deliveries {
		if d.Message < 0 {
			gaps++
			continue
		}
		node := h.Area.Streams[d.Stream].Node
		again := counted[[2]int{node, d.Message}]
		counted[[2]int{node, d.Message}] = true
		switch m := h.Area.Messages[d.Message]; {
		case again || !slices.Contains(m.Inside, node):
			others++
		case d.Unknown:
			blind = append(blind, d.At-m.Made)
		default:
			inside = append(inside, d.At-m.Made)
		}
	}
	s.count("messages", admitted)
	s.count("failed", len(h.Area.Messages)-admitted)
	s.count("gaps_told", gaps)
	s.ratio("share_reached", float64(len(inside)+len(blind)), float64(due))
	s.count("other_deliveries", others)
	s.spread("inside_ms", inside, time.Millisecond)
	s.spread("position_unknown_ms", blind, time.Millisecond)
}

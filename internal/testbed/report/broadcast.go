package report

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// broadcastFigures speaks of the other nodes that were connected to the sender when it published.
func broadcastFigures(h *history.History, s *Section) {
	if h.Broadcast == nil {
		return
	}
	messages := h.Broadcast.Messages
	reached, slowest := make([]int, len(messages)), make([]time.Duration, len(messages))
	gaps := 0
	for _, sub := range h.Broadcast.Subscriptions {
		for _, d := range sub.Deliveries {
			if d.Message == history.Gap {
				gaps++
			}
			if d.Message < 0 {
				continue
			}
			m := messages[d.Message]
			if _, inReach := slices.BinarySearch(m.Reach, sub.Node); inReach && sub.Node != m.Node {
				reached[d.Message]++
				slowest[d.Message] = max(slowest[d.Message], d.At-m.Made)
			}
		}
	}
	var lastNode []time.Duration
	var admitted, got, due int
	for i, m := range messages {
		if m.Admitted == history.Never {
			continue
		}
		admitted++
		got, due = got+reached[i], due+max(len(m.Reach)-1, 0)
		if reached[i] > 0 {
			lastNode = append(lastNode, slowest[i])
		}
	}
	s.count("messages", admitted)
	s.count("failed", len(messages)-admitted)
	s.count("gaps_told", gaps)
	s.ratio("share_reached", float64(got), float64(due))
	s.spread("last_node_ms", lastNode, time.Millisecond)
}

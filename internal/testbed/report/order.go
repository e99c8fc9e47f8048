package report

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// orderFigures counts as broadcastFigures does, from the call to the last node.
func orderFigures(h *history.History, s *Section) {
	if h.Order == nil {
		return
	}
	slowest, epochs := make([]time.Duration, len(h.Order.Messages)), map[uint64]bool{}
	var numbered, got, due, gaps, circulations int
	for _, sub := range h.Order.Subscriptions {
		for _, line := range sub.Lines {
			if line.Message == history.Gap {
				gaps++
			}
			if line.Message < 0 {
				continue
			}
			epochs[line.Epoch] = true
			if m := h.Order.Messages[line.Message]; m.Place.Number > 0 && sub.Node != m.Node && slices.Contains(m.Reach, sub.Node) {
				got++
				slowest[line.Message] = max(slowest[line.Message], line.At-m.Made)
			}
		}
	}
	for _, m := range h.Order.Messages {
		if m.Place.Number > 0 {
			numbered, due = numbered+1, due+max(len(m.Reach)-1, 0)
		}
	}
	for _, m := range h.Order.Moves {
		if m.Waiting > 1 {
			circulations++
		}
	}
	s.count("messages", numbered)
	s.count("failed", len(h.Order.Messages)-numbered)
	s.count("epochs", len(epochs))
	s.count("gaps_told", gaps)
	s.ratio("share_reached", float64(got), float64(due))
	s.spread("last_node_ms", slices.DeleteFunc(slowest, func(d time.Duration) bool { return d == 0 }), time.Millisecond)
	if len(h.Order.Moves) > 0 {
		s.count("token_fetches", len(h.Order.Moves)-circulations)
		s.count("token_lr_steps", circulations)
	}
}

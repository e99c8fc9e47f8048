package report

import "manetd/internal/testbed/history"

func batteryFigures(h *history.History, s *Section) {
	if h.Power == nil {
		return
	}
	if s.count("empty", len(h.Power.Empty)); len(h.Power.Empty) > 0 {
		s.add("first_empty_s", (h.Power.Empty[0] - h.Start).Seconds())
	}
	lowest, sum, batteries := 100.0, 0.0, 0.0
	for node, percent := range h.Power.Percent {
		if !h.Power.Mains[node] {
			lowest, sum, batteries = min(lowest, percent), sum+percent, batteries+1
		}
	}
	s.add("lowest_percent", lowest)
	s.ratio("mean_percent", sum, batteries)
}

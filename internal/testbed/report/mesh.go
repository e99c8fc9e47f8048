package report

import "manetd/internal/testbed/history"

func meshFigures(h *history.History, s *Section) {
	if h.Ready != history.Never {
		s.add("ready_s", h.Ready.Seconds())
	}
	s.add("load_s", (h.Stop - h.Start).Seconds())
	s.add("run_s", h.End.Seconds())
	s.count("faults", len(h.Faults))

	var ends, backbone int
	for node, view := range h.Final.Views {
		ends += len(h.Final.Truth.AllLinks[node])
		if view != nil && view.Backbone {
			backbone++
		}
	}
	s.count("final_parts", len(h.Final.Truth.LooseParts()))
	s.count("final_links", ends/2)
	s.count("final_backbone", backbone)
}

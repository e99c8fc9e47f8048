package report

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

func lockFigures(h *history.History, s *Section) {
	if h.Locks == nil {
		return
	}
	var waits []time.Duration
	var grants, prompt, inTime, dropped, lost, errors int
	served := make([]int, len(h.Nodes))
	for _, r := range h.Locks.Requests {
		errors += r.Errors
		if r.Dropped {
			dropped++
			continue
		}
		// A request that is still open counts with its wait so far.
		wait := min(r.Granted, h.End) - r.Made
		waits = append(waits, wait)
		if r.Granted == history.Never {
			continue
		}
		grants++
		if wait <= 2*time.Second {
			prompt++
		}
		if r.Granted < h.Stop {
			inTime++
			served[r.Node]++
		}
		if r.Lost {
			lost++
		}
	}
	s.count("requests", len(h.Locks.Requests))
	s.count("grants", grants)
	s.count("never_granted", len(waits)-grants)
	s.count("dropped", dropped)
	s.count("errors", errors)
	s.count("lost_while_held", lost)
	s.ratio("grants_per_s", float64(inTime), (h.Stop - h.Start).Seconds())
	s.spread("wait_ms", waits, time.Millisecond)
	s.ratio("share_within_2s", float64(prompt), float64(len(waits)))
	s.ratio("least_served_share", float64(slices.Min(served)*len(served)), float64(inTime))
}

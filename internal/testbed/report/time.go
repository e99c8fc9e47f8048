package report

import (
	"fmt"
	"time"

	"manetd/internal/testbed/history"
)

// timeFigures speaks of the nodes that could reach the root that most of their part named.
func timeFigures(h *history.History, s *Section) {
	if h.Time == nil {
		return
	}
	var misses, bounds, likely []time.Duration
	var byHops [][]time.Duration
	due := 0
	for _, sweep := range h.Time.Sweeps {
		for node, hops := range sweep.Hops {
			if hops <= 0 {
				continue
			}
			due++
			r := sweep.Readings[node]
			if miss, known := sweep.Error(node); known && r.Synchronized && r.Root == sweep.Root[node] {
				misses, bounds, likely = append(misses, miss), append(bounds, r.Bound), append(likely, r.Likely)
				for len(byHops) <= hops {
					byHops = append(byHops, nil)
				}
				byHops[hops] = append(byHops[hops], miss)
			}
		}
	}
	s.count("samples", len(misses))
	s.ratio("share_synchronized", float64(len(misses)), float64(due))
	s.spread("error_us", misses, time.Microsecond)
	s.spread("bound_us", bounds, time.Microsecond)
	s.median("likely_error_us", likely, time.Microsecond)
	for hops, misses := range byHops {
		s.median(fmt.Sprintf("error_at_%d_hops_us", hops), misses, time.Microsecond)
	}
}

// median is spread without the tail.
func (s *Section) median(key string, samples []time.Duration, unit time.Duration) {
	var all Section
	if all.spread(key, samples, unit); len(all.Figures) > 0 {
		s.Figures = append(s.Figures, all.Figures[0])
	}
}

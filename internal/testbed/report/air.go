package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"manetd/internal/testbed/history"
)

func airFigures(h *history.History, s *Section) {
	s.add("frames", float64(h.Air.Frames))
	s.add("bytes", float64(h.Air.Bytes))
	s.ratio("bytes_per_node_and_s", float64(h.Air.Bytes), float64(len(h.Nodes))*(h.End-h.Start).Seconds())
}

func bytesByService(h *history.History, s *Section) {
	totals := map[string]int64{}
	rest := h.Air.Bytes
	for name, t := range h.Air.Messages {
		service, _, _ := strings.Cut(name, ".")
		totals[service] += t.Bytes
		rest -= t.Bytes
	}
	if len(totals) > 0 && rest > 0 {
		totals["radio_retries"] = rest
	}
	s.largestFirst(totals)
}

func bytesByMessage(h *history.History, s *Section) {
	s.byMessage(h, func(t history.Traffic) int64 { return t.Bytes })
}

func countByMessage(h *history.History, s *Section) {
	s.byMessage(h, func(t history.Traffic) int64 { return t.Count })
}

func (s *Section) byMessage(h *history.History, pick func(history.Traffic) int64) {
	totals := map[string]int64{}
	for name, t := range h.Air.Messages {
		totals[name] = pick(t)
	}
	s.largestFirst(totals)
}

func (s *Section) largestFirst(totals map[string]int64) {
	for _, name := range slices.SortedFunc(maps.Keys(totals), func(a, b string) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b))
	}) {
		s.add(name, float64(totals[name]))
	}
}

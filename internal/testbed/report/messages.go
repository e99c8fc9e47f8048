package report

import (
	"strings"

	"manetd/internal/testbed/history"
)

// messageFigures parts what a lock's algorithm sends to decide who goes next from
// what keeps grants safe, which the papers do not have. Each hop counts.
func messageFigures(h *history.History, s *Section) {
	if h.Locks == nil || len(h.Air.Messages) == 0 {
		return
	}
	var algorithm, lease, other, grants float64
	for name, t := range h.Air.Messages {
		switch name {
		case "lock.algorithm", "lock.hand-off", "lock.fetch":
			algorithm += float64(t.Count)
		case "lock.hand-off-ack", "lock.offer", "lock.census", "lock.report", "lock.report-ack":
			lease += float64(t.Count)
		default:
			if strings.HasPrefix(name, "lease.") {
				lease += float64(t.Count)
			} else {
				other += float64(t.Count)
			}
		}
	}
	for _, r := range h.Locks.Requests {
		if !r.Dropped && r.Granted != history.Never {
			grants++
		}
	}
	s.add("algorithm", algorithm)
	s.add("lease", lease)
	s.add("other", other)
	s.ratio("algorithm_per_grant", algorithm, grants)
	s.ratio("lease_per_grant", lease, grants)
}

package trial

import (
	"slices"

	"manetd/bench/result"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
)

// addReport copies the lab's figures, and shares all the load's bytes among its operations.
func addReport(f result.Figures, r *report.Report) {
	for _, section := range r.Sections {
		if section.Name == "mesh" || section.Name == "air" { // whose times begin and end at different points for each system
			continue
		}
		for _, figure := range section.Figures {
			f[section.Name+"."+figure.Key] = figure.Value
		}
	}
	delete(f, "query.bytes_per_query") // which only the simulator can see
	f.Ratio("load.bytes_per_grant", f["load.bytes"], f["locks.grants"])
	f.Ratio("load.bytes_per_message", f["load.bytes"], f["broadcast.messages"])
	f.Ratio("load.bytes_per_query", f["load.bytes"], f["query.queries"])
}

// addQuorum finds the share of lock requests whose node could reach most voters, by replaying the movement.
func addQuorum(f result.Figures, h *history.History, w *scenario.World) {
	if h.Locks == nil {
		return
	}
	medium, voters, possible := w.NewMedium(radio.Host{}), w.Select(w.Voters), 0.0
	for _, r := range h.Locks.Requests {
		links := medium.Graph(r.Made)
		inReach := history.Within(r.Node, 0, func(from int) []int { return links[from] })
		if inReach = slices.DeleteFunc(inReach, func(node int) bool { return !slices.Contains(voters, node) }); 2*len(inReach) > len(voters) {
			possible++
		}
	}
	f.Ratio("locks.share_with_quorum", possible, float64(len(h.Locks.Requests)))
	if prompt, ok := f["locks.share_within_2s"]; ok {
		f["locks.share_late_despite_quorum"] = max(f["locks.share_with_quorum"]-prompt, 0)
	}
}

func addViolations(r *result.Result, violations []check.Violation) {
	const mostKept = 5
	r.Figures["violations"] = float64(len(violations))
	for _, v := range violations[:min(len(violations), mostKept)] {
		r.Violations = append(r.Violations, v.String())
	}
}

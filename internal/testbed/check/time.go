package check

import (
	"time"

	"manetd/internal/testbed/history"
)

// TimeSettling is how long a calm mesh may take to agree on one time root.
const TimeSettling = 45 * time.Second

func sweeps(h *history.History) []history.Sweep {
	if h.Time == nil {
		return nil
	}
	return h.Time.Sweeps
}

// timeBound checks each reading against its root's, even across a partition.
func timeBound(h *history.History, fail failFunc) {
	for _, s := range sweeps(h) {
		for node, r := range s.Readings {
			if miss, known := s.Error(node); known && miss > r.Bound {
				fail(r.At, "%s was %v from its root %s, but claimed %v at most", h.Nodes[node], miss, h.Nodes[r.Root], r.Bound)
			}
		}
	}
}

// timeSteady checks that within an epoch, mesh time neither runs backwards nor
// jumps by more than the node had owned up to.
func timeSteady(h *history.History, fail failFunc) {
	const slowest = 1000 // a clock is off by at most one part in this
	last := make([]*history.TimeReading, len(h.Nodes))
	for _, s := range sweeps(h) {
		for node, r := range s.Readings {
			before := last[node]
			if last[node] = r; r == nil || before == nil || r.Epoch == 0 || r.Epoch != before.Epoch {
				continue
			}
			passed, shown := r.At-before.At, time.Duration(r.Mesh-before.Mesh)
			if shown < 0 || (shown-passed).Abs() > before.Bound+r.Bound+passed/slowest {
				fail(r.At, "mesh time on %s moved by %v in %v, with no new epoch", h.Nodes[node], shown, passed)
			}
		}
	}
}

// timeAgreed checks that after a calm, nodes that can reach each other have one root and epoch.
func timeAgreed(h *history.History, fail failFunc) {
	all := sweeps(h)
	if len(all) == 0 {
		return
	}
	s := all[len(all)-1]
	for _, part := range h.Final.Truth.Parts() {
		for _, node := range part {
			r, first := s.Readings[node], s.Readings[part[0]]
			if len(part) == 1 || r == nil || first == nil || r.At < h.Calm.Parts+TimeSettling {
				continue
			}
			if !r.Synchronized {
				fail(r.At, "%s is not synchronized", h.Nodes[node])
			} else if r.Root != first.Root || r.Epoch != first.Epoch {
				fail(r.At, "%s and %s can reach each other, but differ in their time root or epoch", h.Nodes[node], h.Nodes[part[0]])
			}
		}
	}
}

package workload

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
)

// reliableLoss is the most that a link may lose for checkers to expect the mesh to use it.
const reliableLoss = 0.3

// TruthOf reads the state of the world from its medium, for Driver.Truth. It keeps running.
func TruthOf(medium *radio.Medium, now time.Duration, running []bool) history.Truth {
	all := history.Graph(medium.Graph(now))
	t := history.Truth{Links: slices.Clone(all), AllLinks: all, Running: running}
	for node, links := range all {
		poor := func(to int) bool { return max(medium.Loss(now, node, to), medium.Loss(now, to, node)) > reliableLoss }
		if slices.ContainsFunc(links, poor) {
			t.Links[node] = slices.DeleteFunc(slices.Clone(links), poor)
		}
		if p, ok := medium.Position(now, node); ok {
			t.Positions = append(t.Positions, [2]float64{p.X, p.Y})
		}
	}
	return t
}

package scenario

import (
	"slices"
	"time"

	"manetd/internal/testbed/radio"
)

// chooseVoters picks voters that can found a cluster and keep a quorum. In a
// model that starts connected they are the first nodes. Otherwise they come
// from the largest component at the start, since founding needs them all: those
// that spend most of the run in large components, and of those the best linked.
func (w *World) chooseVoters() []string {
	const samples = 40
	medium := w.NewMedium(radio.Host{})
	start := medium.Graph(0)
	components := start.Components()
	candidates := components[0]

	count := 5
	if len(candidates) < 3 {
		count = 1
	} else if len(candidates) < 10 {
		count = 3
	}
	if given := w.Scenario.Nodes.VoterCount; given != nil {
		count = *given
	}

	if w.Movement.given() || len(components) > 1 {
		company := make([]int, len(start))
		for i := range samples {
			for _, component := range medium.Graph(w.LoadStart + (w.End-w.LoadStart)/samples*time.Duration(i)).Components() {
				for _, n := range component {
					company[n] += len(component)
				}
			}
		}
		score := func(n int) int { return company[n]*len(start) + len(start[n]) }
		slices.SortStableFunc(candidates, func(a, b int) int { return score(b) - score(a) })
	}

	chosen := slices.Concat(components...)[:count]
	slices.Sort(chosen)
	var names []string
	for _, n := range chosen {
		names = append(names, w.Plan.Names[n])
	}
	return names
}

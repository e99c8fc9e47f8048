package sim_test

import (
	"fmt"
	"testing"
	"time"

	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// BenchmarkMoving plays the default workload on nodes that move at 10 m/s, at the default density.
func BenchmarkMoving(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			s := scenario.Default()
			s.Nodes.Count, s.Movement.Model, s.Movement.Connected = nodes, "rwp", false
			s.Duration, s.Grace = 30*time.Second, 0
			var simulated time.Duration
			for b.Loop() {
				simulated += play(b, s, sim.Options{}).End
			}
			b.ReportMetric(simulated.Seconds()/b.Elapsed().Seconds(), "simulated-s/s")
		})
	}
}

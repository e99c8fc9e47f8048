package sim_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

// BenchmarkMoving plays the default workload on nodes that move at 10 m/s, at the
// default density. It gives the speed with and without the seconds in which all boot.
func BenchmarkMoving(b *testing.B) {
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			s := scenario.Default()
			s.Nodes.Count, s.Movement.Model, s.Movement.Connected = nodes, "rwp", false
			s.Duration, s.Grace = 30*time.Second, 0
			var mesh *sim.Sim
			var simulated, settled, settling time.Duration
			for b.Loop() {
				began := time.Now()
				mesh = start(b, s, sim.Options{})
				h := mesh.Play(func(*workload.Run) { mesh.After(s.Settle, func() { settling += time.Since(began) }) })
				simulated, settled = simulated+h.End, settled+h.End-s.Settle
			}
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1000/float64(len(mesh.Hosts)), "kB/node")
			b.ReportMetric(simulated.Seconds()/b.Elapsed().Seconds(), "simulated-s/s")
			b.ReportMetric(settled.Seconds()/(b.Elapsed()-settling).Seconds(), "settled-s/s")
		})
	}
}

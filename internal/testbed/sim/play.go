package sim

import (
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

// Play runs the world's faults and workloads to their end, on a Sim that has not
// run yet. It calls begin, if not nil, before the first event: to add faults,
// samples or a show of progress.
func (s *Sim) Play(begin func(*workload.Run)) *history.History {
	over := false
	run := workload.Start(s, s.World, func() { over = true })
	if begin != nil {
		begin(run)
	}
	for !over && s.Step(never-1) {
	}
	return run.History
}

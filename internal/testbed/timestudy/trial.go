package timestudy

import (
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

// Outcome sums up trials.
type Outcome struct {
	Runs    int `json:"runs"`
	Samples int `json:"samples"` // readings that were compared with their root's
	// Closest is the largest share of its bound that an error used.
	Closest        float64 `json:"closest"`
	Contradictions uint64  `json:"contradictions"` // seen by nodes, though no clock broke the assumptions
}

// Trial runs one seed of a small mesh with drift, wander, jitter and asymmetric
// delay. It boots in two halves that merge, splits and merges again, loses its
// root and suffers random faults. The error names the first broken promise.
func (o *Outcome) Trial(seed uint64) error {
	w, err := drawTrial(seed).Build()
	if err != nil {
		return err
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		return err
	}
	h := mesh.Play(func(run *workload.Run) {
		mesh.After(time.Duration(fmath.Uniform(w.Stream("time root"), 30e9, 100e9)), func() { loseRoot(mesh, run) })
	})
	o.add(h, mesh)
	return report.New("simulator", seed, h).Err()
}

func drawTrial(seed uint64) *scenario.Scenario {
	s := scenario.New()
	s.Seed = seed
	dice := s.Stream("time")
	upTo := func(d time.Duration) time.Duration { return time.Duration(dice.Int64N(int64(d))) }
	s.Settle, s.Duration, s.Grace = time.Second, 200*time.Second, time.Second
	s.Nodes.Count, s.Nodes.VoterCount = 3+dice.IntN(14), new(int)
	s.Movement.Model = []string{"static", "rwp", "chain", "grid"}[dice.IntN(4)]
	s.Radio.Loss, s.Radio.Background = fmath.Uniform(dice, 0, 0.15), float64(5*dice.IntN(2))
	s.Radio.BitRate = []float64{1e6, 6e6, 54e6}[dice.IntN(3)]
	s.Clocks = scenario.Clocks{DriftPPM: []float64{20, 100, 480}[dice.IntN(3)], Offset: time.Hour}
	s.Time = &scenario.Time{
		Period: 250 * time.Millisecond, WanderPPM: fmath.Uniform(dice, 0, 0.06), TxStamps: dice.IntN(2) == 0,
		Stagger: upTo(20 * time.Microsecond), Jitter: upTo(100 * time.Microsecond), Tail: upTo(20 * time.Millisecond), Asymmetry: upTo(2 * time.Millisecond),
	}
	s.Fault = []scenario.Fault{
		{Kind: "partition", For: 15*time.Second + upTo(15*time.Second)},
		{Kind: "partition", At: 50*time.Second + upTo(30*time.Second), For: time.Second + upTo(50*time.Second)},
	}
	s.Faults.Rate, s.Faults.Until = 0.05, 130*time.Second
	s.Faults.Kinds = []string{"partition", "one_way", "flap", "crash", "freeze", "duplicate", "reorder", "loss"}
	return s
}

func loseRoot(mesh *sim.Sim, run *workload.Run) {
	for _, h := range mesh.Hosts {
		if h.Running() && h.Node.Clock.Read(h.Now()).Root == h.Name {
			run.Disturb("crash the time root " + h.Name)
			h.Crash()
			return
		}
	}
}

func (o *Outcome) add(h *history.History, mesh *sim.Sim) {
	o.Runs++
	for _, sweep := range h.Time.Sweeps {
		for node, r := range sweep.Readings {
			if miss, known := sweep.Error(node); known && r.Root != node {
				o.Samples++
				o.Closest = max(o.Closest, float64(miss)/float64(r.Bound))
			}
		}
	}
	for _, host := range mesh.Hosts {
		if host.Node != nil {
			o.Contradictions += host.Node.Clock.Stats().Contradictions
		}
	}
}

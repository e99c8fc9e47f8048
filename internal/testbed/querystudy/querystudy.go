// Package querystudy runs the simulated experiments behind docs/queries.md.
package querystudy

import (
	"fmt"
	"time"

	"manetd/internal/node"
	"manetd/internal/query"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// Setting gives the scenario for each seed.
type Setting func(seed uint64) []string

// Trials draws small meshes with movement, loss, faults and changing values.
func Trials(seed uint64) []string {
	random := (&scenario.Scenario{Seed: seed}).Stream("query trials")
	pick := func(key string, values ...string) string { return key + "=" + values[random.IntN(len(values))] }
	at := 2 + random.IntN(8)
	return []string{
		pick("nodes.count", "8", "15", "25"), pick("movement.width", "600", "800"),
		"movement.model=rwp", pick("movement.speed", "5", "10", "20", "30"),
		pick("radio.loss", "0.05", "0.15", "0.3"), pick("radio.collisions", "true", "false"),
		pick("radio.duplicate", "0", "0.05"), pick("radio.reorder", "0", "0.05"),
		"query.rate=4", "query.sums=0.2", "query.steady=0.3", pick("query.hops", "0", "0", "2", "3"), pick("query.changes", "2", "10", "50"),
		"fault.1.kind=partition", fmt.Sprintf("fault.1.at=%ds", at), pick("fault.1.for", "300ms", "5s"),
		pick("fault.2.kind", "crash", "freeze"), "fault.2.nodes=n2", fmt.Sprintf("fault.2.at=%ds", at+10), pick("fault.2.for", "300ms", "3s"),
	}
}

// Still is the default mesh, with collisions.
func Still(uint64) []string { return []string{"radio.collisions=true", "query.rate=2"} }

// Paper is the setting of Payton's Figures 10 to 15. It gives no range. With
// this one three hops cover most nodes, as it says they did.
func Paper(nodes, speed int) Setting {
	return func(uint64) []string {
		s := []string{
			fmt.Sprint("nodes.count=", nodes), "movement.width=1000", "movement.height=900", "movement.connected=false",
			"radio.range=300", "radio.collisions=true", "query.hops=3", "query.rate=0.5",
		}
		if speed > 0 {
			s = append(s, "movement.model=rwp", fmt.Sprint("movement.speed=", speed))
		}
		return s
	}
}

// Study is a series of runs in one setting.
type Study struct {
	Setting Setting
	Fault   query.Fault // to plant

	Tally      report.QueryTally
	Violations []string // of the query service's promises
}

// Run plays one seed, for 25 s of load.
func (s *Study) Run(seed uint64) error {
	plan := scenario.New()
	plan.Seed, plan.Duration = seed, 25*time.Second
	if err := plan.Set(s.Setting(seed)...); err != nil {
		return err
	}
	world, err := plan.Build()
	if err != nil {
		return err
	}
	mesh, err := sim.New(world, sim.Options{Configure: func(_ string, cfg *node.Config) { cfg.Query.Fault = s.Fault }})
	if err != nil {
		return err
	}
	h := mesh.Play(nil)
	s.Tally.Add(h)
	for _, v := range check.All(h) {
		if v.Check == "query-level" || v.Check == "query-answers" {
			s.Violations = append(s.Violations, fmt.Sprintf("seed %d: %v", seed, v))
		}
	}
	return nil
}

// Package demo tells one story about a small mesh, with real daemons or in the
// simulator. Every figure that it prints is what happened in that run, and it
// fails if the mesh breaks a promise.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

const picture = `
    a --- b --- c --- d      A line is a radio link that loses 5 % of its frames.
    |     |     |     |      No node has a route or knows the layout.
    e --- f --- g --- h      b, f and g are the voters: they agree on which
    |     |     |     |      nodes are alive. Taking a lock does not ask them.
    i --- j --- k --- l
`

// The corners of the picture.
const (
	topLeft     = 0
	topRight    = 3
	bottomLeft  = 8
	bottomRight = 11
)

func world() (*scenario.World, error) {
	s := scenario.FromGraph("a-b b-c c-d e-f f-g g-h i-j j-k k-l a-e e-i b-f f-j c-g g-k d-h h-l")
	s.Name = "demo"
	s.Nodes.Voters = scenario.Names{"b", "f", "g"}
	return s.Build()
}

// Run tells the story with real daemons. It must run in a sandbox. It writes
// a page that plays the story back, also if the mesh has failed it.
func Run(ctx context.Context, out, page io.Writer) error {
	w, err := world()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d real daemons, each in its own network namespace, on an emulated radio:\n%s", len(w.Nodes), picture)
	l, err := lab.Start(lab.Config{World: w})
	if err != nil {
		return err
	}
	defer l.Close()
	s := &story{world: w, out: out}
	err = l.Drive(ctx, func(d *lab.Driver, done func()) {
		d.WatchDaemons()
		s.begin(d, done)
	})
	if err != nil {
		return err
	}
	return s.conclude(page, "lab")
}

// Simulate tells the story in virtual time.
func Simulate(out, page io.Writer) error {
	w, err := world()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d nodes in the simulator, running the daemon's own code. All times are simulated.\n%s", len(w.Nodes), picture)
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		return err
	}
	return simulate(out, page, mesh, mesh)
}

func simulate(out, page io.Writer, mesh *sim.Sim, driver workload.Driver) error {
	s := &story{world: mesh.World, out: out}
	for s.begin(driver, func() {}); !s.over && mesh.Step(time.Hour); {
	}
	return s.conclude(page, "simulator")
}

func (s *story) conclude(page io.Writer, testbed string) error {
	verdict := &report.Report{Testbed: testbed, Seed: s.world.Seed}
	if s.err != nil {
		verdict.Violations = []check.Violation{{Check: "story", At: s.history.End, Detail: s.err.Error()}}
	}
	return errors.Join(s.err, s.recorder.Write(page, verdict))
}

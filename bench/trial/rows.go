// Package trial runs one system through one row of the comparison, with one seed.
package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"manetd/bench/peers"
	"manetd/bench/result"
	"manetd/internal/testbed/scenario"
)

// Row is a workload on a mesh.
type Row struct {
	Name string
	result.Shape
	Set   []string // the scenario, as 'manetd lab run --set' takes it
	Alone bool     // the peers do not take part

	measure func(Trial, context.Context) (result.Result, error) // in the lab, unless set
	kills   int                                                 // of a lock's holder, in place of the lock's load
}

const (
	moving = "movement.model=rwp" // at the default 10 m/s
	second = time.Second
)

var (
	usual   = result.Shape{Nodes: 30, Settle: 10 * second, Duration: 40 * second}
	settled = result.Shape{Nodes: 30, Settle: 120 * second, Duration: 40 * second}
	clocks  = []string{"time=on", "radio.background=5", "clocks.drift_ppm=50", "clocks.offset=2s"}
)

// Rows are in the order of the page.
var Rows = []Row{
	{Name: "lock-still", Shape: usual, Set: []string{"lock.rate=2"}},
	{Name: "lock-moving", Shape: usual, Set: []string{"lock.rate=2", moving}},
	{Name: "lock-saturated", Shape: result.Shape{Nodes: 30, Settle: 10 * second, Duration: 15 * second}, Set: []string{"lock.saturate=true", "lock.hold=1ms"}},
	{Name: "failover", Shape: result.Shape{Nodes: 30, Settle: 10 * second, Duration: 15 * second}, Set: []string{"lock.rate=0", "grace=90s"}, kills: 3},
	{Name: "broadcast-still", Shape: usual, Set: []string{"broadcast=on"}},
	{Name: "broadcast-moving", Shape: usual, Set: []string{"broadcast=on", moving}},
	{Name: "query-still", Shape: usual, Set: []string{"query=on"}},
	{Name: "query-moving", Shape: usual, Set: []string{"query=on", moving}},
	{Name: "time-still", Shape: settled, Set: clocks},
	{Name: "time-moving", Shape: settled, Set: slices.Concat(clocks, []string{moving})},
	{Name: "idle", Shape: result.Shape{Nodes: 30, Settle: 10 * second, Duration: 20 * second}},
	{
		Name: "scale-lab", Shape: result.Shape{Nodes: 100, Settle: 10 * second, Duration: 40 * second}, Alone: true,
		Set: []string{"radio.collisions=true", "lock.rate=2", "broadcast=on", "query=on", "time=on"},
	},
	{
		Name: "scale-idle", Shape: result.Shape{Nodes: 1000, Settle: 20 * second, Duration: 20 * second}, Alone: true,
		Set: []string{"lock=off", "broadcast=off"}, measure: simulatedBeside(30),
	},
	{
		Name: "scale-moving", Shape: result.Shape{Nodes: 1000, Settle: 10 * second, Duration: 30 * second}, Alone: true,
		Set: []string{moving, "movement.connected=false"}, measure: simulatedBeside(100),
	},
}

// Find returns the row of a name.
func Find(name string) (Row, error) {
	i := slices.IndexFunc(Rows, func(r Row) bool { return r.Name == name })
	if i < 0 {
		return Row{}, fmt.Errorf("there is no row %q: use some of %v", name, Names())
	}
	return Rows[i], nil
}

// Names lists the rows.
func Names() (names []string) {
	for _, r := range Rows {
		names = append(names, r.Name)
	}
	return names
}

// Trial is a row for one system and seed.
type Trial struct {
	Row
	System string
	Seed   uint64

	Binary string // of manetd
	Peers  peers.Tree
	Logs   string // a directory for the daemons' logs, if they are to be kept
}

// Key says where the trial's result is kept.
func (t Trial) Key() result.Key {
	return result.Key{Row: t.Name, System: t.System, Seed: t.Seed, Shape: t.Shape}
}

// Run measures, and fills in the result's figures and violations. It needs a sandbox.
func (t Trial) Run(ctx context.Context) (result.Result, error) {
	if t.measure != nil {
		return t.measure(t, ctx)
	}
	return t.inLab(ctx)
}

func (t Trial) world() (*scenario.World, error) {
	s := scenario.New()
	s.Seed, s.Nodes.Count, s.Settle, s.Duration, s.Grace = t.Seed, t.Nodes, t.Settle, t.Duration, 7*second
	for _, setting := range t.Set {
		if err := s.Set(setting); err != nil {
			return nil, err
		}
	}
	return s.Build()
}

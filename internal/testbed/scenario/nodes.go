package scenario

import (
	"cmp"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/mobility"
)

// Nodes says which nodes there are, unless a graph or trace does, and which vote.
type Nodes struct {
	Count      int    `toml:"count" max:"10000"` // named n1, n2 …; 0 means 30
	Names      Names  `toml:"names"`
	Voters     Names  `toml:"voters"`
	VoterCount *int   `toml:"voter_count" max:"10000"` // how many to choose if Voters is empty
	Backbone   string `toml:"backbone" oneof:"mcds rcds"`
}

func (n *Nodes) check(w *World) error {
	switch {
	case n.VoterCount == nil:
	case len(n.Voters) > 0 && *n.VoterCount != len(n.Voters):
		return keyErrorf("voter_count", "it is %d, but %d voters are named: remove it", *n.VoterCount, len(n.Voters))
	case *n.VoterCount > len(w.Plan.Names):
		return keyErrorf("voter_count", "there are only %d nodes: lower it", len(w.Plan.Names))
	}
	return nil
}

// Clocks gives every node a clock of its own, drawn at random.
type Clocks struct {
	DriftPPM float64       `toml:"drift_ppm" max:"500000"` // the most, either way
	Offset   time.Duration `toml:"offset"`                 // the most, ahead
}

// Battery puts the nodes on batteries. Drains are in percent per second, by role in the backbone.
type Battery struct {
	Level          float64 `toml:"level" max:"100"`
	Spread         float64 `toml:"spread" max:"100"` // a node starts up to this much below Level
	Drain          float64 `toml:"drain"`
	DrainConnector float64 `toml:"drain_connector"`
	DrainDominator float64 `toml:"drain_dominator"`
}

func (b *Battery) defaults() {
	*b = Battery{Level: 100, Drain: 0.01, DrainConnector: 0.02, DrainDominator: 0.05}
}

// DrainOf returns the drain of a node with the named role.
func (b *Battery) DrainOf(role string) float64 {
	switch role {
	case "dominator":
		return b.DrainDominator
	case "connector":
		return b.DrainConnector
	}
	return b.Drain
}

// NodeSettings overrides what some nodes would otherwise get.
type NodeSettings struct {
	Name     Names          `toml:"name"`
	DriftPPM *float64       `toml:"drift_ppm" min:"-500000" max:"500000"`
	Offset   *time.Duration `toml:"offset" min:"-8760h"`
	Battery  *float64       `toml:"battery" max:"100"`
	Mains    *bool          `toml:"mains"`
	X        *float64       `toml:"x" min:"-1e7" max:"1e7"` // with Y, where it stands, whatever the others do
	Y        *float64       `toml:"y" min:"-1e7" max:"1e7"`
}

func (n *NodeSettings) check(w *World) error {
	if len(n.Name) == 0 {
		return keyErrorf("name", `it is missing: add name = "%s" or a list of names`, w.Plan.Names[0])
	}
	if (n.X == nil) != (n.Y == nil) {
		return keyErrorf("name", "this node has only one of x and y: give both")
	}
	if n.X != nil && w.Plan.Fixed() {
		return keyErrorf("x", "the nodes of a graph have no positions: remove x and y")
	}
	if n.Battery != nil && w.Battery == nil {
		return keyErrorf("battery", "nodes have no batteries in this scenario: add a [battery] section")
	}
	return nil
}

// Node is one node of a World.
type Node struct {
	Name     string
	Voter    bool
	Wired    bool          // it has a wired interface too
	DriftPPM float64       // its clock runs this much fast
	Offset   time.Duration // and starts this far ahead; it may be negative
	Mains    bool          // it has no battery to drain
	Battery  float64       // percent at the start
}

func (w *World) makeNodes() {
	clocks, charges := w.Stream("clocks"), w.Stream("battery")
	for _, name := range w.Plan.Names {
		n := Node{Name: name, Mains: w.Battery == nil, Battery: 100}
		n.DriftPPM = fmath.Uniform(clocks, -w.Clocks.DriftPPM, w.Clocks.DriftPPM)
		n.Offset = time.Duration(clocks.Float64() * float64(w.Clocks.Offset))
		if b := w.Battery; b != nil {
			n.Battery = fmath.Uniform(charges, b.Level, max(b.Level-b.Spread, 0))
		}
		w.Nodes = append(w.Nodes, n)
	}
	for _, own := range w.Node {
		for _, i := range w.Select(own.Name) {
			n := &w.Nodes[i]
			if own.X != nil {
				w.Plan.Tracks[i] = mobility.Through(mobility.Waypoint{Point: mobility.Point{X: *own.X, Y: *own.Y}})
			}
			n.DriftPPM, n.Offset = *cmp.Or(own.DriftPPM, &n.DriftPPM), *cmp.Or(own.Offset, &n.Offset)
			n.Battery, n.Mains = *cmp.Or(own.Battery, &n.Battery), *cmp.Or(own.Mains, &n.Mains) || w.Battery == nil
		}
	}
	for _, wire := range w.Wired {
		for _, i := range w.Select(wire.Nodes) {
			w.Nodes[i].Wired = true
		}
	}
	w.Voters = w.Scenario.Nodes.Voters
	if len(w.Voters) == 0 {
		w.Voters = w.chooseVoters()
	}
	for _, name := range w.Voters {
		w.Nodes[w.index[name]].Voter = true
	}
}

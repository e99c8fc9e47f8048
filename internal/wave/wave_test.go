package wave_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/wave"
)

func lists(net *simtest.Net, count int, names ...string) func() bool {
	return func() bool {
		root := net.Node(names[0]).Wave.Root()
		return !slices.ContainsFunc(names, func(name string) bool {
			w := net.Node(name).Wave
			return len(w.Members()) != count || w.Root() != root
		})
	}
}

func TestPartitionsElectRootsAndMerge(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d d-e", simtest.Loss(0.05))
	net.Within(3*time.Second, "all to meet", lists(net, 5, net.Names()...))
	net.Cut("b", "c")
	net.Within(10*time.Second, "a and b to be alone", lists(net, 2, "a", "b"))
	net.Within(10*time.Second, "the others to go on", lists(net, 3, "c", "d", "e"))
	if gone := net.Node("e").Wave.Gone(); len(gone) != 2 || gone[0].Name != "a" {
		t.Errorf("e has %v as gone", gone)
	}
	net.Join("a", "e")
	net.Within(6*time.Second, "the merge", lists(net, 5, net.Names()...))
	if gone := net.Node("e").Wave.Gone(); len(gone) != 0 {
		t.Errorf("e still has %v as gone", gone)
	}
}

func TestMembersHoldSteadyUnderLossAndCollisions(t *testing.T) {
	net := simtest.From(t, scenario.New(), simtest.Set("radio.collisions=true"), simtest.Loss(0.1))
	net.Run(10 * time.Second)
	net.Throughout(2*time.Minute, "every node to list all 30", lists(net, 30, "n1", "n17", "n30"))
}

func TestLongChain(t *testing.T) {
	graph := ""
	for i := range 39 {
		graph += fmt.Sprintf("c%d-c%d ", i, i+1)
	}
	net := simtest.New(t, graph, simtest.Loss(0.05), simtest.Voters())
	net.Within(10*time.Second, "the ends to meet", lists(net, 40, "c0", "c39"))
	net.Throughout(time.Minute, "them to stay listed", lists(net, 40, "c0", "c39"))
}

func TestNewcomerDoesNotUnseatTheRoot(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d", simtest.Voters())
	net.Run(10 * time.Second)
	root, leaf := net.Node("b").Wave.Root(), "d"
	if root == net.ID("d") {
		leaf = "a"
	}
	for range 8 {
		net.Restart(leaf)
		net.Throughout(10*time.Second, "the root to stay, and no duplicate", func() bool {
			return net.Node("b").Wave.Root() == root && !net.Node(leaf).Wave.Duplicate()
		})
	}
}

func TestHighestRankTakesOver(t *testing.T) {
	net := simtest.New(t, "a-b b-c", simtest.Voters())
	net.Settle()
	for i, name := range net.Names() {
		net.Do(name, func(n *node.Node) { n.Wave.SetRank(uint64(2 + i)) })
		net.Within(50*time.Millisecond, name+" to be root", func() bool {
			return net.All(func(n *node.Node) bool { return n.Wave.Root() == net.ID(name) && len(n.Wave.Members()) == 3 })
		})
	}
}

func TestDuplicateNameIsReportedHopsApart(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d", simtest.Voters(), simtest.Configure(func(name string, cfg *node.Config) {
		if name == "d" {
			cfg.Name = "a"
		}
	}))
	net.Run(12 * time.Second)
	for _, name := range net.Names() {
		w := net.Node(name).Wave
		if p := w.Problems(); len(p) != 1 || p[0].Code != "duplicate_name" || w.Duplicate() != (name == "a" || name == "d") {
			t.Errorf("%s: duplicate %v, problems %v", name, w.Duplicate(), p)
		}
	}
	net.Crash("d")
	net.Within(10*time.Second, "a to be alone with its name", func() bool { return !net.Node("a").Wave.Duplicate() })
}

// witness checks what leases rest on: a node that is told that it was present
// was counted by the root, no earlier than the time that it is given.
type witness struct {
	t       *testing.T
	net     **simtest.Net
	name    string
	rolls   *[]map[string]time.Duration // for each pulse, the true time by which each member had echoed
	present *int
}

func (w witness) Compose(roll wave.Roll) []byte {
	heard := map[string]time.Duration{}
	for i, m := range roll.Members {
		if roll.Present(i) {
			heard[m.Name] = (*w.net).Host(w.name).Clock.True(roll.LastEcho)
		}
		if m.Name == "n2" && w.name != "n2" && roll.Vouched(i) {
			w.t.Error("n2 never vouches, but the root thinks that it did")
		}
	}
	*w.rolls = append(*w.rolls, heard)
	return fmt.Append(nil, len(*w.rolls)-1)
}

func (w witness) Pulse(p wave.Pulse) bool {
	var roll int
	if _, err := fmt.Sscan(string(p.Note), &roll); err == nil && p.Present {
		*w.present++
		by, counted := (*w.rolls)[roll][w.name]
		if echoed := (*w.net).Host(w.name).Clock.True(p.Echoed); !counted || echoed > by {
			w.t.Errorf("%s counts from %v, but the root counted it: %v, by %v", w.name, echoed, counted, by)
		}
	}
	return w.name != "n2"
}

func TestPresenceIsNeverOverstated(t *testing.T) {
	var net *simtest.Net
	var rolls []map[string]time.Duration
	present := 0
	net = simtest.From(t, scenario.New(), simtest.Voters(), simtest.Loss(0.2), simtest.Set("settle=0s"),
		simtest.Set("movement.model=rwp"), simtest.Set("movement.speed=25"), simtest.Set("duration=2m"),
		simtest.Set("radio.reorder=0.1"), simtest.Set("radio.duplicate=0.1"), simtest.Set("radio.hold_back=2s"),
		simtest.OnStart(func(name string, n *node.Node) { n.Wave.Attach(witness{t, &net, name, &rolls, &present}) }))
	net.Run(2 * time.Minute)
	if present < 1000 {
		t.Fatalf("only %d echoes were confirmed", present)
	}
}

func TestMembersHoldWhereAWaveTakesLongerThanItsPeriod(t *testing.T) {
	net := simtest.From(t, scenario.New(), simtest.Set("radio.power_save=200ms"))
	net.Within(30*time.Second, "every node to list all 30", lists(net, 30, net.Names()...))
	net.Run(10 * time.Second)
	net.Throughout(time.Minute, "them to stay listed", lists(net, 30, "n1", "n17", "n30"))
}

func TestCrowdThatBootsAtOnceDoesNotJamItself(t *testing.T) {
	net := simtest.From(t, scenario.New(), simtest.Set("nodes.count=70"), simtest.Set("movement.width=100"))
	net.Run(6 * time.Second)
	before := net.Medium.Counters()
	net.Run(2 * time.Second)
	if air := net.Medium.Counters().Since(before).Airtime; !lists(net, 70, net.Names()...)() || air > 400*time.Millisecond {
		t.Fatalf("n1 lists %d of 70, and the air was busy for %v of 2 s", len(net.Node("n1").Wave.Members()), air)
	}
}

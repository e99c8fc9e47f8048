// Package simtest tells a protocol test as a short story in simulated time:
//
//	net := simtest.New(t, "a-b b-c c>d")
//	net.Do("a", func(n *node.Node) { n.Flood.Send(kind, body, flood.Options{}) })
//	net.Cut("b", "c")
//	net.Within(2*time.Second, "b to miss c", func() bool { return !net.Node("b").Neighbors.Up(net.ID("c")) })
//
// Links lose nothing unless an option says so. A failing test prints its seed
// and the end of the nodes' logs. SIM_SEED=N runs the stories on another seed,
// and SIM_LOG=debug prints the logs as they are written.
//
// It imports every service, so use it from an external test package.
package simtest

import (
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// Net is a simulated mesh that belongs to one test.
type Net struct {
	*sim.Sim
	t     testing.TB
	hosts map[string]*sim.Host
}

// New starts the nodes of a graph, in which "a-b" is a link, "a>b" a link on
// which only b hears a, and "a" a node alone.
func New(t testing.TB, graph string, options ...Option) *Net {
	t.Helper()
	s := scenario.FromGraph(graph)
	s.Radio.Loss = 0
	return From(t, s, options...)
}

// From starts the nodes of a scenario, with its movement, radio and faults but
// without its workloads.
func From(t testing.TB, s *scenario.Scenario, options ...Option) *Net {
	t.Helper()
	logs := &tail{}
	c := config{scenario: s, Options: sim.Options{Log: sim.TextLog(logs, slog.LevelInfo)}}
	if os.Getenv("SIM_LOG") != "" {
		c.Log = sim.TextLog(t.Output(), slog.LevelDebug)
	}
	if seed, err := strconv.ParseUint(os.Getenv("SIM_SEED"), 10, 64); err == nil {
		s.Seed = seed
	}
	for _, option := range options {
		must(t, option(&c))
	}
	w, err := s.Build()
	must(t, err)
	if c.voters != nil {
		w.Voters = *c.voters
	}
	n := &Net{t: t, hosts: map[string]*sim.Host{}}
	n.Sim, err = sim.New(w, c.Options)
	must(t, err)
	for _, h := range n.Hosts {
		n.hosts[h.Name] = h
	}
	for _, e := range w.Events {
		n.After(e.At, func() { n.Apply(e) })
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, at %v of simulated time. The logs end:\n%s", s.Seed, n.Now(), strings.Join(logs.lines, ""))
		}
	})
	return n
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tail keeps the last lines of a log.
type tail struct{ lines []string }

func (l *tail) Write(line []byte) (int, error) {
	l.lines = append(l.lines[max(len(l.lines)-29, 0):], string(line))
	return len(line), nil
}

// Names returns the names of all nodes.
func (n *Net) Names() []string {
	names := make([]string, len(n.Hosts))
	for i, h := range n.Hosts {
		names[i] = h.Name
	}
	return names
}

// Host returns a node's device, with its clock and disk.
func (n *Net) Host(name string) *sim.Host {
	h := n.hosts[name]
	if h == nil {
		n.t.Fatalf("the mesh has no node %q", name)
	}
	return h
}

// Node returns a node, to read its state. Anything else belongs inside Do.
func (n *Net) Node(name string) *node.Node {
	h := n.Host(name)
	if h.Node == nil {
		n.t.Fatalf("node %s is down", name)
	}
	return h.Node
}

// ID returns a node's present address.
func (n *Net) ID(name string) proto.NodeID { return n.Node(name).Env.ID }

// Do runs f on a node's loop: now, or after the thaw if it is frozen.
func (n *Net) Do(name string, f func(*node.Node)) {
	on := n.Node(name)
	n.Host(name).Do(func() { f(on) })
}

// Each runs f on the loop of every node that is not down.
func (n *Net) Each(f func(*node.Node)) {
	for _, h := range n.Hosts {
		h.Do(func() { f(h.Node) })
	}
}

// All reports whether every running node passes the test.
func (n *Net) All(test func(*node.Node) bool) bool {
	for _, h := range n.Hosts {
		if h.Running() && !test(h.Node) {
			return false
		}
	}
	return true
}

// Within runs until the condition holds, which it tests after every event, and
// returns how long that took. It ends the test if that is longer than limit.
func (n *Net) Within(limit time.Duration, what string, holds func() bool) time.Duration {
	n.t.Helper()
	began := n.Now()
	for !holds() {
		if !n.Step(began+limit) && !holds() {
			n.t.Fatalf("waited %v for %s", limit, what)
		}
	}
	return n.Now() - began
}

// Throughout lets d pass, and ends the test if the condition ever fails to hold.
func (n *Net) Throughout(d time.Duration, what string, holds func() bool) {
	n.t.Helper()
	began := n.Now()
	for more := true; more; more = n.Step(began + d) {
		if !holds() {
			n.t.Fatalf("expected %s for %v, but that ended after %v", what, d, n.Now()-began)
		}
	}
}

// Settle runs until every running node lists just the nodes that it can reach.
func (n *Net) Settle() {
	n.t.Helper()
	for limit := n.Now() + 30*time.Second; !n.settled(); n.Run(50 * time.Millisecond) {
		if n.Now() > limit {
			n.t.Fatal("waited 30s for the nodes to agree on their members")
		}
	}
}

func (n *Net) settled() bool {
	for _, part := range n.Truth().LooseParts() {
		for _, i := range part {
			wave := n.Hosts[i].Node.Wave
			for _, j := range part {
				if _, listed := wave.Member(n.Hosts[j].Node.Env.ID); !listed {
					return false
				}
			}
			if len(wave.Members()) != len(part) {
				return false
			}
		}
	}
	return true
}

// SetLink overrides the direction of a link in which to hears from. The link's From and To are ignored.
func (n *Net) SetLink(from, to string, l radio.Link) {
	l.From, l.To = n.Host(from).Index, n.Host(to).Index
	n.Medium.SetLink(l)
}

func (n *Net) setBothWays(a, b string, l radio.Link) {
	n.SetLink(a, b, l)
	n.SetLink(b, a, l)
}

// Cut breaks a link both ways.
func (n *Net) Cut(a, b string) { n.setBothWays(a, b, radio.Link{State: radio.Down}) }

// CutOneWay stops to from hearing from.
func (n *Net) CutOneWay(from, to string) { n.SetLink(from, to, radio.Link{State: radio.Down}) }

// Join makes or mends a link both ways.
func (n *Net) Join(a, b string) { n.setBothWays(a, b, radio.Link{State: radio.Up}) }

// Lossy makes a link that loses a share of frames each way.
func (n *Net) Lossy(a, b string, loss float64) {
	n.setBothWays(a, b, radio.Link{State: radio.Up, Loss: &loss})
}

// Partition cuts the named nodes off from the rest, until Heal. Partitions add up.
func (n *Net) Partition(names ...string) {
	cut := radio.Cut{Group: make([]int, len(n.Hosts))}
	for _, name := range names {
		cut.Group[n.Host(name).Index] = 1
	}
	n.Medium.Partition(storyCut, cut)
}

// storyCut is the id of a story's partitions. A scenario's are not negative.
const storyCut = -1

// Heal ends all partitions, but leaves links that were Cut.
func (n *Net) Heal() { n.Medium.Heal(storyCut) }

// Crash cuts a node's power.
func (n *Net) Crash(name string) { n.Host(name).Crash() }

// Restart boots a node from its disk, after crashing it if it was up.
func (n *Net) Restart(name string) {
	n.t.Helper()
	n.Crash(name)
	must(n.t, n.Host(name).Start())
}

// Freeze stops a node's daemon until Thaw, while its clock goes on.
func (n *Net) Freeze(name string) { n.Host(name).Freeze() }

// Thaw lets a frozen node go on.
func (n *Net) Thaw(name string) { n.Host(name).Thaw() }

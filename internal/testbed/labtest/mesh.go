package labtest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

// Patience bounds every wait. It is generous, since a busy machine is no failure.
const Patience = 30 * time.Second

// Mesh is a lab that fails its test instead of returning errors, and closes with it.
type Mesh struct {
	*lab.Lab
	t testing.TB
}

// Option changes a mesh before it starts.
type Option func(*scenario.Scenario, *lab.Config)

// Set changes keys of the scenario, as in "radio.loss=0.2".
func Set(settings ...string) Option {
	return func(s *scenario.Scenario, _ *lab.Config) {
		if err := s.Set(settings...); err != nil {
			panic(err)
		}
	}
}

// Each lets f change each node's Daemon, keys or network before its daemon starts.
func Each(f func(*lab.Node)) Option {
	return func(_ *scenario.Scenario, c *lab.Config) {
		earlier := c.Each
		c.Each = func(n *lab.Node) {
			if earlier != nil {
				earlier(n)
			}
			f(n)
		}
	}
}

// Flags adds flags to every daemon.
func Flags(flags ...string) Option {
	return Each(func(n *lab.Node) { n.Daemon.Flags = append(n.Daemon.Flags, flags...) })
}

// Start runs daemons on a graph such as "a-b b-c c>d", whose links lose nothing
// unless an option says so. It does not wait for them.
func Start(t testing.TB, graph string, options ...Option) *Mesh {
	t.Helper()
	s := scenario.FromGraph(graph)
	s.Radio.Loss = 0
	return StartScenario(t, s, options...)
}

// StartScenario is Start for any scenario. Its faults and workloads are played only by Lab.Play.
func StartScenario(t testing.TB, s *scenario.Scenario, options ...Option) *Mesh {
	t.Helper()
	NeedSandbox(t)
	cfg := lab.Config{Binary: Binary()}
	for _, option := range options {
		option(s, &cfg)
	}
	m := &Mesh{t: t}
	var err error
	cfg.World, err = s.Build()
	m.must(err)
	m.Lab, err = lab.Start(cfg)
	m.must(err)
	t.Cleanup(func() {
		if err := m.Err(); err != nil {
			t.Error(err)
		}
		m.Close()
		if t.Failed() {
			for _, n := range m.Nodes {
				t.Logf("the log of %s ends:\n%s", n.Name, n.LogTail(15))
			}
		}
	})
	return m
}

func (m *Mesh) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// Context returns a context that ends with the test, or after twice Patience.
func (m *Mesh) Context() context.Context {
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*Patience)
	m.t.Cleanup(cancel)
	return ctx
}

// Node returns a node, for its Kill, Stop, Freeze, Thaw, Signal, Dial, Do, Log and Daemon.
func (m *Mesh) Node(name string) *lab.Node {
	m.t.Helper()
	n, err := m.Find(name)
	m.must(err)
	return n
}

// Client returns the client of a node's daemon.
func (m *Mesh) Client(node string) *client.Client {
	m.t.Helper()
	return m.Node(node).Client
}

// Status returns a node's status, waiting for its daemon to answer.
func (m *Mesh) Status(node string) (status client.Status) {
	m.t.Helper()
	ctx := m.Context()
	m.Eventually(func() (err error) {
		status, err = m.Client(node).Status(ctx)
		return err
	})
	return status
}

// Formed waits until each running daemon lists all that it can reach.
func (m *Mesh) Formed() {
	m.t.Helper()
	ctx := m.Context()
	m.Eventually(func() error { return m.Unformed(ctx) })
}

// Ready is Formed, but also waits for locks wherever a majority of voters is in reach.
func (m *Mesh) Ready() {
	m.t.Helper()
	ctx := m.Context()
	m.Eventually(func() error { return m.Unready(ctx) })
}

// Eventually waits until check returns nil.
func (m *Mesh) Eventually(check func() error) {
	m.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if m.Err() != nil {
			m.t.FailNow() // the cleanup tells why
		}
		if time.Now().After(deadline) {
			m.t.Fatalf("after %v: %v", Patience, err)
		}
	}
}

// Until waits for a condition.
func (m *Mesh) Until(what string, holds func() bool) {
	m.t.Helper()
	m.Eventually(func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("still waiting until %s", what)
	})
}

// Cut breaks the radio link between two nodes, until Join or Heal.
func (m *Mesh) Cut(a, b string) {
	m.t.Helper()
	m.SetLink(m.Node(a), m.Node(b), radio.Link{State: radio.Down}, true)
}

// Join makes a radio link between two nodes.
func (m *Mesh) Join(a, b string) {
	m.t.Helper()
	m.SetLink(m.Node(a), m.Node(b), radio.Link{State: radio.Up}, true)
}

// Lose makes a link lose a share of its frames, both ways.
func (m *Mesh) Lose(a, b string, share float64) {
	m.t.Helper()
	m.SetLink(m.Node(a), m.Node(b), radio.Link{Loss: &share}, true)
}

// Partition cuts the nodes off from the rest, until Heal.
func (m *Mesh) Partition(names ...string) {
	m.t.Helper()
	var nodes []*lab.Node
	for _, name := range names {
		nodes = append(nodes, m.Node(name))
	}
	m.Lab.Partition(nodes...)
}

// Kill ends a node's daemon with SIGKILL.
func (m *Mesh) Kill(node string) { m.Node(node).Kill() }

// Freeze stops a node's daemon with SIGSTOP.
func (m *Mesh) Freeze(node string) { m.Node(node).Freeze() }

// Thaw undoes Freeze.
func (m *Mesh) Thaw(node string) { m.Node(node).Thaw() }

// Restart starts a node's daemon, killing any that runs, and waits until it answers.
func (m *Mesh) Restart(node string) {
	m.t.Helper()
	m.must(m.Node(node).Restart())
	m.Status(node)
}

package lab

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// byHand is the id of the partitions that do not come from the scenario.
const byHand = -1

// Radio calls f with the medium, to read or change. The air stands still meanwhile.
func (l *Lab) Radio(f func(m *radio.Medium, now time.Duration)) { l.air.with(f) }

// Truth returns who is running and who can really hear whom.
func (l *Lab) Truth() (truth history.Truth) {
	running := make([]bool, len(l.Nodes))
	for i, n := range l.Nodes {
		running[i] = n.State() == Running
	}
	l.Radio(func(m *radio.Medium, now time.Duration) { truth = workload.TruthOf(m, now, running) })
	return truth
}

// SetLink overrides the radio link between two nodes, in one direction or both.
// It ignores link.From and link.To.
func (l *Lab) SetLink(from, to *Node, link radio.Link, bothWays bool) {
	l.Radio(func(m *radio.Medium, _ time.Duration) {
		set := func(from, to *Node) {
			link.From, link.To = from.Index, to.Index
			l.replaced = append(l.replaced, m.Override(link.From, link.To))
			m.SetLink(link)
		}
		if set(from, to); bothWays {
			set(to, from)
		}
	})
}

// Partition cuts some nodes off from the rest, wires included, until Heal.
func (l *Lab) Partition(nodes ...*Node) {
	cut := radio.Cut{Group: make([]int, len(l.Nodes))}
	for _, n := range nodes {
		cut.Group[n.Index] = 1
	}
	l.Radio(func(m *radio.Medium, _ time.Duration) { m.Partition(byHand, cut) })
}

// Heal undoes every Partition and SetLink.
func (l *Lab) Heal() {
	l.Radio(func(m *radio.Medium, _ time.Duration) {
		m.Heal(byHand)
		for _, link := range slices.Backward(l.replaced) {
			m.SetLink(link)
		}
		l.replaced = nil
	})
}

// Apply does one of a scenario's faults, or undoes it.
func (l *Lab) Apply(e scenario.Event) error {
	l.Radio(func(m *radio.Medium, _ time.Duration) { e.Apply(m) })
	switch e.Kind {
	case scenario.Crash:
		l.Nodes[e.Node].Kill()
	case scenario.Restart:
		if e.Wipe {
			if err := l.Nodes[e.Node].Wipe(); err != nil {
				return err
			}
		}
		return l.Nodes[e.Node].Restart()
	case scenario.Freeze:
		l.Nodes[e.Node].Freeze()
	case scenario.Thaw:
		l.Nodes[e.Node].Thaw()
	case scenario.Drift:
		// A daemon reads its skew once, so the new rate begins with its next life.
		l.Nodes[e.Node].Daemon.Skew.PPM = e.PPM
	}
	return nil
}

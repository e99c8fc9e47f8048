package campaign

import (
	"slices"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/sim"
)

// Faults at random times seldom fall in the few milliseconds of a hand-off or
// of a change of view. Those in this file wait for such a moment.

// A moment is a number that rises when something delicate happens on a node.
type moment func(*node.Node) uint64

func handOff(n *node.Node) uint64 { return n.Locks.Stats().HandOffsSent }

func newView(n *node.Node) uint64 { return n.Lease.View() }

// trap is an ambush that has been laid. It returns true once it has sprung.
type trap func(sender *sim.Host) bool

func (c *chaos) tap(p sim.Packet) {
	c.record(p)
	traps := c.traps
	c.traps = nil // one that springs may lay another
	traps = slices.DeleteFunc(traps, func(t trap) bool { return c.left() <= 0 || t(c.sim.Hosts[p.From]) })
	c.traps = append(traps, c.traps...)
}

// at calls strike as a node sends its first packet after the moment. That is on
// the node's loop, and the packet is not yet on the air.
func (c *chaos) at(m moment, strike func(*sim.Host)) {
	before := map[*node.Node]uint64{}
	for _, h := range c.sim.Hosts {
		if h.Node != nil {
			before[h.Node] = m(h.Node)
		}
	}
	c.traps = append(c.traps, func(h *sim.Host) bool {
		was, known := before[h.Node]
		sprung := known && m(h.Node) > was
		if sprung {
			strike(h)
		}
		return sprung
	})
}

// soon runs a fault within d, unless the time for faults is over by then.
func (c *chaos) soon(d time.Duration, fault func()) {
	if d = c.between(0, d); d < c.left() {
		c.sim.After(d, fault)
	}
}

// aim runs a fault with the given victim.
func (c *chaos) aim(h *sim.Host, fault func(*chaos)) {
	c.target = h
	fault(c)
	c.target = nil
}

// ambush strikes a node in the middle of a hand-off or a change of view.
func (c *chaos) ambush() {
	fault := pick(c.dice, (*chaos).isolate, (*chaos).crash, (*chaos).freeze, (*chaos).lag, (*chaos).cutLink, (*chaos).slowDisk)
	c.at(pick[moment](c.dice, handOff, newView), func(h *sim.Host) {
		c.soon(pick(c.dice, 0, 2*time.Millisecond, 30*time.Millisecond), func() { c.aim(h, fault) })
	})
}

// coma has a node wake to old packets, with nobody in reach to correct them.
func (c *chaos) coma() {
	h := c.victim()
	c.note("freeze %s", h.Name)
	h.Freeze()
	c.soon(1500*time.Millisecond, func() { c.aim(h, (*chaos).isolate) })
	c.sim.After(min(c.between(1500*time.Millisecond, 4*time.Second), c.left()), func() { c.thaw(h) })
}

// hoard silences a node as it hands on a token, and delivers what it said just
// as the others decide to do without it.
func (c *chaos) hoard() {
	c.at(handOff, func(h *sim.Host) {
		if c.sim.Filter != nil {
			return
		}
		c.note("hold back what %s sends", h.Name)
		var held []func()
		c.sim.Filter = func(to *sim.Host, p sim.Packet) bool {
			if p.From == h.Index {
				held = append(held, func() { to.Inject(p) })
			}
			return p.From != h.Index && to != h
		}
		over := false
		release := func() {
			if over {
				return
			}
			c.note("deliver %d packets of %s", len(held), h.Name)
			over, c.sim.Filter = true, nil
			for _, deliver := range held {
				deliver()
			}
		}
		c.sim.After(min(15*time.Second, c.left()), release)
		c.at(newView, func(*sim.Host) { c.soon(pick(c.dice, 10*time.Millisecond, 200*time.Millisecond), release) })
	})
}

package campaign

import (
	"errors"
	"slices"
	"time"

	"manetd/internal/lock"
	"manetd/internal/node"
	"manetd/internal/testbed/sim"
)

// retryPeriod is longer than an operator's call takes to time out.
const retryPeriod = 20 * time.Second

// changeVoters adds or removes one, and does not mind being refused.
func (c *chaos) changeVoters() {
	at, subject := pick(c.dice, c.sim.Hosts...), c.victim().Name
	if c.repair != "" || !at.Running() {
		return
	}
	c.votersChanged = true
	verb, change := "add", at.Node.Lease.AddVoter
	if c.oneIn(2) {
		verb, change = "remove", at.Node.Lease.RemoveVoter
	}
	c.note("voters %s %s, at %s", verb, subject, at.Name)
	at.Do(func() {
		change(subject, func(err error) { c.log.Info("voters "+verb+" is over", "voter", subject, "error", err) })
	})
}

// leave is a planned power-off.
func (c *chaos) leave() {
	h := c.victim()
	if !h.Running() {
		return
	}
	c.note("leave %s", h.Name)
	// A node that has left takes no locks until it restarts, which must be
	// before the faults end, whether or not the call is over by then.
	n := h.Node
	powerOff := func() {
		if h.Node == n {
			c.crashFor(h)
		}
	}
	c.sim.After(min(retryPeriod, c.left()), powerOff)
	h.Do(func() {
		n.Locks.Leave(func(err error) {
			if !errors.Is(err, lock.ErrConflict) { // as it is while a client holds a leased slot
				n.Lease.Leave(func(error) { c.sim.After(0, powerOff) })
			}
		})
	})
}

// voters returns them if it is certain who they are and that disks may be lost.
// In the other modes an emptied disk takes with it what only an operator can replace.
func (c *chaos) voters() (voters []*sim.Host) {
	if c.votersChanged || c.repair != "" || c.sim.World.Lock.Mode != "leased" {
		return nil
	}
	for _, h := range c.sim.Hosts {
		if !slices.Contains(c.sim.World.Voters, h.Name) {
			continue
		}
		if h.Node == nil || !h.Node.Locks.Ready() {
			return nil
		}
		voters = append(voters, h)
	}
	return voters
}

func (c *chaos) emptyDisk(h *sim.Host) {
	c.crashFor(h)
	c.note("wipe %s", h.Name)
	h.Disk.Wipe()
}

// wipe empties a disk. If it was a voter's, the operator puts that voter back.
func (c *chaos) wipe() {
	h, voters := c.victim(), c.voters()
	switch {
	case voters == nil:
	case !slices.Contains(voters, h):
		c.emptyDisk(h)
	case len(voters) >= 3:
		c.emptyDisk(h)
		c.insist("add "+h.Name+" as a voter again", pick(c.dice, c.sim.Hosts...), func(n *node.Node, done func(error)) {
			n.Lease.AddVoter(h.Name, done)
		})
	}
}

// loseMajority empties the disks of so many voters that the operator must force a new cluster.
func (c *chaos) loseMajority() {
	voters := c.voters()
	if len(voters) < 2 {
		return
	}
	c.Shuffle(len(voters), func(i, j int) { voters[i], voters[j] = voters[j], voters[i] })
	for _, h := range voters[len(voters)/2:] {
		c.emptyDisk(h)
	}
	c.insist("recover the cluster", voters[0], func(n *node.Node, done func(error)) {
		if len(n.Lease.Voters()) == 1 { // it worked, but the answer was lost in a crash
			done(nil)
			return
		}
		n.Lease.Recover(done)
	})
}

// insist makes an operator's call until it succeeds, after the faults have ended if need be.
func (c *chaos) insist(what string, at *sim.Host, call func(*node.Node, func(error))) {
	c.repair, c.votersChanged = what, true
	var try func()
	try = func() {
		if c.repair == "" {
			return
		}
		c.sim.After(retryPeriod, try)
		c.log.Info("trying to "+what, "at", at.Name)
		at.Do(func() {
			call(at.Node, func(err error) {
				if c.log.Info("tried to "+what, "error", err); err == nil {
					c.repair = ""
					c.note("the operator managed to %s", what)
				}
			})
		})
	}
	c.sim.After(c.between(0, 8*time.Second), try)
}

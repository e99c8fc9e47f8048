package sim

import (
	"errors"

	"manetd/internal/lock"
	"manetd/internal/node"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

// checkLock refuses at once a workload whose lock could never be defined.
func (s *Sim) checkLock() error {
	l := s.World.Lock
	if l == nil {
		return nil
	}
	mode, err := lock.ParseMode(l.Mode)
	if err != nil {
		return err
	}
	return s.Hosts[0].Node.Locks.Check(lock.Definition{Name: l.Name, Slots: l.Slots, Algorithm: l.Algorithm, Mode: mode})
}

// DefineLock implements workload.LockDriver.
func (s *Sim) DefineLock(index int, l history.Lock, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) {
		mode, err := lock.ParseMode(l.Mode)
		if err != nil {
			answer(err)
			return
		}
		n.Locks.Define(lock.Definition{Name: l.Name, Slots: l.Slots, Algorithm: l.Algorithm, Mode: mode}, answer)
	})
}

// Acquire implements workload.LockDriver.
func (s *Sim) Acquire(index int, l history.Lock, on func(workload.LockEvent)) func() {
	var claim *lock.Claim
	broke := func(err error) { on(workload.LockEvent{Err: err}) }
	c := s.dial(index, broke, func(c *call, n *node.Node) {
		mode, err := lock.ParseMode(l.Mode)
		if err == nil {
			claim, err = n.Locks.Acquire(lock.Request{Name: l.Name, Slots: l.Slots, Mode: mode}, func(e lock.Event) {
				event := lockEvent(c.host.Clock, e)
				c.tell(func() { on(event) })
			})
		}
		if err != nil {
			c.fail(err)
		}
	})
	return func() {
		c.close(func() {
			if claim != nil {
				claim.Close()
			}
		})
	}
}

func lockEvent(clock *Clock, e lock.Event) workload.LockEvent {
	switch e.Kind {
	case lock.Granted, lock.Renewed:
		return workload.LockEvent{Slot: e.Slot, Fence: e.Fence, Expires: clock.True(e.Expires)}
	case lock.Lost:
		return workload.LockEvent{Lost: true}
	case lock.Refused:
		return workload.LockEvent{Err: e.Err}
	default:
		return workload.LockEvent{Waiting: "waiting: " + e.Reason}
	}
}

// Release implements workload.LockDriver.
func (s *Sim) Release(index int, name string, slot int, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) {
		n.Locks.Release(name, slot, func(err error) {
			if errors.Is(err, lock.ErrNotHeld) {
				err = nil
			}
			answer(err)
		})
	})
}

func viewLocks(n *node.Node, view *history.View) {
	view.LocksReady, view.Tokens = n.Locks.Ready(), n.Locks.Tokens()
	for _, v := range n.Lease.Voters() {
		view.Voters = append(view.Voters, v.Name)
	}
}

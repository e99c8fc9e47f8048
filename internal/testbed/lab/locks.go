package lab

import (
	"context"
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

// DefineLock implements workload.LockDriver.
func (d *Driver) DefineLock(node int, lock history.Lock, done func(error)) {
	d.command(node, done, func(n *Node) error {
		return n.Client.DefineLock(d.ctx, lock.Name, client.LockDefinition{Slots: lock.Slots, Algorithm: lock.Algorithm, Mode: lock.Mode})
	})
}

// Acquire implements workload.LockDriver.
func (d *Driver) Acquire(node int, lock history.Lock, on func(workload.LockEvent)) func() {
	ctx, hangUp := context.WithCancel(d.ctx)
	tell := func(e workload.LockEvent) { d.post(ctx, func() { on(e) }) }
	go func() {
		request, err := d.lab.Nodes[node].Client.RequestLock(ctx, lock.Name, client.LockOptions{Slots: lock.Slots, Mode: lock.Mode})
		if err == nil {
			context.AfterFunc(ctx, func() { request.Close() })
			err = d.follow(request, tell)
		}
		if err != nil {
			tell(workload.LockEvent{Err: err})
		}
	}()
	return hangUp
}

// follow passes on a request's events until it is lost or breaks.
func (d *Driver) follow(request *client.LockRequest, tell func(workload.LockEvent)) error {
	var grant workload.LockEvent
	for {
		e, err := request.Next()
		if err != nil {
			return err
		}
		switch e.Event {
		case client.LockWaiting:
			tell(workload.LockEvent{Waiting: "waiting: " + e.Reason})
		case client.LockGranted, client.LockRenewed:
			if e.Event == client.LockGranted {
				grant = workload.LockEvent{Slot: *e.Slot, Fence: e.Fence, Expires: history.Never}
			}
			if e.ExpiresBoottimeNS != 0 {
				grant.Expires = time.Duration(e.ExpiresBoottimeNS) - d.lab.air.epoch
			}
			tell(grant)
		case client.LockLost:
			tell(workload.LockEvent{Lost: true})
			return nil
		case client.LockRefused:
			return errors.New(e.Error)
		}
	}
}

// Release implements workload.LockDriver.
func (d *Driver) Release(node int, lock string, slot int, done func(error)) {
	d.command(node, done, func(n *Node) error {
		err := n.Client.Release(d.ctx, lock, slot)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
			return nil // the slot is not this node's
		}
		return err
	})
}

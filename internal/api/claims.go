package api

import (
	"cmp"
	"net"
	"sync"
	"time"

	"manetd/client"
	"manetd/internal/hostclock"
	"manetd/internal/lease"
	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/proto"
)

// claims is the open lock requests of this daemon's clients. It belongs to the node's loop.
type claims struct {
	open    map[*claim]struct{}
	times   *metrics.LockTimes
	leaving bool
	parting int      // hand-overs under way
	drained []func() // called once a node that is leaving has no leased grant left
}

var errLeaving = slot.Errorf(lock.ErrUnavailable, "this node has left, and takes no lock until `manetd leave --cancel` or a restart")

// claim is one request. Only its mailbox may be touched off the loop.
type claim struct {
	table  *claims
	conn   net.Conn
	name   string
	env    *proto.Env
	inner  *lock.Claim
	timer  *proto.Timer // the timeout, and later the end of an evicted grant
	again  *proto.Timer // tells the expiry anew
	since  proto.Time   // of the request, and later of the grant
	reason string       // why it waits
	grant  lock.Event   // with the latest expiry that the client was sent; zero while waiting
	ended  bool         // the client has been sent its last event

	mu      sync.Mutex
	mailbox []lock.Event
	ready   chan struct{}
}

func (c *claim) open(n *node.Node, req lock.Request, timeout time.Duration) {
	c.name, c.env, c.since = req.Name, n.Env, n.Env.Now()
	c.table.reap(req.Name)
	err := errLeaving
	if !c.table.leaving {
		c.inner, err = n.Locks.Acquire(req, c.notify)
	}
	if err != nil {
		c.post(lock.Event{Kind: lock.Refused, Err: err})
		return
	}
	c.table.open[c] = struct{}{}
	c.timer = n.Env.NewTimer(func() {
		if c.grant.Kind == 0 {
			c.refuse(slot.Errorf(lock.ErrBusy, "timed out after %v: %s", timeout, cmp.Or(c.reason, "no slot came")))
		}
		c.close()
	})
	c.again = n.Env.NewTimer(func() { c.notify(lock.Event{Kind: lock.Renewed, Expires: c.grant.Expires}) })
	if timeout > 0 {
		c.timer.After(timeout)
	}
}

func (c *claim) notify(e lock.Event) {
	if c.ended {
		return
	}
	switch e.Kind {
	case lock.Waiting:
		c.reason = e.Reason
	case lock.Granted:
		c.timer.Stop()
		c.table.times.Waited(e.Mode, c.env.Since(c.since))
		c.grant, c.since = e, c.env.Now()
	case lock.Renewed:
		c.grant.Expires = e.Expires
		e = c.grant
		e.Kind = lock.Renewed
	case lock.Lost:
		c.lose(e.Reason)
		return
	case lock.Refused:
		c.refuse(e.Err)
		return
	}
	c.post(e)
	if e.Kind != lock.Waiting && e.Mode == lock.Leased {
		c.remind()
	}
}

// remind tells a holder its expiry once more, just before it would stop. The last
// one allowed for slewing all through the lease, and little of that is left now.
func (c *claim) remind() {
	const spare = 100 * time.Millisecond
	if at := c.grant.Expires.Add(-client.StopMargin - hostclock.Slewed(lease.Length) - spare); at > c.env.Now() {
		c.again.At(at)
	}
}

func (c *claim) refuse(err error) {
	c.post(lock.Event{Kind: lock.Refused, Err: err})
	c.close()
}

// lose tells the client to stop. A leased slot is kept until it has hung up, or
// until the last expiry that it was promised.
func (c *claim) lose(reason string) {
	c.ended = true
	c.post(lock.Event{Kind: lock.Lost, Reason: reason})
	c.timer.At(c.grant.Expires)
}

// close may be called again.
func (c *claim) close() {
	if _, open := c.table.open[c]; !open {
		return
	}
	delete(c.table.open, c)
	c.ended = true
	c.timer.Stop()
	c.again.Stop()
	c.inner.Close()
	if c.grant.Kind != 0 {
		c.table.times.Held(c.grant.Mode, c.env.Since(c.since))
	}
	c.table.checkDrained()
}

// post keeps only the latest of a run of like events, so a client that has
// stopped reading costs four events at most.
func (c *claim) post(e lock.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.mailbox) - 1; last >= 0 && c.mailbox[last].Kind == e.Kind {
		c.mailbox = c.mailbox[:last]
	}
	c.mailbox = append(c.mailbox, e)
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

func (c *claim) take() []lock.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	events := c.mailbox
	c.mailbox = nil
	return events
}

// reap closes the grants of a lock whose clients have hung up unnoticed so far.
// Otherwise an owner that closes and asks again could be given a second sticky slot.
func (t *claims) reap(name string) {
	for c := range t.open {
		if c.name == name && c.grant.Kind != 0 && hasHungUp(c.conn) {
			c.close()
		}
	}
}

// hush ends the claim on a sticky or roaming slot without a word, for a holder
// that is about to release the slot and need not be stopped for having lost it.
func (t *claims) hush(name string, n int) {
	for c := range t.open {
		if c.name == name && c.grant.Slot == n && c.grant.Expires == proto.Never {
			c.close()
		}
	}
}

// drain refuses waiters and new requests and tells leased holders to stop. It
// calls done once no promise to any of them is outstanding.
func (t *claims) drain(done func()) {
	t.leaving = true
	for c := range t.open {
		switch {
		case c.grant.Kind == 0:
			c.refuse(errLeaving)
		case c.grant.Mode == lock.Leased && !c.ended:
			c.lose("this node is leaving the mesh")
		}
	}
	t.drained = append(t.drained, done)
	t.checkDrained()
}

func (t *claims) checkDrained() {
	if len(t.drained) == 0 {
		return
	}
	for c := range t.open {
		if c.grant.Mode == lock.Leased {
			return
		}
	}
	waiting := t.drained
	t.drained = nil
	for _, done := range waiting {
		done()
	}
}

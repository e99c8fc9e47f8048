package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrLockLost is wrapped by the cause of a grant's context that ended because
// the slot can no longer be relied on.
var ErrLockLost = errors.New("the lock was lost")

// clockCheck bounds how long after a suspend a blocked holder is woken, since
// Go's timers do not count the time asleep.
const clockCheck = 50 * time.Millisecond

// Grant is a slot that this process holds. It is safe for use by several goroutines.
type Grant struct {
	Slot  int
	Fence uint64 // rises within a slot: pass it to the resource with every order
	Mode  string

	request *LockRequest
	expires atomic.Int64 // on CLOCK_BOOTTIME; 0 for a slot with no lease
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

// Lock waits for a slot of the named lock. The caller must Close the grant once
// its work has stopped; until then the slot is kept, even after ctx has ended.
func (c *Client) Lock(ctx context.Context, name string, opts LockOptions) (*Grant, error) {
	request, granted, err := c.acquire(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	g := &Grant{Slot: *granted.Slot, Fence: granted.Fence, Mode: granted.Mode, request: request}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	g.expires.Store(granted.ExpiresBoottimeNS)
	go g.follow()
	if granted.ExpiresBoottimeNS != 0 {
		g.watchClock()
	}
	return g, nil
}

// Context ends StopMargin before the grant expires, when the slot is lost, on
// Close, or with the context given to Lock. Its Err and Done read the clock, so
// a process that wakes from suspend or a pause finds it ended at once.
func (g *Grant) Context() context.Context { return grantContext{g.ctx, g} }

// Expires returns the latest expiry promised, as a reading of Boottime. It is 0
// for a sticky or roaming slot.
func (g *Grant) Expires() time.Duration { return time.Duration(g.expires.Load()) }

// Close frees a leased slot. A sticky or roaming one stays taken until Release.
func (g *Grant) Close() error {
	g.cancel(nil)
	return g.request.Close()
}

func (g *Grant) follow() {
	for {
		e, err := g.request.Next()
		switch {
		case err != nil && g.Expires() != 0:
			g.cancel(fmt.Errorf("%w: the daemon went away", ErrLockLost))
			return
		case err != nil: // a slot with no lease outlasts the daemon
			return
		case e.Event == LockLost:
			g.cancel(fmt.Errorf("%w: %s", ErrLockLost, e.Reason))
		case e.Event == LockRenewed && e.ExpiresBoottimeNS > g.expires.Load():
			g.expires.Store(e.ExpiresBoottimeNS)
		}
	}
}

func (g *Grant) checkClock() {
	if expires := g.Expires(); expires != 0 && Boottime() >= expires-StopMargin {
		g.cancel(fmt.Errorf("%w: its lease was not renewed in time", ErrLockLost))
	}
}

func (g *Grant) watchClock() {
	if g.checkClock(); g.ctx.Err() == nil {
		time.AfterFunc(min(g.Expires()-StopMargin-Boottime(), clockCheck), g.watchClock)
	}
}

type grantContext struct {
	context.Context //nolint:containedctx // this is a context
	grant           *Grant
}

func (c grantContext) Done() <-chan struct{} {
	c.grant.checkClock()
	return c.Context.Done()
}

func (c grantContext) Err() error {
	c.grant.checkClock()
	return c.Context.Err()
}

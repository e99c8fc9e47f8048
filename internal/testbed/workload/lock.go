package workload

import (
	"fmt"
	"math/rand/v2"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
)

// locks has nodes take locks, hold them and let go.
type locks struct {
	*Run
	cfg     *scenario.Lock
	record  *history.Locks
	random  *rand.Rand
	defined []bool
	clients map[[2]int]*lockClient // by lock and node
	open    int                    // requests that are not finished
}

func startLocks(r *Run) func() bool {
	cfg := r.world.Lock
	if cfg == nil {
		return nil
	}
	w := &locks{Run: r, cfg: cfg, record: &history.Locks{}, random: r.world.Stream("lock choices"), clients: map[[2]int]*lockClient{}}
	r.History.Locks, r.locks = w.record, w
	for i := range cfg.Count {
		lock := history.Lock{Name: cfg.Name, Slots: cfg.Slots, Mode: cfg.Mode, Algorithm: cfg.Algorithm}
		if cfg.Count > 1 {
			lock.Name = fmt.Sprintf("%s-%d", cfg.Name, i+1)
		}
		w.record.Locks = append(w.record.Locks, lock)
		// A plain lock springs into being on first use.
		if w.defined = append(w.defined, lock.Leased() && lock.Algorithm == ""); !w.defined[i] {
			w.define(i, 0)
		}
	}
	if cfg.Saturate {
		r.at(r.world.LoadStart, w.saturate)
	} else {
		r.poisson("lock", cfg.Rate, cfg.Nodes, func(node int) { w.client(w.random.IntN(cfg.Count), node).want() })
	}
	return func() bool { return w.open == 0 }
}

// AskForLocks has a node take each lock of the workload for a moment, however long it must wait.
func (r *Run) AskForLocks(node int) {
	for lock := range r.History.Locks.Locks {
		r.locks.client(lock, node).enqueue(0, 0)
	}
}

// define asks one node after another until one succeeds.
func (w *locks) define(lock, node int) {
	w.driver.DefineLock(node, w.record.Locks[lock], func(err error) {
		if err == nil {
			w.defined[lock], w.record.DefineErr = true, ""
			return
		}
		w.record.DefineErr = err.Error()
		w.after(retryPause, func() { w.define(lock, (node+1)%len(w.History.Nodes)) })
	})
}

func (w *locks) saturate() {
	for lock := range w.record.Locks {
		for _, node := range w.world.Select(w.cfg.Nodes) {
			w.client(lock, node).want()
		}
	}
}

func (w *locks) client(lock, node int) *lockClient {
	key := [2]int{lock, node}
	if w.clients[key] == nil {
		w.clients[key] = &lockClient{locks: w, index: lock, lock: w.record.Locks[lock], node: node}
	}
	return w.clients[key]
}

// lockClient is one node's user of one lock. Its requests take turns.
type lockClient struct {
	*locks
	index, node int
	lock        history.Lock
	queue       []*turn // the first is under way
}

// turn is a request and the client's state in it.
type turn struct {
	*history.LockRequest
	hold    time.Duration
	timeout time.Duration // 0 for none
	close   func()        // of the call to the daemon; nil between calls
	holding bool          // that call has been granted
	worked  bool          // the hold time is up
	over    bool
}

func (c *lockClient) want() {
	c.enqueue(c.cfg.Hold+time.Duration(c.random.Int64N(int64(c.cfg.HoldJitter)+1)), c.cfg.Timeout)
}

func (c *lockClient) enqueue(hold, timeout time.Duration) {
	t := &turn{
		LockRequest: &history.LockRequest{
			Lock: c.index, Node: c.node, Made: c.driver.Now(),
			Granted: history.Never, Released: history.Never,
		},
		hold: hold, timeout: timeout,
	}
	c.record.Requests = append(c.record.Requests, t.LockRequest)
	c.open++
	if c.queue = append(c.queue, t); len(c.queue) == 1 {
		c.begin(t)
	}
}

func (c *lockClient) begin(t *turn) {
	// A client that walked away from another mode might own a slot and not know it.
	if t.timeout > 0 && c.lock.Leased() {
		c.after(t.timeout, func() {
			if t.Granted == history.Never && !t.over {
				t.Dropped, t.DroppedAt = true, c.driver.Now()
				c.finish(t, 0)
			}
		})
	}
	c.ask(t)
}

func (c *lockClient) ask(t *turn) {
	switch {
	case t.over:
	case c.defined[c.index]:
		t.close = c.driver.Acquire(c.node, c.lock, func(e LockEvent) { c.heard(t, e) })
	default:
		t.Err = "the lock is not defined yet: " + c.record.DefineErr
		c.after(retryPause, func() { c.ask(t) })
	}
}

func (c *lockClient) heard(t *turn, e LockEvent) {
	switch {
	case t.over || c.over:
	case e.Waiting != "":
		t.Err = e.Waiting
	case e.Err != nil || e.Lost:
		c.broken(t, e.Err)
	case t.holding:
		t.Expires = max(t.Expires, e.Expires)
	case t.Granted == history.Never:
		t.Granted, t.Slot, t.Fence, t.Expires, t.holding = c.driver.Now(), e.Slot, e.Fence, e.Expires, true
		c.after(t.hold, func() {
			if t.worked = true; t.holding {
				c.release(t)
			}
		})
	default:
		t.Regained = append(t.Regained, history.Regrant{At: c.driver.Now(), Slot: e.Slot, Fence: e.Fence})
		if t.holding = true; t.worked {
			c.release(t)
		}
	}
}

// broken deals with a call that was refused or lost its grant, or whose daemon died.
func (c *lockClient) broken(t *turn, err error) {
	if err != nil {
		t.Err = err.Error()
	}
	t.hangUp()
	switch {
	case c.lock.Leased() && t.Granted != history.Never:
		t.Lost = true
		c.finish(t, retryPause)
	case c.lock.Leased() && !c.isRunning(c.node):
		t.Dropped, t.DroppedAt = true, c.driver.Now()
		c.finish(t, retryPause)
	default:
		// A sticky or roaming slot may be ours by now, so the client must find out.
		t.Errors++
		c.after(retryPause, func() { c.ask(t) })
	}
}

func (t *turn) hangUp() {
	if t.close != nil {
		t.close()
	}
	t.close, t.holding = nil, false
}

func (c *lockClient) release(t *turn) {
	t.Released = min(t.Released, c.driver.Now())
	t.hangUp()
	if c.lock.Leased() {
		c.finish(t, 0)
		return
	}
	c.driver.Release(c.node, c.lock.Name, t.Slot, func(err error) {
		if err == nil {
			c.finish(t, 0)
			return
		}
		t.Err = err.Error()
		c.after(retryPause, func() { c.release(t) })
	})
}

// finish ends a turn, and begins the next after a pause.
func (c *lockClient) finish(t *turn, pause time.Duration) {
	t.hangUp()
	t.over = true
	c.after(pause, func() {
		c.open--
		if c.queue = c.queue[1:]; len(c.queue) > 0 {
			c.begin(c.queue[0])
		} else if c.cfg.Saturate && c.driver.Now() < c.world.LoadEnd {
			c.want()
		}
	})
}

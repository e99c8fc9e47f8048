package trial

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"manetd/bench/result"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// failover crashes a lock's holder while another node waits, and times the next
// grant. It adds its requests to the lock workload's, for the checkers.
type failover struct {
	run    *workload.Run
	driver workload.Driver
	world  *scenario.World
	random *rand.Rand

	kills   int
	seconds []float64
	err     error
}

func startFailover(run *workload.Run, d workload.Driver, w *scenario.World, kills int) *failover {
	f := &failover{run: run, driver: d, world: w, random: w.Stream("failover"), kills: kills}
	d.After(w.LoadStart-d.Now(), f.round)
	run.Await(f.finished)
	return f
}

func (f *failover) finished() bool { return f.err != nil || len(f.seconds) == f.kills }

func (f *failover) round() {
	if f.finished() {
		return
	}
	holder, waiter, ok := f.pickPair()
	if !ok {
		f.err = errors.New("every node left is a voter or holds the mesh together: use more nodes")
		return
	}
	// The crash falls anywhere in the lease's cycle of renewal.
	hold := time.Second + time.Duration(f.random.Int64N(int64(3*time.Second)))
	f.acquire(holder, func(func()) {
		crashAt := f.driver.Now() + hold
		f.driver.After(hold, func() {
			crash := scenario.Event{Kind: scenario.Crash, Node: holder}
			f.run.Disturb(f.world.Describe(crash))
			f.driver.Apply(crash)
		})
		f.acquire(waiter, func(release func()) {
			f.seconds = append(f.seconds, (f.driver.Now() - crashAt).Seconds())
			release()
			f.round()
		})
	})
}

// pickPair chooses a holder that is no voter and whose loss splits nothing, and any other node.
func (f *failover) pickPair() (holder, waiter int, ok bool) {
	truth := f.driver.Truth()
	for _, holder := range f.random.Perm(len(truth.Running)) {
		rest := truth.Links.Parts(func(node int) bool { return truth.Running[node] && node != holder })
		if truth.Running[holder] && !f.world.Nodes[holder].Voter && len(rest) == 1 {
			return holder, rest[0][f.random.IntN(len(rest[0]))], true
		}
	}
	return 0, 0, false
}

func (f *failover) acquire(node int, granted func(release func())) {
	record := f.run.History.Locks
	r := &history.LockRequest{Node: node, Made: f.driver.Now(), Granted: history.Never, Released: history.Never}
	record.Requests = append(record.Requests, r)
	var hangUp func()
	hangUp = f.driver.Acquire(node, record.Locks[0], func(e workload.LockEvent) {
		switch {
		case e.Waiting != "":
		case r.Granted != history.Never:
			r.Expires, r.Lost = max(r.Expires, e.Expires), e.Lost || e.Err != nil
		case e.Err != nil:
			f.err = fmt.Errorf("%s asked for the lock: %w", f.world.Nodes[node].Name, e.Err)
		default:
			r.Granted, r.Slot, r.Fence, r.Expires = f.driver.Now(), e.Slot, e.Fence, e.Expires
			granted(func() {
				r.Released = f.driver.Now()
				hangUp()
			})
		}
	})
}

func (f *failover) report(figures result.Figures) error {
	if !f.finished() {
		return fmt.Errorf("only %d of %d crashes were followed by a grant", len(f.seconds), f.kills)
	}
	if f.err == nil {
		figures["failover.median_s"], figures["failover.max_s"] = result.Median(f.seconds), slices.Max(f.seconds)
	}
	return f.err
}

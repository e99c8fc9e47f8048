// Package workload plays a scenario against a mesh, as its clients would, and
// writes down what happens. It is written once, against Driver, for both the
// simulator and the lab.
package workload

import (
	"slices"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
)

// workloads has one line for each. A workload starts when the run does, and
// returns a test of whether it has nothing outstanding, or nil if the scenario
// does not ask for it.
var workloads = []func(*Run) (idle func() bool){
	startLocks,
	startBroadcast,
	startOrder,
	startTime,
	startDevices,
	startAreas,
	startFallbacks,
	startQueries,
}

const (
	retryPause = 250 * time.Millisecond // before a client tries again after an error
	pollPeriod = 100 * time.Millisecond // of the waits for readiness and for the end
	calmPeriod = time.Second            // how often the links are compared
	closing    = 3                      // snapshots of a still mesh, a second apart
)

// Run is a scenario being played. Its methods belong to the driver's loop.
type Run struct {
	History *history.History

	driver Driver
	world  *scenario.World
	idle   []func() bool
	done   func()
	over   bool

	locks   *locks     // nil without that workload
	queries *queryLoad // likewise

	airAtStart history.Air
	running    []bool        // nil after a fault, until someone asks
	links      history.Graph // when last compared
	parts      history.Graph
}

// Start begins the world's faults and workloads. Call it on the driver's loop at
// time zero. It calls done when the history is complete: as soon after the load
// as all work is finished, and at the latest a few seconds after the world's end.
func Start(d Driver, w *scenario.World, done func()) *Run {
	h := &history.History{Voters: w.Voters, Ready: history.Never, Start: w.LoadStart, Stop: w.LoadEnd}
	for _, n := range w.Nodes {
		h.Nodes = append(h.Nodes, n.Name)
	}
	r := &Run{History: h, driver: d, world: w, done: done}
	for _, e := range w.Events {
		r.at(e.At, func() {
			r.Disturb(w.Describe(e))
			if d.Apply(e); e.Kind == scenario.Restart {
				r.Restarted(e.Node)
			}
		})
	}
	r.at(w.LoadStart, func() { d.Air(func(a history.Air) { r.airAtStart = a }) })
	for _, start := range workloads {
		if idle := start(r); idle != nil {
			r.Await(idle)
		}
	}
	r.awaitReady(0)
	r.Every(calmPeriod, r.compareLinks)
	r.at(w.LoadEnd, r.awaitEnd)
	return r
}

// Disturb records a fault, or its end. Start does so for the scenario's own.
func (r *Run) Disturb(what string) {
	now := r.driver.Now()
	r.History.Faults = append(r.History.Faults, history.Fault{At: now, What: what})
	r.History.Calm = history.Calm{Parts: now, Links: now}
	r.running = nil
	if r.queries != nil {
		r.after(0, r.queries.noteReach) // once it has been done
	}
}

// Restarted tells the clients that a node has a new daemon. Start does so for the scenario's own.
func (r *Run) Restarted(node int) {
	if r.queries != nil {
		r.queries.boot(node)
	}
}

func (r *Run) isRunning(node int) bool {
	if r.running == nil {
		r.running = r.driver.Truth().Running
	}
	return r.running[node]
}

// Await keeps the run going, within its grace, until idle returns true.
func (r *Run) Await(idle func() bool) { r.idle = append(r.idle, idle) }

// Driver returns the mesh that is being played.
func (r *Run) Driver() Driver { return r.driver }

// after is the driver's, but does nothing once the history is complete.
func (r *Run) after(d time.Duration, run func()) {
	r.driver.After(d, func() {
		if !r.over {
			run()
		}
	})
}

func (r *Run) at(at time.Duration, run func()) { r.after(max(at-r.driver.Now(), 0), run) }

// Every calls run now and then once a period, until the history is complete.
func (r *Run) Every(period time.Duration, run func()) {
	run()
	r.after(period, func() { r.Every(period, run) })
}

// poisson calls run at each arrival of the load, with the node that it falls to.
func (r *Run) poisson(purpose string, rate float64, nodes scenario.Names, run func(node int)) {
	next := r.world.Arrivals(purpose, rate, nodes)
	var plan func()
	plan = func() {
		if at, node, ok := next(); ok {
			r.at(at, func() {
				run(node)
				plan()
			})
		}
	}
	plan()
}

// awaitReady waits for each node in turn to list all the others and to be able to take locks.
func (r *Run) awaitReady(node int) {
	h := r.History
	if node == len(h.Nodes) {
		h.Ready = r.driver.Now()
		return
	}
	r.driver.View(node, func(v history.View, err error) {
		if err == nil && len(v.Members) == len(h.Nodes) && (v.LocksReady || len(h.Voters) == 0) {
			r.awaitReady(node + 1)
		} else if r.driver.Now() < h.Stop {
			r.after(pollPeriod, func() { r.awaitReady(node) })
		}
	})
}

func (r *Run) compareLinks() {
	truth, calm := r.driver.Truth(), &r.History.Calm
	if !truth.AllLinks.Equal(r.links) {
		r.links, calm.Links = truth.AllLinks, r.driver.Now()
	}
	if parts := history.Graph(truth.Parts()); !parts.Equal(r.parts) {
		r.parts, calm.Parts = parts, r.driver.Now()
	}
}

func (r *Run) awaitEnd() {
	now, settled := r.driver.Now(), r.History.Calm.Links+check.Settling
	busy := slices.ContainsFunc(r.idle, func(idle func() bool) bool { return !idle() })
	settling := now < settled && settled <= r.world.End
	if now < r.world.End && (busy || settling || now <= r.world.FaultsEnd) {
		r.after(pollPeriod, r.awaitEnd)
		return
	}
	r.close()
}

func (r *Run) close() {
	r.compareLinks()
	TakeSnapshot(r.driver, func(s history.Snapshot) {
		h := r.History
		if s.At < h.Calm.Links+check.Settling {
			h.Closing = nil
		} else if h.Closing = append(h.Closing, s); len(h.Closing) < closing {
			r.after(time.Second, r.close)
			return
		}
		r.driver.Air(func(a history.Air) {
			h.Final, h.Air, h.End = s, a.Since(r.airAtStart), r.driver.Now()
			r.over = true
			r.done()
		})
	})
}

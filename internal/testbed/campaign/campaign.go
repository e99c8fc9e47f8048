// Package campaign hunts for bugs with many short simulations. One seed gives a
// small mesh, its load and its faults. After the faults have been undone, every
// request must be granted and every promise must have been kept.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"manetd/internal/lock"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// DefaultDuration is long enough for several leases to run out, one after another.
const DefaultDuration = 30 * time.Second

// Options are the same for every trial of a campaign.
type Options struct {
	Duration time.Duration // of the faults and movement; some loads go on for longer

	// These are drawn from the seed unless they are set; the algorithm is the default.
	Algorithm, Mode string
	Slots           int
	Faults          []string // some of Faults()

	// Order gives every trial ordered messages, and not just some.
	Order bool
	// All gives every trial places, and the load of every service.
	All bool

	// Plant is one of Plants, or empty.
	Plant string
	// Log, if set, is told of the world, the faults and the nodes' logs.
	Log slog.Handler
}

// Trial runs one seed. A panic of the stack is a violation like any other.
func Trial(seed uint64, opts Options) (r *report.Report, err error) {
	s, err := start(seed, opts)
	if err != nil {
		return nil, err
	}
	w := s.World
	defer func() {
		if p := recover(); p != nil {
			found := check.Violation{Check: "panic", At: s.Now(), Detail: fmt.Sprintf("%v\n%s", p, debug.Stack())}
			r = &report.Report{Testbed: "simulator", Seed: seed, Nodes: len(w.Nodes), Violations: []check.Violation{found}}
		}
	}()
	log := s.Logger()
	log.Info("world", "links", s.Truth().AllLinks, "field", w.Movement.Width, "no_position", w.Position.Unknown, "voters", w.Voters, "radio", w.Radio)
	log.Info("load", "until", w.LoadEnd, "lock", w.Lock, "broadcast", w.Broadcast, "order", w.Order, "area", w.Area, "query", w.Query, "time", w.Time)
	c := &chaos{dice: dice{w.Stream("campaign faults")}, sim: s, log: log, only: opts.Faults, until: w.LoadStart + opts.Duration}
	h := s.Play(c.start)
	logRequests(log, h)
	r = report.New("simulator", seed, h)
	// The grace is far longer than the backlog, so even slow progress is a failure here.
	stuck := func(what string) {
		r.Violations = append(r.Violations, check.Violation{Check: "progress", At: h.End, Detail: what})
	}
	if waiting := r.Figure("locks", "never_granted"); waiting > 0 && len(r.Violations) == 0 {
		stuck(fmt.Sprintf("%v requests were never granted", waiting))
	}
	if c.repair != "" {
		stuck("an operator could not " + c.repair)
	}
	return r, nil
}

// start gives up a drawn mode, or number of slots, that the algorithm cannot serve.
func start(seed uint64, opts Options) (s *sim.Sim, err error) {
	if opts.Duration <= 0 {
		return nil, fmt.Errorf("the duration is %v: give one above zero, like 30s", opts.Duration)
	}
	if err := opts.checkPlant(); err != nil {
		return nil, err
	}
	for _, name := range opts.Faults {
		if !slices.Contains(Faults(), name) {
			return nil, fmt.Errorf("there is no fault %q: use some of %s", name, strings.Join(Faults(), ","))
		}
	}
	for _, plainer := range []Options{{}, {Mode: "leased"}, {Slots: 1}, {Mode: "leased", Slots: 1}} {
		fitted := opts
		fitted.Mode, fitted.Slots = cmp.Or(opts.Mode, plainer.Mode), cmp.Or(opts.Slots, plainer.Slots)
		var w *scenario.World
		if w, err = drawWorld(seed, fitted); err != nil {
			return nil, err
		}
		if s, err = sim.New(w, sim.Options{Configure: opts.plant, Log: opts.Log}); !errors.Is(err, lock.ErrInvalid) {
			break
		}
	}
	return s, err
}

func logRequests(log *slog.Logger, h *history.History) {
	if !log.Enabled(context.Background(), slog.LevelInfo) {
		return
	}
	for _, r := range h.Locks.Requests {
		line := log.With("node", h.Nodes[r.Node], "lock", h.Locks.Locks[r.Lock].Name, "made", r.Made)
		if r.Granted == history.Never {
			line.Info("request not granted", "dropped", r.Dropped, "last_heard", r.Err)
		} else {
			line.Info("request granted", "at", r.Granted, "until", min(r.Until(), h.End),
				"slot", r.Slot, "fence", fmt.Sprintf("%#x", r.Fence), "lost", r.Lost)
		}
	}
}

// Run tries count seeds from first, on all cores. It calls each with one report
// at a time, in no fixed order. When the context ends it starts no more.
func Run(ctx context.Context, first, count uint64, opts Options, each func(*report.Report)) error {
	var (
		taken   atomic.Uint64
		workers sync.WaitGroup
		mu      sync.Mutex
		failure error
	)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count && ctx.Err() == nil; n = taken.Add(1) {
				r, err := Trial(first+n-1, opts)
				mu.Lock()
				if err == nil {
					each(r)
				} else {
					failure = err
					cancel()
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return failure
}

package lab

import (
	"context"
	"slices"
	"sort"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// Driver is the lab as a workload.Driver. It meets the daemons through their
// API, as any client does. Each call has a goroutine, which posts to one loop.
type Driver struct {
	lab    *Lab
	ctx    context.Context // ends with the loop
	fail   context.CancelCauseFunc
	posted chan func()
	timers []timer // by time, and then in the order set

	traffic *traffic
}

type timer struct {
	at  time.Duration
	run func()
}

// Drive calls begin on a new driver's loop, and runs the loop until done is
// called, the context ends or a fault cannot be applied.
func (l *Lab) Drive(ctx context.Context, begin func(d *Driver, done func())) error {
	d := &Driver{lab: l, posted: make(chan func()), traffic: &traffic{byLife: map[int]map[string]float64{}}}
	d.ctx, d.fail = context.WithCancelCause(ctx)
	defer d.fail(nil)
	over := false
	begin(d, func() { over = true })
	for alarm := time.NewTimer(0); !over; {
		alarm.Stop()
		if len(d.timers) > 0 {
			alarm.Reset(d.timers[0].at - d.Now())
		}
		select {
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		case run := <-d.posted:
			run()
		case <-alarm.C:
			first := d.timers[0]
			d.timers = d.timers[1:]
			first.run()
		}
	}
	return nil
}

// Play runs the world's faults and workloads, and checks every promise. It calls
// begin, if not nil, before the first event. A daemon that dies unasked ends it.
func (l *Lab) Play(ctx context.Context, begin func(*workload.Run)) (*report.Report, error) {
	var run *workload.Run
	var sent *traffic
	before := make(chan map[string]float64, 1)
	err := l.Drive(ctx, func(d *Driver, done func()) {
		sent = d.traffic
		d.After(l.World().LoadStart-d.Now(), func() {
			l.air.beginCounting()
			go func() { before <- sent.totals(ctx, l) }()
		})
		var driver workload.Driver = d
		if l.cfg.Wrap != nil {
			driver = l.cfg.Wrap(d)
		}
		run = workload.Start(driver, l.World(), done)
		d.WatchDaemons()
		if begin != nil {
			begin(run)
		}
	})
	if err != nil {
		return nil, err
	}
	r := report.New("lab", l.World().Seed, run.History)
	r.Sections = append(r.Sections, sentBetween(<-before, sent.totals(ctx, l)), l.air.figures())
	return r, l.Err()
}

// WatchDaemons makes Drive fail soon after a daemon has died unasked.
func (d *Driver) WatchDaemons() {
	if err := d.lab.Err(); err != nil {
		d.fail(err)
	}
	d.After(250*time.Millisecond, d.WatchDaemons)
}

// Now implements workload.Driver.
func (d *Driver) Now() time.Duration { return d.lab.Now() }

// After implements workload.Driver.
func (d *Driver) After(wait time.Duration, run func()) {
	at := d.Now() + wait
	place := sort.Search(len(d.timers), func(i int) bool { return d.timers[i].at > at })
	d.timers = slices.Insert(d.timers, place, timer{at, run})
}

// post has the loop call run, unless the context ends first. It is not for the loop itself.
func (d *Driver) post(ctx context.Context, run func()) {
	unlessEnded := func() {
		if ctx.Err() == nil {
			run()
		}
	}
	select {
	case d.posted <- unlessEnded:
	case <-ctx.Done():
	}
}

// Post has the loop call run, unless the loop is over. It is for the goroutines of a Config.Wrap.
func (d *Driver) Post(run func()) { d.post(d.ctx, run) }

// ask makes one call to a node's daemon, and brings the answer to the loop.
func ask[T any](d *Driver, node int, done func(T, error), call func(*Node) (T, error)) {
	go func() {
		answer, err := call(d.lab.Nodes[node])
		d.post(d.ctx, func() { done(answer, err) })
	}()
}

// command is ask for a call with no answer.
func (d *Driver) command(node int, done func(error), call func(*Node) error) {
	ask(d, node, func(_ struct{}, err error) { done(err) }, func(n *Node) (struct{}, error) { return struct{}{}, call(n) })
}

// Apply implements workload.Driver.
func (d *Driver) Apply(e scenario.Event) {
	if e.Kind == scenario.Crash || e.Kind == scenario.Freeze {
		d.traffic.read(d.ctx, d.lab.Nodes[e.Node])
	}
	if err := d.lab.Apply(e); err != nil {
		d.fail(err)
	}
}

// Truth implements workload.Driver.
func (d *Driver) Truth() history.Truth { return d.lab.Truth() }

// View implements workload.Driver.
func (d *Driver) View(node int, done func(history.View, error)) {
	ask(d, node, done, func(n *Node) (history.View, error) {
		status, err := n.Client.Status(d.ctx)
		view := history.View{Backbone: status.Backbone, LocksReady: status.LocksReady, Tokens: status.Tokens}
		for _, m := range status.Members {
			view.Members = append(view.Members, m.Name)
		}
		return view, err
	})
}

// Air implements workload.Driver. It cannot see into frames, so it lists no messages.
func (d *Driver) Air(done func(history.Air)) {
	var air history.Air
	d.lab.Radio(func(m *radio.Medium, _ time.Duration) {
		air.Frames, air.Bytes = m.Counters().Frames, m.Counters().Bytes
	})
	d.After(0, func() { done(air) })
}

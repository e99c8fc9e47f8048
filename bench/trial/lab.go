package trial

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"manetd/bench/peers"
	"manetd/bench/result"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/workload"
)

// system is software that runs in the nodes of a lab.
type system interface {
	Start(context.Context, *lab.Lab) error // returns when every node can serve
	Wrap(*lab.Driver) workload.Driver
	PIDs(node int) []int
	Judge(*history.History) []check.Violation
	Err() error // of a daemon that died
	Close()
}

func (t Trial) system() system {
	if t.System == result.Peers {
		return &peers.Stack{Tree: t.Peers, All: len(t.Set) == 0}
	}
	return new(manetd)
}

func (t Trial) inLab(ctx context.Context) (r result.Result, err error) {
	w, err := t.world()
	if err != nil {
		return r, err
	}
	w.Plan.Start = mobility.MaxTime // nobody moves until the system is ready
	sys := t.system()
	var driver workload.Driver
	l, err := lab.Start(lab.Config{
		World: w, Binary: t.Binary, Logs: t.Logs,
		Each: func(n *lab.Node) { n.Daemon.Later = true },
		Wrap: func(d *lab.Driver) workload.Driver { driver = sys.Wrap(d); return driver },
	})
	if err != nil {
		return r, err
	}
	defer l.Close()
	defer sys.Close()

	began := time.Now()
	if err := sys.Start(ctx, l); err != nil {
		return r, fmt.Errorf("start: %w", err)
	}
	r.Figures = result.Figures{"ready_s": time.Since(began).Seconds()}
	beginNow(l)

	var h *history.History
	var kills *failover
	load := meter{lab: l, system: sys, figures: r.Figures}
	report, err := l.Play(ctx, func(run *workload.Run) {
		h = run.History
		driver.After(w.LoadStart-driver.Now(), load.begin)
		driver.After(w.LoadEnd-driver.Now(), load.end)
		run.Await(func() bool { return load.over })
		if t.kills > 0 {
			kills = startFailover(run, driver, w, t.kills)
		}
	})
	if err := cmp.Or(err, sys.Err(), load.err); err != nil {
		return r, err
	}
	if kills != nil {
		if err := kills.report(r.Figures); err != nil {
			return r, err
		}
	}
	addReport(r.Figures, report)
	addQuorum(r.Figures, h, w)
	addViolations(&r, sys.Judge(h))
	return r, nil
}

// beginNow moves the start of the world's story to the present. Thus a seed gives
// every system the same movement and requests, however long it took to start.
func beginNow(l *lab.Lab) {
	l.Radio(func(_ *radio.Medium, now time.Duration) {
		w := l.World()
		w.Plan.Start, w.LoadStart, w.LoadEnd, w.End = now, w.LoadStart+now, w.LoadEnd+now, w.End+now
	})
}

package width

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"manetd/bench/await"
	"manetd/client"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/scenario"
)

// mesh is a lab, seen from the node that calls.
type mesh struct {
	*Timer
	lab       *lab.Lab
	near, far *lab.Node
	spare     *lab.Node  // does not vote
	arrivals  chan error // one for each message that a subscriber gets
	held      []*client.Grant
}

// job is a call through the Go client, or a step that prepares for one.
type job func(context.Context, *mesh) error

// feature is one job, and how each way does it. FAR and SPARE stand for those nodes' names.
type feature struct {
	name string
	cli  string // arguments; the body is on standard input
	http string // method and path
	body []byte
	call job

	setUp  job    // what it starts lasts until the feature has been timed
	reset  job    // before each call, and not timed
	tidy   job    // after the last call
	until  string // a call is done at the first line of output with this in it
	awaits int    // arrivals that finish a call
}

// Mesh times every feature on a lab of real daemons.
func (t *Timer) Mesh(nodes int) error {
	fmt.Fprintf(t.Log, "a mesh of %d nodes\n", nodes)
	s := scenario.New()
	s.Nodes.Count = nodes
	w, err := s.Build()
	if err != nil {
		return err
	}
	l, err := lab.Start(lab.Config{World: w, Binary: t.Binary})
	if err != nil {
		return err
	}
	defer l.Close()
	if err := await.Ready(t.Context, l.Unready); err != nil {
		return cmp.Or(l.Err(), err)
	}
	m := &mesh{
		Timer: t, lab: l, near: l.Nodes[0], far: l.Nodes[farthest(l.Truth().Links)],
		spare: l.Nodes[slices.IndexFunc(w.Nodes, func(n scenario.Node) bool { return !n.Voter })],
	}
	for _, f := range features() {
		if t.Only.MatchString(f.name) && t.Context.Err() == nil {
			m.measure(f)
		}
	}
	return l.Err()
}

// farthest returns a node of a connected graph that is most hops from the first.
func farthest(links history.Graph) (far int) {
	for hops := 1; ; hops++ {
		within := history.Within(0, hops, func(from int) []int { return links[from] })
		if len(within) == len(links) {
			return max(far, 1)
		}
		for slices.Contains(within, far) {
			far++
		}
	}
}

func (m *mesh) measure(f feature) {
	ctx, cancel := context.WithCancel(m.Context)
	defer cancel()
	if f.setUp != nil {
		if err := f.setUp(ctx, m); err != nil {
			m.fail(f.name, Go, fmt.Errorf("set up: %w", err))
			return
		}
	}
	var reset step
	if f.reset != nil {
		reset = func(ctx context.Context) error { return f.reset(ctx, m) }
	}
	timeBy := func(way string, offered bool, call step) {
		if offered {
			m.time(f.name, way, reset, func(ctx context.Context) error { return m.awaitArrivals(ctx, call(ctx), f.awaits) })
		}
	}
	timeBy(CLI, f.cli != "", func(ctx context.Context) error { return m.byCLI(ctx, f) })
	timeBy(HTTP, f.http != "", func(ctx context.Context) error { return m.byHTTP(ctx, f) })
	timeBy(Go, f.call != nil, func(ctx context.Context) error { return f.call(ctx, m) })
	if f.tidy != nil {
		if err := f.tidy(ctx, m); err != nil {
			m.fail(f.name, Go, fmt.Errorf("tidy up: %w", err))
		}
	}
}

func (m *mesh) awaitArrivals(ctx context.Context, err error, due int) error {
	for ; due > 0 && err == nil; due-- {
		select {
		case err = <-m.arrivals:
		case <-ctx.Done():
			err = fmt.Errorf("%d subscribers got nothing: %w", due, ctx.Err())
		}
	}
	return err
}

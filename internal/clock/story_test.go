package clock_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/clock"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

const us = time.Microsecond

// mesh is a story in which every clock is off in its own way. As time passes it
// checks the promises that always hold: the bound, and no running backwards.
type mesh struct {
	*simtest.Net
	t    *testing.T
	last map[string]clock.Reading
}

func newMesh(t *testing.T, graph string, options ...simtest.Option) *mesh {
	t.Helper()
	place := func(name string) int { return int(name[len(name)-1]) * 7 % 11 }
	options = append([]simtest.Option{
		simtest.Voters(),
		simtest.Loss(0.05),
		simtest.Clocks(func(name string, o *sim.Oscillator) { o.PPM, o.RxJitter = float64(10*place(name)-50), 10*us }),
		simtest.Configure(func(name string, cfg *node.Config) { cfg.WallClock += int64(place(name)) * int64(time.Minute) }),
	}, options...)
	m := &mesh{Net: simtest.New(t, graph, options...), t: t, last: map[string]clock.Reading{}}
	m.every(50*time.Millisecond, m.watch)
	return m
}

func (m *mesh) every(period time.Duration, run func()) {
	m.After(period, func() {
		run()
		m.every(period, run)
	})
}

func (m *mesh) read(name string) clock.Reading { return m.Node(name).Clock.Read(m.Host(name).Now()) }

func (m *mesh) running() []string {
	return slices.DeleteFunc(m.Names(), func(name string) bool { return !m.Host(name).Running() })
}

func (m *mesh) watch() {
	for _, name := range m.running() {
		r, before := m.read(name), m.last[name]
		if m.last[name] = r; r.Epoch == 0 {
			continue
		}
		if r.Epoch == before.Epoch && r.Mesh <= before.Mesh {
			m.t.Fatalf("%s went back from %+v to %+v", name, before, r)
		}
		if !m.Host(r.Root).Running() {
			continue
		}
		if root := m.read(r.Root); root.Root == r.Root && root.Epoch == r.Epoch && gap(r, root) > r.Bound {
			m.t.Fatalf("%s is %v from its root, and says %+v", name, gap(r, root), r)
		}
	}
}

func gap(a, b clock.Reading) time.Duration { return time.Duration(a.Mesh - b.Mesh).Abs() }

// agree waits until the nodes, or all that run, are synchronized to one of themselves.
func (m *mesh) agree(limit time.Duration, names ...string) clock.Reading {
	m.t.Helper()
	if len(names) == 0 {
		names = m.running()
	}
	m.Within(limit, fmt.Sprint("one mesh time among ", names), func() bool {
		first := m.read(names[0])
		return slices.Contains(names, first.Root) && !slices.ContainsFunc(names, func(name string) bool {
			r := m.read(name)
			return !r.Synchronized || r.Root != first.Root || r.Epoch != first.Epoch
		})
	})
	return m.read(names[0])
}

// stayWithin lets time pass, in which all must be so close to the root.
func (m *mesh) stayWithin(limit, d time.Duration) {
	m.t.Helper()
	for range d / time.Second {
		m.Run(time.Second)
		for _, name := range m.running() {
			r := m.read(name)
			if miss := gap(r, m.read(r.Root)); !r.Synchronized || miss > limit {
				m.t.Fatalf("%s is %v from the root, over %v: %+v", name, miss, limit, r)
			}
		}
	}
}

func (m *mesh) hasProblem(name, code string) bool {
	return slices.ContainsFunc(m.Node(name).Problems(), func(p proto.Problem) bool { return p.Code == code })
}

func chain(n int) string {
	var links []string
	for i := 1; i < n; i++ {
		links = append(links, fmt.Sprintf("n%d-n%d", i, i+1))
	}
	return strings.Join(links, " ")
}

// ladder is six nodes in a row of triangles.
const ladder = "a-b a-c b-c b-d c-d c-e d-e d-f e-f"

// Package timestudy holds the simulated experiments on mesh time: the paper's
// scheme beside ours, and many short trials of the error bound.
package timestudy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"manetd/internal/clock/plain"
	"manetd/internal/fmath"
	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// Row holds the mean errors of the nodes at one distance from the root, in microseconds.
type Row struct {
	Hops       int     `json:"hops"`
	Rounds     int     `json:"rounds"`         // in which such a node set its clock by the paper's scheme
	PaperFresh float64 `json:"paper_fresh_us"` // just after that
	Paper      float64 `json:"paper_us"`       // at any time
	Ours       float64 `json:"ours_us"`
	Bound      float64 `json:"bound_us"` // that ours claimed
}

// Figure15 is the setting of Cao's Figure 15: 50 nodes at 5 m/s, drift of up to
// 1 ppm, and a radio with neither loss nor jitter to speak of. Hops are backbone layers.
func Figure15(runs int, length time.Duration) ([]Row, error) {
	layer := func(h *sim.Host) int { return h.Node.Backbone.Layer() }
	return study(runs, length, layer, func() *scenario.Scenario {
		s := scenario.New()
		s.Nodes.Count, s.Radio.Loss, s.Radio.BitRate = 50, 0, 2e6
		s.Movement.Model, s.Movement.Width, s.Movement.Speed = "rwp", 1000, 5
		// The time that light takes over a radio's range.
		s.Time = &scenario.Time{Period: time.Second, Jitter: 830 * time.Nanosecond, TxStamps: true}
		return s
	})
}

// Strip is a still strip of nodes, two abreast, with the root at one end. Drift
// is up to 1 ppm, and two receivers' timestamps differ by 11 µs, as a standard deviation.
func Strip(hops, runs int, length time.Duration) ([]Row, error) {
	links := []string{"root-a1 root-b1 a1-b1"}
	for i := 2; i <= hops; i++ {
		links = append(links, fmt.Sprintf("a%[1]d-a%[2]d a%[1]d-b%[2]d b%[1]d-a%[2]d b%[1]d-b%[2]d a%[2]d-b%[2]d", i-1, i))
	}
	place := func(h *sim.Host) int { return (h.Index + 1) / 2 }
	return study(runs, length, place, func() *scenario.Scenario {
		s := scenario.FromGraph(strings.Join(links, " "))
		s.Radio.Loss, s.Time = 0, &scenario.Time{Period: time.Second, Jitter: 27 * time.Microsecond, TxStamps: true}
		return s
	})
}

// mean is of durations, in microseconds.
type mean struct {
	sum   time.Duration
	count int
}

func (m *mean) add(d time.Duration) { m.sum, m.count = m.sum+d.Abs(), m.count+1 }
func (m mean) value() float64       { return float64(m.sum) / float64(max(m.count, 1)) / 1e3 }

type tally struct{ fresh, paper, ours, bound mean }

// warmUp is left out of all figures.
const warmUp = 3 * plain.Period

func study(runs int, length time.Duration, distance func(*sim.Host) int, draw func() *scenario.Scenario) ([]Row, error) {
	var byHops []tally
	at := func(h *sim.Host) *tally {
		hops := distance(h)
		byHops = append(byHops, make([]tally, max(0, hops+1-len(byHops)))...)
		return &byHops[hops]
	}
	for seed := range uint64(runs) {
		s := draw()
		s.Seed, s.Settle, s.Duration, s.Nodes.VoterCount = seed+1, 5*time.Second, warmUp+length, new(int)
		s.Clocks = scenario.Clocks{DriftPPM: 1, Offset: 2 * time.Millisecond}
		if err := compare(s, at); err != nil {
			return nil, err
		}
	}
	var rows []Row
	for hops, t := range byHops {
		rows = append(rows, Row{hops, t.fresh.count, t.fresh.value(), t.paper.value(), t.ours.value(), t.bound.value()})
	}
	return slices.DeleteFunc(rows, func(r Row) bool { return r.Rounds == 0 }), nil
}

// compare runs both schemes on the same nodes, with the first node as the root of each.
func compare(s *scenario.Scenario, at func(*sim.Host) *tally) error {
	w, err := s.Build()
	if err != nil {
		return err
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		return err
	}
	root, paper := mesh.Hosts[0], make([]*plain.Service, len(mesh.Hosts))
	paperError := func(h *sim.Host) time.Duration {
		return time.Duration(paper[h.Index].Read(h.Now()) - paper[0].Read(root.Now()))
	}
	under := func(n *node.Node) bool { return mesh.Now() > warmUp && n.Wave.Root() == root.Node.Env.ID }
	set := make([]bool, len(mesh.Hosts))
	for i, h := range mesh.Hosts {
		h.Do(func() { paper[i] = plain.New(h.Node.Env, h.Node.Link, h.Node.Backbone) })
		paper[i].OnSync = func() {
			if set[i] = true; under(h.Node) {
				at(h).fresh.add(paperError(h))
			}
		}
	}
	root.Do(func() { root.Node.Wave.SetRank(1) })
	for drift := w.Stream("time"); mesh.Now() < w.LoadEnd; mesh.Run(time.Second) {
		root.Do(func() { root.Node.Clock.Source(root.Now(), sim.Epoch+int64(root.Now())) })
		truth := root.Node.Clock.Read(root.Now())
		for _, h := range mesh.Hosts[1:] {
			if mesh.Now()%plain.Period == 0 && s.Movement.Model == "rwp" { // the paper draws each drift anew for each round
				h.SetDrift(fmath.Uniform(drift, -1, 1))
			}
			if r := h.Node.Clock.Read(h.Now()); under(h.Node) && set[h.Index] && r.Root == root.Name {
				t := at(h)
				t.paper.add(paperError(h))
				t.ours.add(time.Duration(r.Mesh - truth.Mesh))
				t.bound.add(r.Bound)
			}
		}
	}
	return nil
}

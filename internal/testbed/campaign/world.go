package campaign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"manetd/internal/lease"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

// dice draws a trial's choices.
type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(lo, hi time.Duration) time.Duration {
	return lo + time.Duration(d.Int64N(int64(hi-lo)+1))
}

// drift is mostly at the bound, where a mistake shows. Mesh time's is narrower than a lease's.
func (d dice) drift(s *scenario.Scenario) float64 {
	bound := float64(lease.MaxDrift)
	if s.Time != nil {
		bound = timeDrift
	}
	return pick(d, -bound, bound, -40, 40)
}

const (
	timeDrift = 500 // parts per million
	// aftermath is how long some loads go on after the faults, so that every checker of progress applies.
	aftermath = check.TimeSettling + 5*time.Second
)

func nodeName(i int) string { return string(rune('a' + i)) }

// drawWorld makes a small connected mesh and its load. The faults come later, as it runs.
func drawWorld(seed uint64, opts Options) (*scenario.World, error) {
	s := scenario.New()
	s.Seed = seed
	d := dice{s.Stream("campaign world")}
	size := 3 + d.IntN(6)
	if d.oneIn(3) || opts.All {
		drawField(d, s, size)
	} else {
		s.Movement.Graph = drawGraph(d, size)
	}
	// A short settle lets faults strike while the cluster is being founded.
	s.Settle = pick(d, 0, 4*time.Second, 4*time.Second, 4*time.Second)
	if s.Duration = opts.Duration; d.oneIn(8) {
		s.Duration += aftermath
	}
	s.Grace = 2*s.Duration + 3*time.Minute // the backlog grows for as long as the load lasts
	drawRadio(d, &s.Radio)
	if strings.HasPrefix(opts.Algorithm, "proxy") {
		s.Wired = drawWires(dice{s.Stream("campaign wires")}, size)
	}
	for i, draw := range workloads {
		draw(dice{s.Stream(fmt.Sprint("campaign workload ", i))}, s, opts)
	}
	w, err := s.Build()
	if err == nil && inField(s) {
		err = drawMovement(d, w, opts.Duration)
	}
	if err != nil {
		return nil, err
	}
	w.Voters = nil
	for _, i := range d.Perm(size)[:min(pick(d, 1, 2, 3, 3, 3, 3, 5, 5), size)] {
		w.Voters = append(w.Voters, w.Nodes[i].Name)
	}
	slices.Sort(w.Voters)
	for i := range w.Nodes {
		w.Nodes[i].DriftPPM = d.drift(s)
	}
	return w, nil
}

// drawGraph gives anything from a chain or a tree to a clique.
func drawGraph(d dice, size int) string {
	density, chain := pick(d, 0, 0.2, 0.5, 1), d.oneIn(3)
	var links []string
	for a := 1; a < size; a++ {
		parent := d.IntN(a)
		if chain {
			parent = a - 1
		}
		for b := range a {
			if b == parent || d.Float64() < density {
				links = append(links, nodeName(b)+"-"+nodeName(a))
			}
		}
	}
	return strings.Join(links, " ")
}

// drawWires gives no stations, or one wired network or two.
func drawWires(d dice, size int) (wires []scenario.Wired) {
	rest := d.Perm(size)
	for range pick(d, 0, 1, 1, 1, 1, 2) {
		if len(rest) < 2 {
			break
		}
		wire, count := scenario.Section[scenario.Wired](), 2+d.IntN(len(rest)-1)
		for _, i := range rest[:count] {
			wire.Nodes = append(wire.Nodes, nodeName(i))
		}
		wires, rest = append(wires, *wire), rest[count:]
	}
	return wires
}

// drawRadio makes a channel that stays as it is after the faults stop, so it must leave the mesh usable.
func drawRadio(d dice, r *radio.Config) {
	r.Loss = pick(d, 0, 0.05, 0.05, 0.15)
	r.Duplicate = pick(d, 0, 0, 0.1)
	r.Reorder = pick(d, 0, 0, 0.1)
	r.HoldBack = pick(d, 5*time.Millisecond, 50*time.Millisecond, 500*time.Millisecond)
	r.Delay = pick(d, 0, 0, time.Millisecond, 10*time.Millisecond)
	r.Collisions = d.oneIn(2)
}

package campaign

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"manetd/internal/lease"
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

// drift is mostly at the bound, where a mistake shows.
func (d dice) drift() float64 { return pick[float64](d, -lease.MaxDrift, lease.MaxDrift, -40, 40) }

// workloads has one line for each workload that a trial may run.
var workloads = []func(dice, *scenario.Scenario, Options){
	drawLock,
	drawBroadcast,
	drawOrder,
}

// drawWorld makes a small connected mesh and its load. The faults come later, as it runs.
func drawWorld(seed uint64, opts Options) (*scenario.World, error) {
	s := scenario.New()
	s.Seed = seed
	d := dice{s.Stream("campaign world")}
	size := 3 + d.IntN(6)
	s.Movement.Graph = drawGraph(d, size)
	// A short settle lets faults strike while the cluster is being founded.
	s.Settle = pick(d, 0, 4*time.Second, 4*time.Second, 4*time.Second)
	s.Duration, s.Grace = opts.Duration, 2*opts.Duration+3*time.Minute
	drawRadio(d, &s.Radio)
	if strings.HasPrefix(opts.Algorithm, "proxy") {
		s.Wired = drawWires(dice{s.Stream("campaign wires")}, size)
	}
	for i, draw := range workloads {
		draw(dice{s.Stream(fmt.Sprint("campaign workload ", i))}, s, opts)
	}
	w, err := s.Build()
	if err != nil {
		return nil, err
	}
	w.Voters = nil
	for _, i := range d.Perm(size)[:min(pick(d, 1, 2, 3, 3, 3, 3, 5, 5), size)] {
		w.Voters = append(w.Voters, w.Nodes[i].Name)
	}
	slices.Sort(w.Voters)
	for i := range w.Nodes {
		w.Nodes[i].DriftPPM = d.drift()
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
				links = append(links, fmt.Sprintf("%c-%c", 'a'+b, 'a'+a))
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
			wire.Nodes = append(wire.Nodes, fmt.Sprintf("%c", 'a'+i))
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

func drawLock(d dice, s *scenario.Scenario, opts Options) {
	l := &scenario.Lock{
		Name: "door", Count: pick(d, 1, 1, 2, 3), Slots: pick(d, 1, 1, 2, 3),
		Mode: pick(d, "leased", "leased", "sticky", "roaming"), Algorithm: opts.Algorithm,
		// A hold must be able to outlast a lease, or a wrong expiry would not show.
		HoldJitter: pick(d, 200*time.Millisecond, time.Second, 6*time.Second, 15*time.Second),
		Timeout:    pick(d, 0, 0, 0, 200*time.Millisecond, 3*time.Second),
	}
	l.Mode, l.Slots = cmp.Or(opts.Mode, l.Mode), cmp.Or(opts.Slots, l.Slots)
	capacity := float64(l.Count*l.Slots) / (l.HoldJitter / 2).Seconds()
	l.Rate = min(capacity*pick(d, 0.3, 0.8, 1.2), 5)
	l.Saturate = d.oneIn(2)
	s.Lock = l
}

func drawBroadcast(d dice, s *scenario.Scenario, _ Options) {
	if d.oneIn(2) {
		s.Broadcast = &scenario.Broadcast{Topic: "news", Rate: pick(d, 0.5, 3), Size: pick(d, 16, 200, 200, 3000)}
	}
}

func drawOrder(d dice, s *scenario.Scenario, opts Options) {
	if opts.Order || d.oneIn(4) {
		s.Order = &scenario.Order{Topic: "orders", Rate: pick(d, 0.5, 2, 10), Size: pick(d, 16, 200, 200, 3000)}
	}
}

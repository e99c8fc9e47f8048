package lockstudy

import (
	"fmt"
	"math"
	"slices"
	"time"

	"manetd/internal/lock/proxy"
	"manetd/internal/testbed/scenario"
)

const (
	// cellSide is that of the largest square that one radio covers.
	cellSide = 350
	// mostContenders is how many nodes make the full load. With 100, the permission
	// lock's requests alone fill the air.
	mostContenders = 30
)

// Comparison has the five algorithms by size, speed and load, at the density of 30
// nodes in a 900 m square. For the proxy lock, stations are added to cover the field.
func Comparison() (trials []Trial) {
	for _, nodes := range []int{10, 30, 100} {
		for _, speed := range []float64{0, 10} {
			for _, load := range []string{"light", "full"} {
				for _, algorithm := range []string{"krlf", "krl", "ring", "permission", "proxy"} {
					trials = append(trials, Trial{
						Setting: fmt.Sprintf("%d nodes, %v m/s, %s", nodes, speed, load), Algorithm: algorithm,
						world: func(seed uint64) *scenario.Scenario {
							side := 900 * math.Sqrt(float64(nodes)/30)
							s := field(seed, nodes, speed, side, side)
							if s.Lock.Rate = 2; load == "full" {
								s.Lock.Saturate, s.Lock.Nodes = true, s.Lock.Nodes[:min(nodes, mostContenders)]
							}
							if across := int(math.Ceil(side / cellSide)); algorithm == "proxy" {
								addStations(s, across, across)
							}
							return s
						},
					})
				}
			}
		}
	}
	return trials
}

// ProxyLevels has the proxy lock at each level, and two algorithms that use the same
// stations only as relays. Its 24 mobiles wait long enough to change cells.
func ProxyLevels() (trials []Trial) {
	var algorithms []string
	for level := 1; level <= proxy.MaxLevel; level++ {
		algorithms = append(algorithms, proxy.Name(level))
	}
	for _, algorithm := range append(algorithms, "raymond", "krlf") {
		trials = append(trials, Trial{Setting: "8 stations", Algorithm: algorithm, world: func(seed uint64) *scenario.Scenario {
			s := field(seed, 24, 20, 4*cellSide, 2*cellSide)
			s.Lock.Saturate, s.Lock.Hold = true, 300*time.Millisecond
			addStations(s, 4, 2)
			return s
		}})
	}
	return trials
}

// field has mobiles that all take one lock.
func field(seed uint64, nodes int, speed, width, height float64) *scenario.Scenario {
	s := scenario.New()
	s.Seed, s.Lock = seed, scenario.Section[scenario.Lock]()
	s.Movement.Width, s.Movement.Height = width, height
	if s.Movement.Model = "static"; speed > 0 {
		s.Movement.Model, s.Movement.Speed = "rwp", speed
	}
	for i := range nodes {
		s.Nodes.Names = append(s.Nodes.Names, fmt.Sprint("n", i+1))
	}
	s.Lock.Nodes = slices.Clone(s.Nodes.Names)
	return s
}

// addStations wires a grid of stations, of which the first three vote.
func addStations(s *scenario.Scenario, columns, rows int) {
	wire := scenario.Section[scenario.Wired]()
	for i := range columns * rows {
		name := fmt.Sprintf("s%02d", i+1)
		x := (float64(i/rows) + 0.5) * s.Movement.Width / float64(columns)
		y := (float64(i%rows) + 0.5) * s.Movement.Height / float64(rows)
		wire.Nodes = append(wire.Nodes, name)
		s.Node = append(s.Node, scenario.NodeSettings{Name: scenario.Names{name}, X: &x, Y: &y})
	}
	s.Nodes.Names, s.Nodes.Voters, s.Wired = append(s.Nodes.Names, wire.Nodes...), wire.Nodes[:3], []scenario.Wired{*wire}
}

// Searches returns the messages that proxies spent on finding a mobile.
func (r Row) Searches() float64 { return r.Sent("search", "found") }

// Updates returns the messages that were spent on a mobile's changes of proxy.
func (r Row) Updates() float64 { return r.Sent("moved", "set_proxy") }

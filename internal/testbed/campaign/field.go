package campaign

import (
	"time"

	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/scenario"
)

func inField(s *scenario.Scenario) bool { return s.Movement.Graph == "" }

// drawField gives the nodes places instead of a graph: in a square where all
// hear each other, or in one that takes several hops.
func drawField(d dice, s *scenario.Scenario, size int) {
	for i := range size {
		s.Nodes.Names = append(s.Nodes.Names, nodeName(i))
	}
	s.Movement.Model, s.Movement.Width = "static", pick[float64](d, 170, 400, 600)
	if d.oneIn(3) {
		s.Position.Unknown = scenario.Names{pick(d, s.Nodes.Names...)}
	}
}

// drawMovement takes the nodes through a few scatterings, which may split the
// mesh. They come to rest as one mesh when the faults end.
func drawMovement(d dice, w *scenario.World, faulty time.Duration) error {
	legs, square := d.IntN(4), mobility.Area{Width: w.Movement.Width, Height: w.Movement.Width}
	if legs == 0 {
		return nil
	}
	start, _ := mobility.NewField(w.Plan).Positions(0)
	rest, err := square.ScatterConnected(d.Rand, len(start), w.Radio.Range)
	if err != nil {
		return err
	}
	for node := range start {
		way := []mobility.Waypoint{{Point: start[node]}}
		for i, p := range append(square.Scatter(d.Rand, legs-1), rest[node]) {
			way = append(way, mobility.Waypoint{At: faulty * time.Duration(i+1) / time.Duration(legs), Point: p})
		}
		w.Plan.Tracks[node] = mobility.Through(way...)
	}
	return nil
}

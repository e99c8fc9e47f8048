package geo_test

import (
	"flag"
	"math"
	"testing"
	"time"

	"manetd/internal/device"
	"manetd/internal/geo"
)

var full = flag.Bool("full", false, "work out the figures at the size that the docs give")

func seeds(most uint64) uint64 {
	if *full {
		return most
	}
	return 1
}

// dfsLimit returns the paper's top speed for DFS, and its cells' side at that speed.
func dfsLimit(slot time.Duration, steps int, width float64) (speed, side float64) {
	turn := slot.Seconds() * float64(21+steps)
	const reach = 19.0 / 20 * modelRange
	speed = min(modelRange/(20*turn), reach*reach*reach/(32*turn*width*width))
	return speed, (modelRange - speed*turn) / (2 * math.Sqrt2)
}

// sfLimit is dfsLimit for SF, whose colours and cells depend on each other.
func sfLimit(slot time.Duration, steps int) (speed, side float64, colours int) {
	// At the limit, movement takes up a third of the range.
	side = modelRange * 2.0 / 3 / (2 * math.Sqrt2)
	stride := int(math.Round(2 * math.Sqrt2 * modelRange / side))
	colours = stride*stride + 1
	return modelRange / (3 * 28 * float64(colours*steps) * slot.Seconds()), side, colours
}

const usec = time.Microsecond

// tableV and tableVI hold the paper's values, in metres per second.
var (
	tableV = []struct {
		slot         time.Duration
		steps        int
		width, speed float64
	}{{50 * usec, 11, 100, 1674.6}, {100 * usec, 15, 500, 29.8}, {500 * usec, 19, 1000, 1.3}, {50 * usec, 11, 200, 418.6}, {50 * usec, 11, 500, 66.9}}
	tableVI = []struct {
		slot  time.Duration
		steps int
		speed float64
	}{{50 * usec, 11, 14.92}, {200 * usec, 19, 2.16}, {100 * usec, 15, 5.47}}
)

func TestFigureSpeedLimits(t *testing.T) {
	for _, row := range tableV {
		speed, _ := dfsLimit(row.slot, row.steps, row.width)
		t.Logf("table V: slot %v, F %d, %v m square: %.2f m/s, printed %v", row.slot, row.steps, row.width, speed, row.speed)
		if math.Abs(speed-row.speed) > 0.1 {
			t.Error("they differ")
		}
	}
	for _, row := range tableVI {
		speed, _, colours := sfLimit(row.slot, row.steps)
		t.Logf("table VI: slot %v, F %d: %.3f m/s and %d colours, printed %v and 145", row.slot, row.steps, speed, colours, row.speed)
		if math.Abs(speed-row.speed) > 0.01 || colours != 145 {
			t.Error("they differ")
		}
	}
}

// planOf lays the field across the date line, far to the north.
func planOf(approach geo.Approach, slot time.Duration, side float64) geo.Plan {
	side = math.Floor(side*100) / 100
	stride := int(math.Ceil(2 * modelRange / side))
	return geo.Plan{Approach: approach, Centre: device.Point{Lat: 85, Lon: 179.995}, Side: side, Stride: stride, Slot: slot}
}

// study runs broadcasts in the model, checks each, and returns the mean of frames.
func study(t *testing.T, plan geo.Plan, across, perCell int, speed float64, runs uint64) float64 {
	t.Helper()
	cells, frames, forwards, took := across*across, 0, 0, time.Duration(0)
	for seed := range runs {
		o, err := newModel(plan, across, perCell, speed, seed).broadcast()
		switch {
		case err != nil:
			t.Fatal(err)
		case o.missed > 0:
			t.Errorf("seed %d: %d of %d nodes were missed", seed, o.missed, o.nodes)
		case plan.Approach == geo.DFS && o.forwards > 2*cells-1:
			t.Errorf("seed %d: %d forwards in %d cells", seed, o.forwards, cells)
		case plan.Approach == geo.SF && o.posts > cells:
			t.Errorf("seed %d: %d representatives in %d cells", seed, o.posts, cells)
		}
		frames, forwards, took = frames+o.frames, max(forwards, o.forwards), max(took, o.took)
	}
	mean := float64(frames) / float64(runs)
	t.Logf("%v, slot %v, %d cells of %d nodes, %.2f m/s: %.0f frames, at most %d forwards and %v",
		plan.Approach, plan.Slot, cells, perCell, speed, mean, forwards, took.Round(time.Millisecond))
	return mean
}

func TestFigureCoverageAtTheSpeedLimit(t *testing.T) {
	for _, row := range tableV {
		if row.width < 500 || *full {
			speed, side := dfsLimit(row.slot, row.steps, row.width)
			study(t, planOf(geo.DFS, row.slot, side), int(math.Ceil(row.width/side)), 4, speed, seeds(10))
		}
	}
	for _, row := range tableVI {
		speed, side, _ := sfLimit(row.slot, row.steps)
		study(t, planOf(geo.SF, row.slot, side), int(max(6, seeds(13))), 4, speed, seeds(10))
	}
}

// Flooding would take ten times the frames. Cells of a few nodes are cheaper, since few replies can collide.
func TestFigureFramesStayFlatAsDensityGrows(t *testing.T) {
	across := int(max(4, seeds(6)))
	for _, approach := range []geo.Approach{geo.DFS, geo.SF} {
		plan := planOf(approach, 100*usec, modelRange/3.0)
		study(t, plan, across, 3, 0, seeds(10))
		thin, _, thick := study(t, plan, across, 10, 0, seeds(10)), study(t, plan, across, 30, 0, seeds(10)), study(t, plan, across, 100, 0, seeds(10))
		if thick > 1.5*thin {
			t.Errorf("%v takes %.0f frames, and %.0f with ten times the nodes", approach, thin, thick)
		}
	}
}

package geo

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"manetd/internal/link"
	"manetd/internal/proto"
)

func TestTrailHoldsTheWholeTour(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		holes := random.Float64() / 2
		live, _ := resume(trail{})
		cells := 1
		for d, more := live.next(); more; d, more = live.next() {
			to := live.here().next(d)
			if live.untried(d) && (max(to.x, to.y) > 5 || min(to.x, to.y) < 0 || random.Float64() < holes) {
				live.skip(d)
				continue
			}
			if live.untried(d) {
				cells++
			}
			live.move(d)
			if again, ok := resume(live.trail); !ok || !reflect.DeepEqual(again, live) {
				t.Fatalf("%+v came back as %+v", live, again)
			}
		}
		if live.forwards != 2*(cells-1) {
			t.Errorf("%d forwards in %d cells", live.forwards, cells)
		}
	}
}

func TestLargestCallFitsInAFrame(t *testing.T) {
	c := call{
		name: name{1, math.MaxUint64}, plan: Plan{Side: 1e7, Stride: maxStride, Slot: MaxSlot}, left: maxLife,
		from: cell{maxCell, maxCell}, density: maxDensity, probe: probe{allAround, ranks, ranks, 0}, data: make([]byte, MaxData),
	}
	sf, dfs := c, c
	sf.picks, dfs.picks = make([]pick, len(compass)), make([]pick, 1)
	dfs.trail = trail{2 * maxTried, make(proto.Set, 0)}
	for i := range maxTried {
		dfs.trail.empty.Add(i)
	}
	for _, c := range []call{sf, dfs} {
		wire := c.encode()
		if back, err := decodeCall(wire); err != nil || len(wire) > link.MaxMessage || !reflect.DeepEqual(back.encode(), wire) {
			t.Errorf("%d bytes, %v", len(wire), err)
		}
	}
}

func TestCellsOfOneColourAreTwoRangesApart(t *testing.T) {
	plan := Plan{Approach: SF, Stride: 2 * cellsPerRange}
	for x := -20; x <= 20; x++ {
		for y := -20; y <= 20; y++ {
			if c := (cell{x, y}); c != (cell{}) && plan.colour(c) == 0 && x*x+y*y <= plan.Stride*plan.Stride {
				t.Errorf("%v has the sender's colour", c)
			}
		}
	}
}

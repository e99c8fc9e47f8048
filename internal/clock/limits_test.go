package clock

import (
	"math/rand/v2"
	"testing"
	"time"

	"manetd/internal/proto"
)

// Frames here take next to no time, which leaves the limits no slack to hide a mistake in.
func TestLimitsHoldAtTheEdgeOfTheirAssumptions(t *testing.T) {
	const step = 100 * time.Millisecond
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		now, root := proto.Time(1e9), int64(1893456000e9)
		rate, creep, jump := (2*random.Float64()-1)*800*ppm, rateCreep, 0.0
		l, silent := newLimits(mark{now, root}, mark{now, root}), false
		for i := range 6000 {
			if random.IntN(1000) == 0 {
				creep = -creep
			}
			if random.IntN(500) == 0 {
				jump = 0.99*rateJump - jump
			}
			if random.IntN(600) == 0 {
				silent = !silent
			}
			rate += creep * step.Seconds()
			now, root = now.Add(step), root+int64(step)+round((rate+jump)*step.Seconds())
			if !silent && random.IntN(20) == 0 {
				l.atLeast(mark{now, root - 100 - random.Int64N(1000)}, now)
				l.atMost(mark{now, root + 100 + random.Int64N(1000)}, now)
				l.learn(now)
			}
			if lo, hi := l.read(now); root < lo || root > hi {
				t.Fatalf("seed %d, step %d: the root is %d over the lower limit and %d under the upper", seed, i, root-lo, hi-root)
			}
		}
		if stray := l.stray(rate, now, now); !silent && stray > 100*ppm {
			t.Errorf("seed %d: the rate is still in doubt by %.0f ppb", seed, stray)
		}
	}
}

func TestDialNeverJumpsOrRunsBackwards(t *testing.T) {
	for _, correction := range []time.Duration{-time.Minute, -3 * time.Millisecond, -1, 40, time.Second} {
		d := dial{target: line{at: 1e9, value: 5e9}}
		d.steer(line{1e9, 5e9 + int64(correction), 0})
		before := int64(5e9)
		for now := proto.Time(1e9 + 1e8); now < 7e11; now += 1e8 {
			if moved := d.read(now) - before; moved < 0.89e8 || moved > 1.11e8 {
				t.Fatalf("correcting by %v, it moved %d ns in 100 ms", correction, moved)
			}
			before = d.read(now)
		}
		if lead := d.leadAt(7e11); lead != 0 {
			t.Errorf("%d ns of %v were never worked off", lead, correction)
		}
	}
}

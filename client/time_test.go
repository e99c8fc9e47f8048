package client

import (
	"testing"
	"time"
)

func TestTimeIsCarriedByItsRate(t *testing.T) {
	known := Time{Synchronized: true, MeshUnixNS: 1893456000e9, ErrorBoundNS: 1000, RatePPB: 40_000, BoundGrowthPPB: 10_000}
	for _, d := range []time.Duration{2 * time.Second, -2 * time.Second} {
		got := known.Add(d)
		if got.Mesh().Sub(known.Mesh()) != d+d/25_000 || got.ErrorBoundNS != 21_000 || !got.Synchronized {
			t.Errorf("two seconds away: %+v", got)
		}
		if back := known.Until(got.Mesh()); (back - d).Abs() > 1 {
			t.Errorf("Until gave %v", back)
		}
	}
	if stale := known.Add(TimeHorizon + 1); stale.Synchronized || stale.ErrorBoundNS != NoBound {
		t.Errorf("beyond the horizon: %+v", stale)
	}
}

func TestClockHoldsStillUnlessTheEpochChanges(t *testing.T) {
	c := &Clock{anchor: time.Now(), known: Time{Epoch: 1, MeshUnixNS: 1893456000e9}}
	first := c.Now()
	c.known.MeshUnixNS -= int64(time.Hour)
	if held := c.Now(); held.MeshUnixNS != first.MeshUnixNS || held.ErrorBoundNS < int64(59*time.Minute) {
		t.Errorf("went from %+v to %+v", first, held)
	}
	c.known.Epoch = 2
	if stepped := c.Now(); stepped.MeshUnixNS >= first.MeshUnixNS {
		t.Errorf("did not step: %+v", stepped)
	}
}

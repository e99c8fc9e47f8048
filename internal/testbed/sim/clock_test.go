package sim

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestTrueIsTheFirstInstantOfAReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, o := range []Oscillator{{}, {PPM: 5000, Offset: time.Hour}, {PPM: -5000}, {PPM: 40, Wander: 30}} {
		c := newClock(o, time.Minute, random)
		for range 2000 {
			reading := c.Read(time.Minute).Add(upTo(random, 100*time.Second))
			if at := c.True(reading); c.Read(at) < reading || c.Read(at-1) >= reading {
				t.Fatalf("%+v: %d is said to come at %v, where the clock goes from %d to %d", o, reading, at, c.Read(at-1), c.Read(at))
			}
		}
	}
}

func ppmAt(c *Clock, at time.Duration) float64 {
	return float64(c.Read(at+time.Second).Sub(c.Read(at))-time.Second) / 1e3
}

func TestWanderMovesTheRateWithinItsLimit(t *testing.T) {
	c := newClock(Oscillator{PPM: 40, Wander: 1, WanderLimit: 3}, 0, rand.New(rand.NewPCG(1, 2)))
	var widest float64
	for at := time.Duration(0); at < time.Hour; at += time.Second {
		widest = max(widest, math.Abs(ppmAt(c, at)-40))
	}
	if math.Abs(widest-3) > 0.01 {
		t.Errorf("the rate strayed by up to %v ppm, want 3", widest)
	}
}

func TestNewRateLeavesPromisedTimesAlone(t *testing.T) {
	c := newClock(Oscillator{PPM: 5000}, 0, rand.New(rand.NewPCG(1, 2)))
	expiry := c.Read(10 * time.Second).Add(4 * time.Second)
	promised := c.True(expiry)
	c.SetPPM(10*time.Second, -5000)
	if got := c.True(expiry); got != promised {
		t.Errorf("an expiry moved from %v to %v", promised, got)
	}
	if got := ppmAt(c, 20*time.Second); math.Abs(got+5000) > 0.01 {
		t.Errorf("the rate became %v ppm, want -5000", got)
	}
}

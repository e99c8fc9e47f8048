package sim

import (
	"math/rand/v2"
	"sort"
	"time"

	"manetd/internal/proto"
)

// Oscillator describes one node's clock and its timestamps.
type Oscillator struct {
	Offset time.Duration // if positive, added to the reading, which is one second at power-on
	PPM    float64       // how fast it runs; negative is slow
	// Wander is the largest step that the rate takes each second, in ppm. The
	// rate stays within WanderLimit of PPM, if that is set.
	Wander, WanderLimit float64

	// A frame is stamped and received RxBias after its airtime, plus up to
	// RxJitter, plus RxStep for each receiver that got it first, plus up to
	// RxTail one time in a hundred.
	RxBias, RxJitter, RxStep, RxTail time.Duration
	// A transmit timestamp is TxBias before the airtime, and up to TxJitter more.
	TxBias, TxJitter time.Duration
	NoTxStamps       bool // as with most Wi-Fi drivers
}

// Clock maps true time to one node's readings and back, for one run of that
// node. It counts through a freeze.
type Clock struct {
	Oscillator
	start    time.Duration
	furthest time.Duration
	random   *rand.Rand
	stepwise bool      // the rate can change
	first    [1]second // holds seconds until there are more, which saves most readings a cache miss
	seconds  []second  // one for each true second since start, made on demand; only the first unless stepwise
}

// second is a stretch of constant rate.
type second struct {
	reading proto.Time // at its start
	drift   float64    // the rate less one
}

func (s second) after(d time.Duration) proto.Time {
	return s.reading.Add(d + time.Duration(float64(d)*s.drift))
}

func newClock(o Oscillator, start time.Duration, random *rand.Rand) *Clock {
	first := second{proto.Time(time.Second + max(o.Offset, 0)), o.PPM / 1e6}
	c := &Clock{Oscillator: o, start: start, random: random, stepwise: o.Wander != 0}
	c.seconds = append(c.first[:0], first)
	return c
}

func (c *Clock) extend() {
	last := c.seconds[len(c.seconds)-1]
	ppm := float64(last.drift*1e6) + float64(c.Wander*(float64(2*c.random.Float64())-1))
	if c.WanderLimit > 0 {
		ppm = min(max(ppm, c.PPM-c.WanderLimit), c.PPM+c.WanderLimit)
	}
	c.seconds = append(c.seconds, second{last.after(time.Second), ppm / 1e6})
}

// Read returns the reading at a true time.
func (c *Clock) Read(at time.Duration) proto.Time {
	at -= c.start
	if !c.stepwise || at < 0 {
		return c.seconds[0].after(at)
	}
	i := int(at / time.Second)
	for len(c.seconds) <= i {
		c.extend()
	}
	return c.seconds[i].after(at % time.Second)
}

// True returns the first true time at which the clock shows the reading or more.
func (c *Clock) True(reading proto.Time) time.Duration {
	if reading == proto.Never {
		return never
	}
	for c.stepwise && c.seconds[len(c.seconds)-1].reading <= reading {
		c.extend()
	}
	i := max(sort.Search(len(c.seconds), func(i int) bool { return c.seconds[i].reading > reading })-1, 0)
	s := c.seconds[i]
	at := c.start + time.Duration(i)*time.Second + time.Duration(float64(reading-s.reading)/(1+s.drift))
	// Rounding leaves the estimate a nanosecond or two out.
	for c.Read(at) < reading {
		at++
	}
	for c.Read(at-1) >= reading {
		at--
	}
	c.furthest = max(c.furthest, at)
	return at
}

// SetPPM changes the rate, from just after the furthest time that True has
// given, so that no deadline or expiry is moved afterwards.
func (c *Clock) SetPPM(now time.Duration, ppm float64) {
	c.stepwise, c.PPM = true, ppm
	c.Read(max(now, c.furthest))
	c.extend()
	c.seconds[len(c.seconds)-1].drift = ppm / 1e6
}

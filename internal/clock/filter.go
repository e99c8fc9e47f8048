package clock

import (
	"math"

	"manetd/internal/proto"
)

const (
	// The variance that a rate gains in a second: of a crystal at rest, and at most.
	calmWander    = 5 * 5
	wildWander    = 300 * 300
	surprise      = 10  // the factor by which it is raised when a filter falls behind
	wanderSeconds = 100 // in which it falls back by a factor of e

	firstNoise = 25 * micro
	leastNoise = 0.5 * micro
	trusted    = 2.0 // deviations, beyond which a sample counts for less
	gross      = 12  // deviations; a run of such samples means that a clock has jumped
	grossRun   = 6
	leanMemory = 16  // samples
	leanLimit  = 3.3 // deviations of the running mean
)

// filter follows another clock from noisy samples of it. It is a Kalman filter
// over offset and rate, which learns the noise and discounts outliers.
type filter struct {
	line
	spread  spread
	samples int
	wander  float64
	noise   float64 // the deviation of one sample
	lean    float64 // the running mean of the misses, in deviations
	run     int     // of gross misses, signed
}

// advance moves the filter's anchor to now. Samples may be older.
func (f *filter) advance(now proto.Time) {
	if f.samples > 0 {
		dt := seconds(f.at, now)
		f.line, f.spread, f.wander = f.from(now), f.spread.after(dt, f.wander), calmed(f.wander, dt)
	}
}

func calmed(wander, dt float64) float64 { return max(calmWander, wander/(1+dt/wanderSeconds)) }

// add takes in that the other clock read value at local time at.
func (f *filter) add(at proto.Time, value int64) {
	if f.samples == 0 {
		*f = filter{
			line: line{at, value, 0}, spread: spread{value: square(4 * firstNoise), rate: square(maxRate / 4)},
			samples: 1, noise: firstNoise, wander: calmWander,
		}
		return
	}
	dt, miss := seconds(f.at, at), float64(value-f.read(at))
	byValue, byRate := f.spread.times(1, dt)
	doubt := mulAdd(byRate, dt, byValue)
	variance := doubt + square(f.noise)
	z := miss / math.Sqrt(variance)
	if f.jumped(z) {
		noise := f.noise
		f.samples = 0
		f.add(at, value)
		f.noise = noise
		return
	}
	f.samples++
	// The mean of |z|, cut off at 3, is 0.8 if the noise is right.
	f.noise = max(leastNoise, f.noise*(1+(min(math.Abs(z), 3)-0.8)/float64(min(f.samples+8, 64))))
	f.lean = mulAdd(clamp(z, -trusted, trusted)-f.lean, 1.0/leanMemory, f.lean)

	variance *= max(1, square(z/trusted))
	gainValue, gainRate := byValue/variance, byRate/variance
	f.value += round(gainValue * miss)
	f.rate = clamp(mulAdd(gainRate, miss, f.rate), -maxRate, maxRate)
	f.spread = f.spread.plus(spread{-float64(gainValue * byValue), -float64(gainValue * byRate), -float64(gainRate * byRate)})

	if square(f.lean) < leanLimit*leanLimit/(2*leanMemory-1) {
		return
	}
	// The misses lean to one side, so the rate has moved faster than was allowed
	// for. Own up to an error of the size seen, built up over some ten seconds.
	seen := square(2 * f.lean * f.noise)
	f.spread, f.lean = f.spread.plus(spread{value: seen, rate: seen / 100}), 0
	f.wander = min(surprise*f.wander, wildWander)
}

func (f *filter) jumped(z float64) bool {
	switch {
	case z > gross:
		f.run = max(f.run, 0) + 1
	case z < -gross:
		f.run = min(f.run, 0) - 1
	default:
		f.run = 0
	}
	return max(f.run, -f.run) >= grossRun
}

package clock

import (
	"math"

	"manetd/internal/proto"
)

const (
	// The variance that a rate gains in a second: of a crystal at rest, and at most.
	calmWander = 3 * 3
	wildWander = 300 * 300
	surprise   = 4 // the factor by which it is raised when a filter falls behind

	firstNoise = 25 * micro
	leastNoise = 0.5 * micro
	trusted    = 2.0 // deviations, beyond which a sample counts for less
	gross      = 12  // deviations; a run of such samples means that a clock has jumped
	grossRun   = 6
	leanMemory = 24  // samples
	leanLimit  = 3.6 // deviations of the running mean
)

// filter follows another clock from noisy samples of it. It is a Kalman filter
// over offset and rate, which learns the noise and discounts outliers.
type filter struct {
	line
	spread  spread
	samples int
	noise   float64 // the deviation of one sample
	lean    float64 // the running mean of the misses, in deviations
	run     int     // of gross misses, signed
}

// advance moves the filter's anchor to now. Samples may be older.
func (f *filter) advance(now proto.Time, wander float64) {
	if f.samples > 0 {
		f.spread = f.spread.after(seconds(f.at, now), wander)
		f.line = f.from(now)
	}
}

// add takes in that the other clock read value at local time at. It reports
// whether the misses lean to one side, which means that the rate has moved
// faster than was allowed for.
func (f *filter) add(at proto.Time, value int64) (surprised bool) {
	if f.samples == 0 {
		*f = filter{
			line: line{at, value, 0}, spread: spread{value: square(4 * firstNoise), rate: square(maxRate / 4)},
			samples: 1, noise: firstNoise,
		}
		return false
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
		return false
	}
	f.samples++
	// The mean of |z|, cut off at 3, is 0.8 if the noise is right.
	f.noise = max(leastNoise, f.noise*(1+(min(math.Abs(z), 3)-0.8)/float64(min(f.samples+8, 64))))
	f.lean += (clamp(z, -trusted, trusted) - f.lean) / leanMemory

	variance = mulAdd(variance, max(1, square(z/trusted)), 0)
	gainValue, gainRate := byValue/variance, byRate/variance
	f.value += round(gainValue * miss)
	f.rate = clamp(mulAdd(gainRate, miss, f.rate), -maxRate, maxRate)
	f.spread = f.spread.plus(spread{-float64(gainValue * byValue), -float64(gainValue * byRate), -float64(gainRate * byRate)})

	if square(f.lean) < leanLimit*leanLimit/(2*leanMemory-1) {
		return false
	}
	// Own up to an error of the size seen, built up over some ten seconds.
	seen := square(2 * f.lean * f.noise)
	f.spread, f.lean = f.spread.plus(spread{value: seen, rate: seen / 100}), 0
	return true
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

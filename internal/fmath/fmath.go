// Package fmath has the few functions of package math that differ between
// processors, written so that they give the same bits everywhere. They use only
// operations that IEEE 754 rounds exactly, and every product is converted to
// float64 before it is added, which stops the compiler from fusing the two.
// Results are within a few units in the last place of the true ones.
package fmath

import (
	"math"
	"math/rand/v2"
)

// Each constant is split into a head with few bits, whose multiples are exact, and the rest.
const (
	ln2Head    = 0x1.62e42feep-1
	ln2Tail    = math.Ln2 - ln2Head
	halfPiHead = 0x1.921fb544p0
	halfPiTail = math.Pi/2 - halfPiHead
)

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	case math.IsNaN(x) || math.IsInf(x, 1):
		return x
	}
	f, e := math.Frexp(x)
	if f < math.Sqrt2/2 {
		f, e = f+f, e-1
	}
	s, k := (f-1)/(f+1), float64(e)
	return float64(k*ln2Head) + (float64(2*s*oddSeries(s*s)) + float64(k*ln2Tail))
}

// oddSeries returns 1 + z/3 + z²/5 + …, for z within ±0.04.
func oddSeries(z float64) float64 {
	sum := 0.0
	for n := 23.0; n > 0; n -= 2 {
		sum = 1/n + float64(z*sum)
	}
	return sum
}

// Exp returns e to the power of x.
func Exp(x float64) float64 {
	switch {
	case math.IsNaN(x):
		return x
	case x > 710:
		return math.Inf(1)
	case x < -746:
		return 0
	}
	k := math.Round(x / math.Ln2)
	r := x - float64(k*ln2Head) - float64(k*ln2Tail)
	sum := 1.0
	for n := 14.0; n > 0; n-- {
		sum = 1 + float64(r/n*sum)
	}
	return math.Ldexp(sum, int(k))
}

// Sin returns the sine of x radians. It loses precision beyond ±1e6.
func Sin(x float64) float64 { return sine(x, 0) }

// Cos returns the cosine of x radians. It loses precision beyond ±1e6.
func Cos(x float64) float64 { return sine(x, 1) }

// sine returns the sine of x plus some quarter turns.
func sine(x, quarters float64) float64 {
	k := math.Round(x / (math.Pi / 2))
	r := x - float64(k*halfPiHead) - float64(k*halfPiTail)
	k += quarters
	quadrant := k - float64(4*math.Floor(k/4))
	first, n := r, 19.0
	if quadrant == 1 || quadrant == 3 {
		first, n = 1, 18
	}
	sum := 1.0
	for ; n > 1; n -= 2 {
		sum = 1 - float64(r*r/(n*(n-1))*sum)
	}
	if quadrant >= 2 {
		first = -first
	}
	return float64(first * sum)
}

// Atan2 returns the angle of the finite point (x, y), from -π to π.
func Atan2(y, x float64) float64 {
	var angle float64
	switch ax, ay := math.Abs(x), math.Abs(y); {
	case ay == 0:
	case ay <= ax:
		angle = atan(ay / ax)
	default:
		angle = math.Pi/2 - atan(ax/ay)
	}
	if math.Signbit(x) {
		angle = math.Pi - angle
	}
	return math.Copysign(angle, y)
}

// atan takes t from 0 to 1. It halves the angle twice, so that the series is short.
func atan(t float64) float64 {
	for range 2 {
		t /= 1 + Hypot(1, t)
	}
	return float64(4 * t * oddSeries(-t*t))
}

// Hypot returns the length of (x, y). It overflows beyond 1e154.
func Hypot(x, y float64) float64 { return math.Sqrt(float64(x*x) + float64(y*y)) }

// Uniform draws from lo up to hi.
func Uniform(r *rand.Rand, lo, hi float64) float64 { return lo + float64(r.Float64()*(hi-lo)) }

// Exponential draws from the exponential distribution with mean 1.
func Exponential(r *rand.Rand) float64 { return -Log(Uniform(r, 1, 0)) }

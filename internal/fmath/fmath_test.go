package fmath

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestCloseToPackageMath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		x, y := Uniform(r, -700, 700), bell(r)
		for name, pair := range map[string][2]float64{
			"Log": {Log(math.Exp(x)), math.Log(math.Exp(x))}, "Log near 1": {Log(1 + y*y), math.Log(1 + y*y)},
			"Exp": {Exp(x) / math.Exp(x), 1}, "Sin": {Sin(x), math.Sin(x)}, "Cos": {Cos(x), math.Cos(x)},
			"Atan2": {Atan2(y, x/700), math.Atan2(y, x/700)}, "Hypot": {Hypot(x, y), math.Hypot(x, y)},
		} {
			if !(math.Abs(pair[0]-pair[1]) <= 2e-15*max(1, math.Abs(pair[1]))) {
				t.Fatalf("%s with x=%v y=%v: got %v, want %v", name, x, y, pair[0], pair[1])
			}
		}
	}
}

func TestEdges(t *testing.T) {
	for i, pair := range [][2]float64{
		{Log(1), 0}, {Log(0), math.Inf(-1)}, {Exp(0), 1}, {Exp(-1e300), 0}, {Exp(1e300), math.Inf(1)},
		{Sin(0), 0}, {Cos(0), 1}, {Atan2(0, 0), 0}, {Atan2(0, -1), math.Pi}, {Atan2(-1, 0), -math.Pi / 2},
	} {
		if pair[0] != pair[1] {
			t.Errorf("case %d: got %v, want %v", i, pair[0], pair[1])
		}
	}
}

func TestDrawsHaveTheirMoments(t *testing.T) {
	const n = 100000
	r := rand.New(rand.NewPCG(2, 2))
	var exponential, normal, square float64
	for range n {
		z := bell(r)
		exponential, normal, square = exponential+Exponential(r)/n, normal+z/n, square+z*z/n
	}
	if math.Abs(exponential-1) > 0.02 || math.Abs(normal) > 0.02 || math.Abs(square-1) > 0.02 {
		t.Errorf("exponential mean %v, normal mean %v and variance %v", exponential, normal, square)
	}
}

// The sum was recorded on amd64. Another processor must give the same.
func TestSameBitsEverywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var sum uint64
	for range 10000 {
		x, y := bell(r), Exponential(r)
		for _, v := range []float64{Log(y), Exp(x), Sin(x), Cos(y), Atan2(y, x), Hypot(x, y), Uniform(r, x, y)} {
			sum = sum*31 + math.Float64bits(v)
		}
	}
	if sum != 0xff17e4ece67c5399 {
		t.Errorf("the bits sum to %#x", sum)
	}
}

// bell draws from the normal distribution, to give the functions arguments of every size.
func bell(r *rand.Rand) float64 {
	return float64(math.Sqrt(2*Exponential(r)) * Cos(Uniform(r, 0, 2*math.Pi)))
}

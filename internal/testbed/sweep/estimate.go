package sweep

import (
	"math"
	"strconv"
)

// Estimate is a mean, and half the width of its 95 % confidence interval by
// Student's t. The mean of no runs is NaN, and so is the margin of one.
type Estimate struct {
	Runs         int
	Mean, Margin float64
}

func estimate(samples []float64) Estimate {
	n := float64(len(samples))
	var sum, squares float64
	for _, x := range samples {
		sum += x
	}
	e := Estimate{len(samples), sum / n, math.NaN()}
	for _, x := range samples {
		squares += float64((x - e.Mean) * (x - e.Mean))
	}
	if e.Runs > 1 {
		e.Margin = studentT(e.Runs-1) * math.Sqrt(squares/(n-1)/n)
	}
	return e
}

// studentT returns the 97.5th percentile of the t distribution, to within 0.1 %.
func studentT(freedom int) float64 {
	if few := [...]float64{12.7062, 4.3027, 3.1824, 2.7764, 2.5706}; freedom <= len(few) {
		return few[freedom-1]
	}
	// The Cornish-Fisher expansion about the normal distribution's percentile.
	f := float64(freedom)
	return 1.959964 + (2.372271+(2.822499+(2.555850+1.589534/f)/f)/f)/f
}

func (e Estimate) String() string {
	short := func(x float64, digits int) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // just written
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	switch e.Runs {
	case 0:
		return ""
	case 1:
		return short(e.Mean, 4)
	}
	return short(e.Mean, 4) + " ± " + short(e.Margin, 2)
}

package result

import "slices"

// Median returns the middle value, or the mean of the middle two. There must be one.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Ratio sets a figure, unless there is nothing to divide by.
func (f Figures) Ratio(key string, part, whole float64) {
	if whole > 0 {
		f[key] = part / whole
	}
}

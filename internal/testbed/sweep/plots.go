package sweep

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"manetd/internal/page"
)

// headlines are the figures that each workload is judged by.
var headlines = []string{
	"locks.median_wait_ms", "messages.algorithm_per_grant", "messages.lease_per_grant", "locks.never_granted",
	"locks.p99_wait_ms", "locks.grants_per_s",
	"query.share_atomic", "query.share_reached", "query.median_result_ms",
	"order.median_last_node_ms", "order.share_reached",
	"broadcast.share_reached", "broadcast.median_last_node_ms",
	"time.median_error_us", "time.median_bound_us", "battery.lowest_percent",
	"air.bytes_per_node_and_s", "violations",
}

// Headlines returns the main figures of the workloads that ran.
func (s *Sweep) Headlines() []string {
	all := s.Figures()
	return slices.DeleteFunc(slices.Clone(headlines), func(name string) bool { return !slices.Contains(all, name) })
}

// WritePlots writes a page with a plot of each figure against the first axis, and
// a series for each combination of the others.
func (s *Sweep) WritePlots(w io.Writer, names []string) error {
	var plots []page.Plot
	for _, name := range names {
		plots = append(plots, s.plot(name))
	}
	done := 0
	for range s.runs() {
		done++
	}
	base := s.Points[0].scenario
	note := fmt.Sprintf("Simulated: %d of %d runs, with seeds %d to %d. Each point is a mean over seeds, and its bar the 95 %% confidence interval.",
		done, s.Size(), base.Seed, base.Seed+uint64(s.Seeds-1))
	return page.WritePlots(w, "Sweep of "+cmp.Or(base.Name, "a scenario"), note, plots)
}

func (s *Sweep) plot(name string) page.Plot {
	first := Axis{Values: []string{"all runs"}}
	if len(s.Axes) > 0 {
		first = s.Axes[0]
	}
	plot, order := layOut(first)
	plot.Title = name
	count := len(s.Points) / len(first.Values)
	for i, p := range s.Points[:count] {
		var label []string
		for a := 1; a < len(s.Axes); a++ {
			label = append(label, s.Axes[a].Key+"="+p.Values[a])
		}
		series := page.Series{Label: cmp.Or(strings.Join(label, " "), "mean")}
		for _, x := range order {
			e := s.Points[x*count+i].Estimate(name)
			series.Values, series.Low, series.High = append(series.Values, e.Mean), append(series.Low, e.Mean-e.Margin), append(series.High, e.Mean+e.Margin)
		}
		plot.Series = append(plot.Series, series)
	}
	return plot
}

// layOut puts numbers and durations on a scale, and anything else side by side.
// It also returns the index of the value at each of the plot's Xs.
func layOut(a Axis) (plot page.Plot, order []int) {
	plot = page.Plot{Style: page.Lines, X: page.Axis{Label: a.Key}}
	var xs []float64
	for i, value := range a.Values {
		x, err := strconv.ParseFloat(value, 64)
		if d, durationErr := time.ParseDuration(value); err != nil && durationErr == nil {
			x, err, plot.X.Label = d.Seconds(), nil, a.Key+" in seconds"
		}
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			plot.Style = page.Points
		}
		xs, order = append(xs, x), append(order, i)
	}
	if plot.Style == page.Points {
		plot.X = page.Axis{Label: a.Key, Names: a.Values}
		for i := range xs {
			xs[i] = float64(i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(xs[i], xs[j]) })
	plot.Xs = slices.Sorted(slices.Values(xs))
	return plot, order
}

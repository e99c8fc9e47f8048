package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"manetd/internal/page"
	"manetd/internal/query"
	"manetd/internal/testbed/history"
)

// mostServices is how many the plot of the air names. The rest are one series.
const mostServices = 7

// clockReading has microseconds by node, and NaN where a node has none.
type clockReading struct {
	At     float64     `json:"at"`
	Errors page.Values `json:"errors"`
	Bounds page.Values `json:"bounds"`
}

type airReading struct {
	at   time.Duration
	sent map[string]float64
}

func readClocks(at time.Duration, s history.Sweep) clockReading {
	c := clockReading{seconds(at), blank(len(s.Readings)), blank(len(s.Readings))}
	for node, reading := range s.Readings {
		if reading == nil || !reading.Synchronized {
			continue
		}
		c.Bounds[node] = float64(reading.Bound.Microseconds())
		if off, known := s.Error(node); known && reading.Root != node {
			c.Errors[node] = float64(off.Round(100*time.Nanosecond)) / 1e3
		}
	}
	return c
}

func blank(n int) page.Values { return slices.Repeat(page.Values{math.NaN()}, n) }

// plots returns those that have something to show.
func (r *Recorder) plots() []page.Plot {
	plots := []page.Plot{}
	for _, p := range []page.Plot{r.waitPlot(), r.airPlot(), r.clockPlot(), r.queryPlot()} {
		if len(p.Xs) > 0 {
			p.X = page.Axis{Label: "seconds", Range: []float64{0, seconds(r.history.End)}}
			plots = append(plots, p)
		}
	}
	return plots
}

// middles returns the middle of each step of the run.
func (r *Recorder) middles() (xs page.Values) {
	for at := time.Duration(0); at <= r.history.End; at += r.step {
		xs = append(xs, seconds(at+r.step/2))
	}
	return xs
}

// spread returns the median and the largest of each group of values, leaving NaN out.
func spread(groups []page.Values) (median, largest page.Values) {
	median, largest = blank(len(groups)), blank(len(groups))
	for i, group := range groups {
		if known := slices.DeleteFunc(slices.Sorted(slices.Values(group)), math.IsNaN); len(known) > 0 {
			median[i], largest[i] = known[len(known)/2], known[len(known)-1]
		}
	}
	return median, largest
}

func (r *Recorder) waitPlot() page.Plot {
	if r.history.Locks == nil {
		return page.Plot{}
	}
	xs := r.middles()
	waits := make([]page.Values, len(xs))
	for _, q := range r.history.Locks.Requests {
		if q.Granted <= r.history.End {
			// A token that is at hand takes no time in the simulator, and a log scale has no zero.
			waits[q.Granted/r.step] = append(waits[q.Granted/r.step], max(1e3*seconds(q.Granted-q.Made), 0.1))
		}
	}
	median, longest := spread(waits)
	return page.Plot{
		Title: "Wait for a lock, by when it was granted", Style: page.Points, Y: page.Axis{Label: "ms", Log: true},
		Xs: xs, Series: []page.Series{{Label: "median", Values: median}, {Label: "longest", Values: longest}},
	}
}

func (r *Recorder) airPlot() page.Plot {
	p := page.Plot{Title: "Bytes on air, by service", Style: page.Stack, Y: page.Axis{Label: "bytes per node and second"}}
	if len(r.air) < 2 {
		return p
	}
	total := r.air[len(r.air)-1].sent
	services := slices.SortedFunc(maps.Keys(total), func(a, b string) int { return cmp.Or(cmp.Compare(total[b], total[a]), cmp.Compare(a, b)) })
	services = slices.DeleteFunc(services, func(name string) bool { return total[name] == 0 })
	for _, name := range services[:min(len(services), mostServices+1)] {
		p.Series = append(p.Series, page.Series{Label: name, Values: make(page.Values, len(r.air)-1)})
	}
	if len(services) > len(p.Series) {
		p.Series[mostServices].Label = "others"
	}
	for i, now := range r.air[1:] {
		before := r.air[i]
		p.Xs = append(p.Xs, seconds(before.at+now.at)/2)
		for rank, name := range services {
			sent := max(now.sent[name]-before.sent[name], 0)
			p.Series[min(rank, mostServices)].Values[i] += sent / (now.at - before.at).Seconds() / float64(len(r.history.Nodes))
		}
	}
	return p
}

func (r *Recorder) clockPlot() page.Plot {
	p := page.Plot{Title: "Clock error, against each node's root", Style: page.Lines, Y: page.Axis{Label: "µs", Log: true}}
	var errors, bounds []page.Values
	for _, c := range r.clocks {
		p.Xs, errors, bounds = append(p.Xs, c.At), append(errors, c.Errors), append(bounds, c.Bounds)
	}
	median, largest := spread(errors)
	_, bound := spread(bounds)
	p.Series = []page.Series{{Label: "median", Values: median}, {Label: "largest", Values: largest}, {Label: "largest bound", Values: bound}}
	return p
}

func (r *Recorder) queryPlot() page.Plot {
	p := page.Plot{Title: "Queries, by the consistency reached", Style: page.Stack, Y: page.Axis{Label: "queries"}}
	if r.history.Queries == nil {
		return p
	}
	p.Xs = r.middles()
	for rank := range query.Immediate + 1 {
		p.Series = append(p.Series, page.Series{Label: (query.Immediate - rank).String(), Values: make(page.Values, len(p.Xs))})
	}
	p.Series = append(p.Series, page.Series{Label: "no result", Values: make(page.Values, len(p.Xs))})
	for _, q := range r.history.Queries.Queries {
		rank := int(query.Immediate - q.Level)
		if q.Ended == history.Never {
			rank = len(p.Series) - 1
		}
		p.Series[rank].Values[q.Made/r.step]++
	}
	return p
}

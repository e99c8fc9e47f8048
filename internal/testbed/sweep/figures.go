package sweep

import (
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"manetd/internal/testbed/report"
)

// figures yields a run's figures, by names such as "locks.grants".
func figures(r *report.Report) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		if !yield("nodes", float64(r.Nodes)) || !yield("violations", float64(len(r.Violations))) {
			return
		}
		for _, section := range r.Sections {
			for _, f := range section.Figures {
				if !yield(section.Name+"."+f.Key, f.Value) {
					return
				}
			}
		}
	}
}

// isTally reports whether a figure is left out of a report when it is zero. Any
// other is left out when it has no value, like the median of nothing.
func isTally(name string) bool {
	return strings.HasPrefix(name, "bytes_by_") || strings.HasPrefix(name, "count_by_")
}

// Figures returns the name of every figure that some run has, the tallies last.
func (s *Sweep) Figures() []string {
	var names, tallies []string
	seen := map[string]bool{}
	for _, r := range s.runs() {
		for name := range figures(r) {
			switch {
			case seen[name]:
			case isTally(name):
				tallies = append(tallies, name)
			default:
				names = append(names, name)
			}
			seen[name] = true
		}
	}
	slices.Sort(tallies)
	return append(names, tallies...)
}

// runs yields those that have finished.
func (s *Sweep) runs() iter.Seq2[*Point, *report.Report] {
	return func(yield func(*Point, *report.Report) bool) {
		for _, p := range s.Points {
			for _, r := range p.Runs {
				if r != nil && !yield(p, r) {
					return
				}
			}
		}
	}
}

func figure(r *report.Report, wanted string) (value float64, ok bool) {
	for name, value := range figures(r) {
		if name == wanted {
			return value, true
		}
	}
	return 0, isTally(wanted)
}

// Estimate sums a figure up over the runs that have it.
func (p *Point) Estimate(name string) Estimate {
	var samples []float64
	for _, r := range p.Runs {
		if r == nil {
			continue
		}
		if value, ok := figure(r, name); ok {
			samples = append(samples, value)
		}
	}
	return estimate(samples)
}

// WriteCSV writes a row for each run: the values, the seed and every figure.
func (s *Sweep) WriteCSV(w io.Writer) error {
	names := s.Figures()
	var header []string
	for _, a := range s.Axes {
		// Some keys, such as query.hops, could be a figure's name too.
		header = append(header, "set."+a.Key)
	}
	out := csv.NewWriter(w)
	_ = out.Write(slices.Concat(header, []string{"seed"}, names)) // Error tells of any failure
	for p, r := range s.runs() {
		values := map[string]float64{}
		for name, value := range figures(r) {
			values[name] = value
		}
		row := append(slices.Clone(p.Values), strconv.FormatUint(r.Seed, 10))
		for _, name := range names {
			if value, ok := values[name]; ok || isTally(name) {
				row = append(row, strconv.FormatFloat(value, 'f', -1, 64))
			} else {
				row = append(row, "")
			}
		}
		_ = out.Write(row)
	}
	out.Flush()
	return out.Error()
}

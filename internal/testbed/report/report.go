// Package report turns a history into figures and a verdict, as a table or as JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
)

// sections has one line for each part of the report. A section that adds no
// figure, because its workload did not run, is left out.
var sections = []struct {
	name string
	fill func(*history.History, *Section)
}{
	{"mesh", meshFigures},
	{"locks", lockFigures},
	{"messages", messageFigures},
	{"broadcast", broadcastFigures},
	{"order", orderFigures},
	{"time", timeFigures},
	{"via", fallbackFigures},
	{"area", areaFigures},
	{"battery", batteryFigures},
	{"query", queryFigures},
	{"air", airFigures},
	{"bytes_by_service", bytesByService},
	{"bytes_by_message", bytesByMessage},
	{"count_by_message", countByMessage},
}

// Report is the outcome of one run.
type Report struct {
	Testbed    string // "simulator" or "lab"
	Seed       uint64
	Nodes      int
	Grants     int
	Violations []check.Violation
	Sections   []Section
}

// Section is the figures of one subject.
type Section struct {
	Name    string
	Figures []Figure
}

// Figure is one number. Its key ends in its unit, if it has one.
type Figure struct {
	Key   string
	Value float64
}

// New checks a history and works out its figures.
func New(testbed string, seed uint64, h *history.History) *Report {
	r := &Report{Testbed: testbed, Seed: seed, Nodes: len(h.Nodes), Violations: check.All(h)}
	for _, s := range sections {
		section := Section{Name: s.name}
		if s.fill(h, &section); len(section.Figures) > 0 {
			r.Sections = append(r.Sections, section)
		}
	}
	r.Grants = int(r.Figure("locks", "grants"))
	return r
}

// Figure returns one figure, or zero if the report lacks it.
func (r *Report) Figure(section, key string) float64 {
	for _, s := range r.Sections {
		for _, f := range s.Figures {
			if s.Name == section && f.Key == key {
				return f.Value
			}
		}
	}
	return 0
}

// Err returns nil if every promise was kept, and otherwise names the first that was not.
func (r *Report) Err() error {
	if len(r.Violations) == 0 {
		return nil
	}
	return fmt.Errorf("seed %d: %d violations, the first being %v", r.Seed, len(r.Violations), r.Violations[0])
}

// mostListed is how many violations of each checker are spelled out, so that a flood
// of one kind hides no other. All are counted.
const mostListed = 10

func (r *Report) listed() []check.Violation {
	listed, counts := []check.Violation{}, map[string]int{}
	for _, v := range r.Violations {
		if counts[v.Check]++; counts[v.Check] <= mostListed {
			listed = append(listed, v)
		}
	}
	return listed
}

// WriteJSON writes one object on one line, with an object inside for each section.
func (r *Report) WriteJSON(w io.Writer) error {
	object := map[string]any{
		"testbed": r.Testbed, "seed": r.Seed, "nodes": r.Nodes, "grants": r.Grants,
		"violations": len(r.Violations), "first_violations": r.listed(),
	}
	for _, s := range r.Sections {
		figures := map[string]float64{}
		for _, f := range s.Figures {
			figures[f.Key] = f.Value
		}
		object[s.Name] = figures
	}
	return json.NewEncoder(w).Encode(object)
}

// WriteTable writes the report for people, with the verdict last.
func (r *Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%d nodes in the %s, seed %d\n", r.Nodes, r.Testbed, r.Seed)
	for _, s := range r.Sections {
		fmt.Fprintf(&text, "\n%s\n", strings.ToUpper(strings.ReplaceAll(s.Name, "_", " ")))
		for _, f := range s.Figures {
			fmt.Fprintf(&text, "  %s\t%s\n", f.Key, strconv.FormatFloat(f.Value, 'f', -1, 64))
		}
	}
	fmt.Fprintf(&text, "\n%d violations\n", len(r.Violations))
	for _, v := range r.listed() {
		fmt.Fprintf(&text, "  %v\n", v)
	}
	table := tabwriter.NewWriter(w, 30, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// add keeps four decimals, which is more than any figure deserves.
func (s *Section) add(key string, value float64) {
	s.Figures = append(s.Figures, Figure{key, math.Round(value*1e4) / 1e4})
}

func (s *Section) count(key string, n int) { s.add(key, float64(n)) }

// ratio leaves the figure out if there is nothing to divide by.
func (s *Section) ratio(key string, part, whole float64) {
	if whole > 0 {
		s.add(key, part/whole)
	}
}

// spread adds the median, 99th percentile and maximum of the samples, which it sorts.
func (s *Section) spread(key string, samples []time.Duration, unit time.Duration) {
	if len(samples) == 0 {
		return
	}
	slices.Sort(samples)
	s.ratio("median_"+key, float64(samples[len(samples)/2]), float64(unit))
	s.ratio("p99_"+key, float64(samples[len(samples)*99/100]), float64(unit))
	s.ratio("max_"+key, float64(samples[len(samples)-1]), float64(unit))
}

// Package sweep simulates a scenario for every combination of some settings'
// values, over several seeds, and sums the runs up.
package sweep

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// MaxRuns is the most runs in one sweep.
const MaxRuns = 100_000

// Axis is a scenario key and the values that it takes.
type Axis struct {
	Key    string
	Values []string
}

// ParseAxis reads "key=a,b,c". A value that has a comma stands in double quotes.
func ParseAxis(text string) (Axis, error) {
	key, list, _ := strings.Cut(text, "=")
	reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(strings.TrimSpace(list), "\n", ",")))
	reader.TrimLeadingSpace = true
	values, err := reader.Read()
	if err != nil {
		return Axis{}, fmt.Errorf("%.80q is not a key and a list of values: write it like radio.loss=0,0.1,0.2", text)
	}
	a := Axis{Key: strings.TrimSpace(key)}
	seen := map[string]bool{"": true}
	for _, value := range values {
		if value = strings.TrimSpace(value); seen[value] {
			return Axis{}, fmt.Errorf("%.80q has a value that is empty or comes twice: remove it", text)
		}
		a.Values, seen[value] = append(a.Values, value), true
	}
	return a, nil
}

// Sweep is a plan, and its results so far.
type Sweep struct {
	Axes   []Axis
	Seeds  int
	Points []*Point // the first axis changes slowest
	Notes  []string // on the scenario's input files
}

// Point is one combination of values.
type Point struct {
	Values []string
	Runs   []*report.Report // in order of seed; nil for one that has not run

	scenario scenario.Scenario
}

// New plans a sweep whose seeds count up from the scenario's. It builds every
// point, so that a bad value is refused before anything runs.
func New(base *scenario.Scenario, axes []Axis, seeds int) (*Sweep, error) {
	if seeds < 1 || seeds > MaxRuns {
		return nil, fmt.Errorf("%d seeds are out of range: use 1 to %d", seeds, MaxRuns)
	}
	s := &Sweep{Axes: axes, Seeds: seeds, Points: []*Point{{scenario: *base}}}
	for i, a := range axes {
		switch {
		case a.Key == "seed":
			return nil, errors.New("seeds are varied already: say how many with --seeds, and the first with --seed")
		case slices.ContainsFunc(axes[:i], func(b Axis) bool { return b.Key == a.Key }):
			return nil, fmt.Errorf("%.80q is varied twice: give all its values in one list", a.Key)
		case len(a.Values) > MaxRuns/s.Size():
			return nil, fmt.Errorf("the sweep is over the limit of %d runs: use fewer values or seeds", MaxRuns)
		}
		var points []*Point
		for _, p := range s.Points {
			for _, value := range a.Values {
				next := &Point{Values: append(slices.Clip(p.Values), value), scenario: p.scenario}
				if err := next.scenario.Set(a.Key + "=" + value); err != nil {
					return nil, err
				}
				points = append(points, next)
			}
		}
		s.Points = points
	}
	for _, p := range s.Points {
		p.Runs = make([]*report.Report, seeds)
		first, err := p.start(0)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Describe(p, 0), err)
		}
		s.Notes = append(s.Notes, first.World.Notes...)
	}
	slices.Sort(s.Notes)
	s.Notes = slices.Compact(s.Notes)
	return s, nil
}

// Size returns how many runs are planned.
func (s *Sweep) Size() int { return len(s.Points) * s.Seeds }

// Describe returns the flags that turn the scenario into a point's nth run.
func (s *Sweep) Describe(p *Point, n int) string {
	var flags string
	for i, a := range s.Axes {
		setting := a.Key + "=" + p.Values[i]
		flags += "--set '" + strings.ReplaceAll(setting, "'", `'\''`) + "' "
	}
	return flags + fmt.Sprint("--seed ", p.scenario.Seed+uint64(n))
}

func (p *Point) start(n int) (*sim.Sim, error) {
	seeded := p.scenario
	seeded.Seed += uint64(n)
	w, err := seeded.Build()
	if err != nil {
		return nil, err
	}
	return sim.New(w, sim.Options{})
}

// play turns a panic of the stack into an error, so that the other runs are kept.
func (p *Point) play(n int) (r *report.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	s, err := p.start(n)
	if err != nil {
		return nil, err
	}
	return report.New("simulator", s.World.Seed, s.Play(nil)), nil
}

// Run uses all cores, and calls progress after each run. It goes seed by seed, so
// that a sweep cut short is even. It returns at the first error, or at once when
// the context ends, and runs that are under way then finish unrecorded.
func (s *Sweep) Run(ctx context.Context, progress func()) error {
	type run struct {
		point  *Point
		n      int
		report *report.Report
		err    error
	}
	cores := runtime.GOMAXPROCS(0)
	finished := make(chan run, cores)
	for started, done := 0, 0; done < s.Size(); done++ {
		for ; started < min(done+cores, s.Size()); started++ {
			r := run{point: s.Points[started%len(s.Points)], n: started / len(s.Points)}
			go func() {
				r.report, r.err = r.point.play(r.n)
				finished <- r
			}()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case r := <-finished:
			if r.err != nil {
				return fmt.Errorf("%s: %w", s.Describe(r.point, r.n), r.err)
			}
			r.point.Runs[r.n] = r.report
			progress()
		}
	}
	return nil
}

// Err tells of the first run that broke a promise.
func (s *Sweep) Err() error {
	for _, p := range s.Points {
		for n, r := range p.Runs {
			if r != nil && r.Err() != nil {
				return fmt.Errorf("a promise was broken: %v\nreplay it with 'manetd sim run', the same scenario and %s", r.Violations[0], s.Describe(p, n))
			}
		}
	}
	return nil
}

package scenario

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/radio"
)

// World is a scenario worked out for its seed. Its times count from the start
// of the run, and a node is an index into Nodes.
type World struct {
	*Scenario
	Nodes  []Node
	Voters []string
	Plan   *mobility.Plan
	Events []Event  // the faults, in order of time
	Notes  []string // what the user should hear of, though the run can go on

	LoadStart, LoadEnd, End time.Duration
	FaultsEnd               time.Duration // of the last event, or 0
	Lasting                 bool          // some crash, freeze, partition or noise outlasts the run

	index map[string]int
}

// Build checks the scenario and works out its world. It does not change the scenario.
func (s *Scenario) Build() (*World, error) {
	w := &World{Scenario: new(*s), index: map[string]int{}}
	if err := w.build(); err != nil {
		return nil, s.origin.locate(err)
	}
	return w, nil
}

func (w *World) build() (err error) {
	settings := reflect.ValueOf(w.Scenario)
	if err := walk(settings, "", checkLimits); err != nil {
		return err
	}
	if w.Plan, err = w.plan(); err != nil {
		return err
	}
	for i, name := range w.Plan.Names {
		w.index[name] = i
	}
	w.Plan.Start, w.Notes = w.Settle, slices.Clone(w.Plan.Notes)
	w.Duration = cmp.Or(w.Duration, min((w.Plan.Length+time.Second-1).Truncate(time.Second), time.Hour), time.Minute)
	w.LoadStart, w.LoadEnd, w.End = w.Settle, w.Settle+w.Duration, w.Settle+w.Duration+w.Grace
	if err := walk(settings, "", w.checkMeaning); err != nil {
		return err
	}
	w.makeNodes()
	return w.makeEvents()
}

// Index returns the number of the node with this name.
func (w *World) Index(name string) (int, bool) {
	i, ok := w.index[name]
	return i, ok
}

// Select returns the named nodes, which must exist, or all if there are no names.
func (w *World) Select(names Names) []int {
	if len(names) == 0 {
		names = w.Plan.Names
	}
	nodes := make([]int, len(names))
	for i, name := range names {
		nodes[i] = w.index[name]
	}
	return nodes
}

// Arrivals returns a Poisson process from LoadStart to LoadEnd, on the stream of
// the given purpose. Each call of next gives a time and one of the selected nodes.
func (w *World) Arrivals(purpose string, rate float64, names Names) (next func() (at time.Duration, node int, ok bool)) {
	random, nodes, at := w.Stream(purpose), w.Select(names), w.LoadStart
	return func() (time.Duration, int, bool) {
		if at = min(at+poissonGap(random, rate), w.LoadEnd); at == w.LoadEnd {
			return radio.Never, 0, false
		}
		return at, nodes[random.IntN(len(nodes))], true
	}
}

func poissonGap(random *rand.Rand, rate float64) time.Duration {
	if rate == 0 {
		return mobility.MaxTime
	}
	return time.Duration(min(fmath.Exponential(random)/rate, mobility.MaxTime.Seconds()) * 1e9)
}

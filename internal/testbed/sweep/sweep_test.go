package sweep

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"manetd/internal/testbed/browser"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func small(t *testing.T, settings ...string) *scenario.Scenario {
	s := scenario.Default()
	ok(t, s.Set(append([]string{"movement.graph=a-b b-c c-d", "duration=5s", "lock.rate=4"}, settings...)...))
	return s
}

func plan(base *scenario.Scenario, seeds int, varied ...string) (*Sweep, error) {
	axes := make([]Axis, len(varied))
	for i, text := range varied {
		var err error
		if axes[i], err = ParseAxis(text); err != nil {
			return nil, err
		}
	}
	return New(base, axes, seeds)
}

func run(t *testing.T, base *scenario.Scenario, seeds int, varied ...string) *Sweep {
	s, err := plan(base, seeds, varied...)
	ok(t, err)
	ok(t, s.Run(t.Context(), func() {}))
	return s
}

// table returns the CSV's rows, by column.
func table(t *testing.T, s *Sweep) (rows []map[string]string) {
	var text bytes.Buffer
	ok(t, s.WriteCSV(&text))
	records, err := csv.NewReader(&text).ReadAll()
	ok(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestARowIsTheRunThatItNames(t *testing.T) {
	rows := table(t, run(t, small(t, "seed=7"), 2, "radio.loss=0.1, 0", `lock.nodes="a,d",b`))
	if len(rows) != 8 {
		t.Fatalf("%d rows", len(rows))
	}
	for _, row := range rows {
		w, err := small(t, "seed="+row["seed"], "radio.loss="+row["set.radio.loss"], "lock.nodes="+row["set.lock.nodes"]).Build()
		ok(t, err)
		alone, err := sim.New(w, sim.Options{})
		ok(t, err)
		for name, want := range figures(report.New("simulator", w.Seed, alone.Play(nil))) {
			if got, err := strconv.ParseFloat(row[name], 64); got != want || err != nil {
				t.Errorf("%s is %q in the sweep, and %v in a run of its own", name, row[name], want)
			}
		}
	}
	if first := rows[0]; first["seed"] != "7" || first["set.lock.nodes"] != "a,d" || first["messages.algorithm"] == "0" {
		t.Errorf("the first row is %v", first)
	}
}

func TestUngrantedRequestsAndLeaseMessagesAreCounted(t *testing.T) {
	s := run(t, small(t, "nodes.voters=a", "lock.nodes=d"), 1, "movement.graph=a-b b-c c-d,a-b c-d")
	rows := table(t, s)
	whole, split := rows[0], rows[1]
	if whole["locks.never_granted"] != "0" || whole["messages.lease"] == "0" || whole["messages.lease_per_grant"] == "" {
		t.Errorf("in a whole mesh: %v", whole)
	}
	if split["locks.never_granted"] != split["locks.requests"] || split["locks.requests"] == "0" || split["messages.lease_per_grant"] != "" {
		t.Errorf("out of the voter's reach: %v", split)
	}
}

func TestEveryHeadlineIsAFigure(t *testing.T) {
	s := run(t, small(t, "query.rate=1", "order.rate=1", "time=on", "battery=on"), 1)
	if got := s.Headlines(); !slices.Equal(got, headlines) {
		t.Errorf("runs have only %v", got)
	}
}

func TestIntervalsMatchThePublishedTable(t *testing.T) {
	for freedom, want := range map[int]float64{1: 12.706, 5: 2.571, 6: 2.447, 9: 2.262, 19: 2.093, 30: 2.042, 120: 1.980} {
		if got := studentT(freedom); math.Abs(got/want-1) > 0.001 {
			t.Errorf("t for %d degrees of freedom is %v, want %v", freedom, got, want)
		}
	}
	for want, samples := range map[string][]float64{"": nil, "3": {3}, "3 ± 2": {1, 2, 3, 4, 5}, "20 ± 25": {10, 20, 30}} {
		if got := estimate(samples).String(); got != want {
			t.Errorf("%v gives %q, want %q", samples, got, want)
		}
	}
}

func TestBadPlansAreRefusedBeforeAnyRun(t *testing.T) {
	for want, varied := range map[string][]string{
		"list of values": {"radio.loss"},
		"comes twice":    {"radio.loss=0,0"},
		"is empty":       {"radio.loss=0,,1"},
		"radio.los":      {"radio.los=0"},
		"out of range":   {"radio.loss=0,7"},
		"varied twice":   {"radio.loss=0", "radio.loss=0.1"},
		"--seeds":        {"seed=1,2"},
		"rang":           {"lock.algorithm=krlf,rang"},
		"over the limit": {"lock.slots=1,2,3", "lock.count=1,2,3,4"},
	} {
		if _, err := plan(small(t), 10_000, varied...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", varied, err, want)
		}
	}
}

func TestASweepCutShortKeepsItsRuns(t *testing.T) {
	s, err := plan(small(t), 1000, "radio.loss=0,0.1")
	ok(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := 0
	if err := s.Run(ctx, func() { done++; cancel() }); !errors.Is(err, context.Canceled) || len(table(t, s)) != done {
		t.Errorf("%v, with %d rows of %d runs", err, len(table(t, s)), done)
	}
}

func TestAViolationSaysHowToReplayIt(t *testing.T) {
	s := run(t, small(t), 2, "radio.loss=0,0.1")
	ok(t, s.Err())
	s.Points[1].Runs[1].Violations = []check.Violation{{Check: "planted"}}
	if err := s.Err(); err == nil || !strings.Contains(err.Error(), "--set 'radio.loss=0.1' --seed 2") {
		t.Errorf("got %v", err)
	}
}

func TestPlotsPutEachMeanAtItsValue(t *testing.T) {
	s := run(t, small(t), 3, "lock.hold=1s,10ms", "lock.algorithm=krlf,ring")
	const wait = "locks.median_wait_ms"
	p, want := s.plot(wait), s.Points[1].Estimate(wait)
	if ring := p.Series[1]; !slices.Equal(p.Xs, []float64{0.01, 1}) || ring.Label != "lock.algorithm=ring" || ring.Values[1] != want.Mean || ring.High[1] != want.Mean+want.Margin {
		t.Errorf("got %+v, want %+v for ring at 1 s", p, want)
	}
	var text bytes.Buffer
	ok(t, s.WritePlots(&text, s.Headlines()))
	path := filepath.Join(t.TempDir(), "sweep.html")
	ok(t, os.WriteFile(path, text.Bytes(), 0o600))
	tab := browser.Open(t, "file://"+path)
	tab.Expect("body", "12 of 12 runs", wait, "lock.algorithm=ring")
	tab.Screenshot("sweep")
}

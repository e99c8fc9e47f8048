package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"manetd/bench/page"
	"manetd/bench/result"
	"manetd/bench/trial"
	"manetd/bench/width"
	"manetd/internal/testbed/labtest"
)

func TestMain(m *testing.M) {
	if labtest.Binary() == "" {
		binary, err := filepath.Abs(filepath.Join(cacheDir, "manetd.test"))
		if err := errors.Join(err, build(context.Background(), binary), os.Setenv("MANETD_TEST_BINARY", binary)); err != nil {
			log.Fatal(err)
		}
	}
	labtest.Main(m)
}

// tiny runs manetd alone through a row, on few nodes and briefly.
func tiny(t *testing.T, row string, store result.Store) (choice, result.Figures) {
	t.Helper()
	t.Parallel()
	labtest.NeedSandbox(t)
	c := choice{
		rows: []string{row}, systems: []string{result.Manetd}, seeds: []uint{1},
		shape: result.Shape{Nodes: 8, Settle: time.Second, Duration: 3 * time.Second},
	}
	trials, err := c.trials(store)
	if err != nil {
		t.Fatal(err)
	}
	cmd := rootCommand()
	cmd.SetContext(t.Context())
	cmd.SetOut(t.Output())
	if err := runAll(cmd, site{binary: labtest.Binary()}, trials, store); err != nil {
		t.Fatal(err)
	}
	kept, err := store.All()
	if err != nil || len(kept) != 1 {
		t.Fatalf("kept %v, %v", kept, err)
	}
	return c, kept[0].Figures
}

func wantPositive(t *testing.T, figures result.Figures, keys ...string) {
	t.Helper()
	for _, key := range keys {
		if figures[key] <= 0 {
			t.Errorf("no %s in %v", key, figures)
		}
	}
}

func TestATrialIsKeptAndNotRunTwice(t *testing.T) {
	store := result.Store(t.TempDir())
	c, figures := tiny(t, "lock-moving", store)
	wantPositive(t, figures, "ready_s", "locks.median_wait_ms", "locks.share_with_quorum", "load.bytes_per_grant", "memory.max_mib")

	c.seeds = []uint{1, 2}
	if left, _ := c.trials(store); len(left) != 1 || left[0].Seed != 2 {
		t.Errorf("with a seed added, these are left: %+v", left)
	}
	c.again = true
	if left, _ := c.trials(store); len(left) != 2 {
		t.Errorf("with --again, these are left: %+v", left)
	}
}

func TestFailoverIsTimedFromTheCrash(t *testing.T) {
	_, figures := tiny(t, "failover", result.Store(t.TempDir()))
	wantPositive(t, figures, "failover.median_s")
	if figures["locks.grants"] != 6 || figures["locks.lost_while_held"] != 3 {
		t.Errorf("three crashes should make six grants and three losses: %v", figures)
	}
}

func TestSimulatedRow(t *testing.T) {
	_, figures := tiny(t, "scale-moving", result.Store(t.TempDir()))
	wantPositive(t, figures, "sim.speed", "growth.bytes", "growth.time", "growth.memory")
}

func TestWidthReachesEveryFeature(t *testing.T) {
	t.Parallel()
	labtest.NeedSandbox(t)
	timer := &width.Timer{
		Context: t.Context(), Binary: labtest.Binary(), Only: regexp.MustCompile(""), Once: true, Log: t.Output(), Figures: result.Figures{},
	}
	if err := timer.Mesh(2); err != nil {
		t.Fatal(err)
	}
	if err := timer.Trace(10); err != nil {
		t.Fatal(err)
	}
	for _, err := range timer.Failures {
		t.Error(err)
	}
	for _, way := range width.Ways {
		wantPositive(t, timer.Figures, width.Figure("publish 64 KiB, 100 subscribers", way), width.Figure("list all locks, amid 1000", way))
	}
}

func TestBadChoicesNameTheFix(t *testing.T) {
	for want, c := range map[string]choice{
		"lock-still": {rows: []string{"lock"}},
		"use manetd": {rows: trial.Names(), systems: []string{"etcd"}},
		"2 or more":  {shape: result.Shape{Nodes: 1}},
	} {
		c.seeds = []uint{1}
		if _, err := c.trials(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, which lacks %q", c, err, want)
		}
	}
}

func TestThePageShowsTheKeptResults(t *testing.T) {
	results, err := output("").store().All()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := page.Write(dir, results); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(filepath.Join(dir, "performance.md"))
	if got, err := os.ReadFile("../docs/performance.md"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("docs/performance.md is out of date (%v): run 'go run -C bench . page'", err)
	}
}

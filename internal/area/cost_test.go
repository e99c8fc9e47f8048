package area_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

var full = flag.Bool("full", false, "work out the figures at the size that the docs give")

func play(t *testing.T, settings ...string) (*history.History, *report.Report) {
	t.Helper()
	s := scenario.New()
	if err := s.Set(append([]string{"duration=30s", "nodes.voter_count=0", "grace=12s"}, settings...)...); err != nil {
		t.Fatal(err)
	}
	h := simtest.From(t, s).Play(nil)
	r := report.New("simulator", s.Seed, h)
	if err := r.Err(); err != nil {
		t.Error(err)
	}
	return h, r
}

// bytesOf adds up a service's messages, each with its share of a frame's headers.
func bytesOf(h *history.History, service string) (total float64) {
	for kind, traffic := range h.Air.Messages {
		if strings.HasPrefix(kind, service+".") {
			total += float64(traffic.Bytes)
		}
	}
	return total
}

func TestFigureCheaperThanTellingEveryone(t *testing.T) {
	type setting struct {
		size  int
		world string
	}
	settings, seeds := []setting{{200, "nodes.count=30"}}, 1
	if *full {
		settings, seeds = append(settings, setting{20, "nodes.count=30"}, setting{1000, "nodes.count=30"},
			setting{200, "movement.model=rwp"}, setting{200, "position.unknown=n7"}, setting{200, "nodes.count=100"}, setting{200, "radio.loss=0.2"},
			setting{200, "area.radius=400"}), 5
	}
	for _, s := range settings {
		var areaBytes, allBytes, reached, median, slowest, blind float64
		for seed := 1; seed <= seeds; seed++ {
			h, r := play(t, fmt.Sprint("seed=", seed), s.world, fmt.Sprint("area.size=", s.size), fmt.Sprint("broadcast.size=", s.size))
			areaBytes += bytesOf(h, "area") / r.Figure("area", "messages") / float64(seeds)
			allBytes += (bytesOf(h, "broadcast") + bytesOf(h, "flood")) / r.Figure("broadcast", "messages") / float64(seeds)
			reached += r.Figure("area", "share_reached") / float64(seeds)
			median += r.Figure("area", "median_inside_ms") / float64(seeds)
			slowest, blind = max(slowest, r.Figure("area", "max_inside_ms")), max(blind, r.Figure("area", "max_position_unknown_ms"))
		}
		t.Logf("%d bytes, %s: %.0f bytes on air against %.0f; reached %.4f; median %.0f ms, at most %.0f ms inside and %.0f ms without a position",
			s.size, s.world, areaBytes, allBytes, reached, median, slowest, blind)
		if areaBytes >= allBytes {
			t.Error("that is no saving")
		}
	}
}

func TestPromisesHoldOnTheMove(t *testing.T) {
	_, r := play(t, "movement.model=rwp", "movement.width=700", "area.for=20s", "area.radius=200", "position.unknown=n3 n4", "radio.loss=0.15")
	if r.Figure("area", "other_deliveries") == 0 || r.Figure("area", "max_position_unknown_ms") == 0 {
		t.Errorf("no node entered, or none was blind: %+v", r.Sections)
	}
}

package page

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"manetd/bench/result"
	"manetd/bench/trial"
	"manetd/bench/width"
)

func lockResult(system string, seed uint64, nodes int, median, p99, bytes float64) result.Result {
	shape := trial.Rows[0].Shape
	shape.Nodes = nodes
	return result.Result{
		Key:     result.Key{Row: "lock-still", System: system, Seed: seed, Shape: shape},
		Figures: result.Figures{medianWait.figure: median, p99Wait.figure: p99, perGrant.figure: bytes, "violations": float64(seed - 1)},
	}
}

func written(t *testing.T, results []result.Result, wants ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := Write(dir, results); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "performance.md"))
	for _, want := range wants {
		if !strings.Contains(string(text), want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
	return dir
}

func TestSeedsArePairedAndJudged(t *testing.T) {
	dir := written(t, []result.Result{
		lockResult(result.Manetd, 1, 30, 4, 400, 1000), lockResult(result.Peers, 1, 30, 8, 200, 20000),
		lockResult(result.Manetd, 2, 30, 5, 600, 3000), lockResult(result.Peers, 2, 30, 10, 300, 30000),
		lockResult(result.Manetd, 3, 30, 99, 99, 99), // which the peers have not run
		lockResult(result.Manetd, 1, 8, 99, 99, 99), lockResult(result.Peers, 1, 8, 99, 99, 99),
	},
		"| median wait | 4.5 ms (4–5) | 9 ms (8–10) | 2× | 3×, or ≤ 5 ms | yes |",
		"| 0.5× | 3×, or ≤ 100 ms | **no** |",
		"| 15× | 10× | yes |",
		"- lock-still, p99 wait: 250 ms (200–300) against manetd's 500 ms (400–600).",
		"| lock-still | 30 | 10s | 40s | 1, 2 | 1 | 1 |",
		"These rows have no result: lock-moving,",
	)
	picture, _ := os.ReadFile(filepath.Join(dir, "performance-times.svg"))
	var svg struct {
		Dots []struct {
			X float64 `xml:"cx,attr"`
		} `xml:"circle"`
	}
	if err := xml.Unmarshal(picture, &svg); err != nil || len(svg.Dots) != 4 || svg.Dots[0].X >= svg.Dots[1].X {
		t.Errorf("the plot has the dots %v (%v)", svg.Dots, err)
	}
}

func TestNoRatioIsMetWithoutThePeers(t *testing.T) {
	r := lockResult(result.Manetd, 1, 8, 4, 50, 1000)
	delete(r.Figures, p99Wait.figure)
	written(t, []result.Result{r}, "| 1000 B |  |  | 10× | unknown |", "≤ 100 ms | **no** |", "lock-still (*changed*)")
}

func TestAFailedFeatureIsShown(t *testing.T) {
	written(t, []result.Result{{
		Key:     result.Key{Row: width.MeshRow, Shape: result.Shape{Nodes: 2}},
		Figures: result.Figures{width.Figure("status", width.CLI): 3.14159, width.Figure("status", width.Go): width.Failed},
	}}, "| status | 3.14 |  | **failed** |", "The comparison has no results")
}

func TestEveryRowHasTargets(t *testing.T) {
	for _, name := range trial.Names() {
		if len(targets[name]) == 0 {
			t.Errorf("%s has no target", name)
		}
	}
}

package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"manetd/internal/testbed/browser"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

const (
	markup = `</script><img src="x" onerror="console.error('ran')"><!-- &lt;`
	dozen  = `
duration = "30s"
nodes.count = 12
movement.model = "rwp"
battery = {}
lock = {slots = 2, hold = "1s"}
query = {rate = 2, changes = 5}
fault = [{kind = "partition", at = "10s", for = "10s"}, {kind = "crash", nodes = ["n7"], at = "12s", for = "5s"}]
`
)

// play runs a scenario, and calls also before the first event. It records if asked to.
func play(t *testing.T, text string, record bool, also func(*workload.Run)) (*Recorder, *report.Report) {
	t.Helper()
	s, err := scenario.Parse("test.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var r *Recorder
	h := mesh.Play(func(run *workload.Run) {
		if record {
			r = Record(mesh, w, run.History, run.Every, SimulatorPeriod)
		}
		if also != nil {
			also(run)
		}
	})
	return r, report.New("simulator", w.Seed, h)
}

func open(t *testing.T, r *Recorder, verdict *report.Report) *browser.Tab {
	t.Helper()
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "run.html")
	if err := cmp.Or(r.Write(&page, verdict), os.WriteFile(path, page.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return browser.Open(t, "file://"+path)
}

func goTo(tab *browser.Tab, at time.Duration) {
	browser.Eval[string](tab, fmt.Sprintf("location.hash = 't=%v'", seconds(at)))
	tab.Until(fmt.Sprintf("now === %v", seconds(at)))
}

func TestRecordingChangesNothing(t *testing.T) {
	t.Parallel()
	_, plain := play(t, dozen, false, nil)
	if _, recorded := play(t, dozen, true, nil); !reflect.DeepEqual(plain, recorded) {
		t.Errorf("without recording:\n%+v\nwith:\n%+v", plain, recorded)
	}
}

func TestPlotsAgreeWithTheHistory(t *testing.T) {
	t.Parallel()
	r, verdict := play(t, dozen, true, nil)
	var queries, longest, sent float64
	for _, s := range r.queryPlot().Series {
		for _, n := range s.Values {
			queries += n
		}
	}
	if want := len(r.history.Queries.Queries); int(queries) != want || want == 0 {
		t.Errorf("%v queries plotted, of %d", queries, want)
	}
	for _, ms := range r.waitPlot().Series[1].Values {
		if ms > longest {
			longest = ms
		}
	}
	if want := verdict.Figure("locks", "max_wait_ms"); longest < want-0.01 || longest > want+0.01 {
		t.Errorf("the longest wait plotted is %v ms, and the report says %v", longest, want)
	}
	air := r.airPlot()
	for _, s := range air.Series {
		for i, rate := range s.Values {
			if air.Xs[i] > seconds(r.history.Start) {
				sent += rate * r.step.Seconds() * 12
			}
		}
	}
	// The plot lacks the last part of a second.
	if want := verdict.Figure("air", "bytes") - verdict.Figure("bytes_by_service", "radio_retries"); sent > want*1.001 || sent < want*0.95 {
		t.Errorf("%v bytes plotted, and the report says %v", sent, want)
	}
}

func TestReportPlaysScrubsAndSelects(t *testing.T) {
	t.Parallel()
	var truths []history.Snapshot
	r, verdict := play(t, dozen, true, func(run *workload.Run) {
		run.Every(5*time.Second, func() { workload.TakeSnapshot(run.Driver(), func(s history.Snapshot) { truths = append(truths, s) }) })
	})
	tab := open(t, r, verdict)
	tab.Expect("header", "12 nodes in the simulator", "No violation")
	tab.Expect(".cards", "Wait for a lock", "Bytes on air", "Clock error", "Queries", "n7")

	before := browser.Eval[string](tab, "view.map.canvas.toDataURL()")
	tab.Click(".play")
	tab.Until("now > data.start + 0.5")
	tab.Click(".play")
	tab.Expect(".play", "Play")
	if browser.Eval[string](tab, "view.map.canvas.toDataURL()") == before {
		t.Error("playing did not change the map")
	}
	for selector, share := range map[string]float64{"input[type=range]": 0.25, ".u-over": 0.75} {
		tab.ClickAlong(selector, share)
		tab.Until(fmt.Sprintf("Math.abs(now / data.end - %v) < 0.02", share))
	}
	tab.ClickAlong(".timeline", 0.55)
	tab.Until("Math.abs(now / data.end - 0.5) < 0.02")

	// Backwards, since links are stored as changes.
	for _, s := range slices.Backward(truths) {
		goTo(tab, s.At)
		got := browser.Eval[[]int](tab, "view.scene.links.map(l => 2 * (l.a * 12 + l.b) + l.poor).sort((p, q) => p - q)")
		if want := linkKeys(s.Truth); !slices.Equal(got, want) {
			t.Errorf("at %v the map has the links %v, not %v", s.At, got, want)
		}
		if got, want := browser.Eval[int](tab, "view.graph.parts.length"), len(s.Truth.LooseParts()); got != want {
			t.Errorf("at %v the map has %d parts, not %d", s.At, got, want)
		}
	}

	grant := r.history.Locks.Requests[3]
	holder := r.history.Nodes[grant.Node]
	goTo(tab, grant.Granted-time.Microsecond)
	tab.Click(".forward")
	tab.Expect(".locks", fmt.Sprintf("%s slot %d, fence %d", holder, grant.Slot, grant.Fence))
	tab.ClickNode(holder)
	tab.Expect(".details", "Sees", "12 members", "Battery", "Mesh time")
	if got := browser.Eval[string](tab, "view.panel.chooser.value"); got != holder {
		t.Errorf("a click on %s selected %q", holder, got)
	}
	goTo(tab, 24*time.Second)
	tab.Expect(".summary", "(1 down)")
	tab.Screenshot("report-12")
	tab.Do(chromedp.KeyEvent(" "))
	tab.Until("now > 24")
}

func TestViolationLinksToItsMomentAndTextStaysText(t *testing.T) {
	t.Parallel()
	r, verdict := play(t, "duration = '5s'\nmovement.graph = 'a-b b-c d'\nlock = {nodes = ['a']}", true, nil)
	r.world.Name, r.history.Nodes[0], r.history.Locks.Locks[0].Name = markup, markup, markup
	r.history.Faults = []history.Fault{{At: time.Second, What: markup}}
	verdict.Violations = []check.Violation{{Check: "overlap", At: 11500 * time.Millisecond, Detail: "first"}, {Check: "fence", At: 12345678 * time.Microsecond, Detail: markup}}
	tab := open(t, r, verdict)
	tab.Expect("header", markup, "2 violations")
	for _, selector := range []string{".locks", ".faults", ".violations", ".panel select"} {
		tab.Expect(selector, markup)
	}
	tab.Click(".violations li:last-child a")
	tab.Expect("output", "12.346 s")
	tab.Expect(".caption", "violation of fence: "+markup)
	tab.Click("header a")
	tab.Expect("output", "11.500 s")
	tab.ClickNode("b")
	tab.Expect(".details", markup)
	tab.Until("!document.querySelector('img')")
	tab.Screenshot("report-violations")
}

func TestLoneNodeWithNoWorkload(t *testing.T) {
	t.Parallel()
	r, verdict := play(t, "duration = '1s'\nnodes.count = 1", true, nil)
	tab := open(t, r, verdict)
	tab.ClickNode(r.history.Nodes[0])
	tab.Expect(".panel", "1 member", "No locks")
}

func TestLongRunsHaveBoundedPages(t *testing.T) {
	t.Parallel()
	r, _ := play(t, "duration = '20m'\nmovement.graph = 'a-b'", true, nil)
	if len(r.frames) > mostFrames+5 || len(r.clocks) > mostReadings+5 || len(r.frames) < mostFrames/2 {
		t.Errorf("%d frames and %d readings", len(r.frames), len(r.clocks))
	}
	if text, _ := json.Marshal(r.frames[len(r.frames)-1]); strings.Contains(string(text), "[") {
		t.Errorf("a frame in which nothing changed is %s", text)
	}
}

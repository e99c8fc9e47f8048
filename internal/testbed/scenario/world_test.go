package scenario

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/testbed/radio"
)

const scripted = `
settle = "10s"
movement.graph = "a-b-c-d"
fault = [
  {kind = "partition", at = "1s", groups = [["a"]], one_way = true, flap = "1s"},
  {kind = "heal", at = "3500ms"},
  {kind = "freeze", at = "5s", for = "2s", nodes = "a"},
  {kind = "restart", at = "6s", nodes = "a", wipe = true},
  {kind = "loss", at = "8s", for = "3s", share = 0.1},
  {kind = "loss", at = "9s", for = "1s", share = 0.5},
  {kind = "drift", at = "12s", for = "1s", nodes = "b", ppm = -40},
  {kind = "partition", at = "14s"},
  {kind = "crash", at = "1h", nodes = "d"},
]`

func TestScriptExpands(t *testing.T) {
	w := mustBuild(t, scripted)
	m, got := w.NewMedium(radio.Host{}), ""
	for _, e := range w.Events {
		e.Apply(m)
		got += fmt.Sprintf("\n%v %s: %v", e.At, w.Describe(e), m.Graph(e.At).Components()[0])
	}
	const want = `
11s partition 1 into [1 3] nodes, one way: [1 2 3]
12s heal partition 1: [0 1 2 3]
13s partition 1 into [1 3] nodes, one way: [1 2 3]
13.5s heal partition 1: [0 1 2 3]
15s freeze a: [0 1 2 3]
16s crash a: [1 2 3]
16s restart a with an empty disk: [0 1 2 3]
18s lose 10%, duplicate 0%, reorder 0%: [0 1 2 3]
19s lose 50%, duplicate 0%, reorder 0%: [0 1 2 3]
20s lose 10%, duplicate 0%, reorder 0%: [0 1 2 3]
21s lose 0%, duplicate 0%, reorder 0%: [0 1 2 3]
22s drift b at -40.0 ppm: [0 1 2 3]
23s drift b at 0.0 ppm: [0 1 2 3]
24s partition 2 into [2 2] nodes: [0 1]`
	if got != want || !w.Lasting || len(w.Notes) != 1 {
		t.Errorf("lasting %t, notes %q, events:%s", w.Lasting, w.Notes, got)
	}
}

// checkEvents holds a world to what EventKind promises.
func checkEvents(t *testing.T, w *World) {
	t.Helper()
	state, last := map[int]EventKind{}, w.LoadStart
	m := w.NewMedium(radio.Host{})
	for _, e := range w.Events {
		was := state[e.Node]
		if e.At < last || e.At > w.End || e.Kind == Restart && was != Crash || e.Kind == Thaw && was != Freeze ||
			was == Crash && (e.Kind == Crash || e.Kind == Freeze) {
			t.Fatalf("seed %d: at %v, %s after %q", w.Seed, e.At, w.Describe(e), was)
		}
		if last = e.At; e.Kind != Drift {
			state[e.Node] = e.Kind
		}
		e.Apply(m)
	}
	m.Graph(w.End)
}

func TestRandomFaultsAreAllUndoneInTime(t *testing.T) {
	kinds := map[EventKind]bool{}
	for seed := range 50 {
		w := mustBuild(t, "nodes.count = 8\nfaults = {rate = 1, until = '30s', spare = 'n1'}", fmt.Sprint("seed=", seed))
		checkEvents(t, w)
		if w.Lasting || w.FaultsEnd > w.LoadStart+30*time.Second || slices.ContainsFunc(w.Events, func(e Event) bool { return e.Node == 0 }) {
			t.Fatalf("seed %d: %v", seed, w.Events)
		}
		for _, e := range w.Events {
			kinds[e.Kind] = true
		}
	}
	if len(kinds) != 8 {
		t.Errorf("only saw %v", kinds)
	}
}

func TestStreamsAreSeparate(t *testing.T) {
	const text = "movement.model = 'rwp'\nfaults.rate = 0.5\nclocks.drift_ppm = 40"
	view := func(settings ...string) []any {
		w := mustBuild(t, text, settings...)
		place, _ := w.NewMedium(radio.Host{}).Position(time.Minute, 3)
		at, _, _ := w.Arrivals("lock", 1, nil)()
		return []any{place, at, w.Nodes[3].DriftPPM, w.Events}
	}
	base := view()
	if !reflect.DeepEqual(base, view("radio.loss=0.3", "lock.rate=9", "battery.spread=50")) {
		t.Error("radio, workload or batteries changed the rest of the world")
	}
	if !reflect.DeepEqual(base[:3], view("faults.rate=2")[:3]) {
		t.Error("faults changed the rest of the world")
	}
	for i, part := range view("seed=2") {
		if reflect.DeepEqual(part, base[i]) {
			t.Errorf("part %d does not depend on the seed", i)
		}
	}
}

func TestArrivalsKeepTheirRate(t *testing.T) {
	w := mustBuild(t, "duration = '1000s'")
	next, count := w.Arrivals("lock", 5, Names{"n2"}), 0.0
	for at, node, ok := next(); ok; at, node, ok = next() {
		if count++; node != 1 || at < w.LoadStart || at >= w.LoadEnd {
			t.Fatalf("node %d at %v", node, at)
		}
	}
	if math.Abs(count-5000) > 250 {
		t.Errorf("%v arrivals", count)
	}
}

func TestNodesLinksAndWires(t *testing.T) {
	w := mustBuild(t, `
nodes.names = ["a", "b", "c", "d"]
movement.model = "chain"
battery.level = 80
node = [{name = "a", mains = true, drift_ppm = -3, offset = "2s"}, {name = "b", battery = 5}]
link = [{nodes = ["a", "b"], one_way = true}, {nodes = ["b", "d"], state = "up"}, {nodes = ["b", "c"], state = "down"}]
wired = [{nodes = ["a", "d"]}]`)
	want := []Node{
		{Name: "a", Voter: true, Wired: true, DriftPPM: -3, Offset: 2 * time.Second, Mains: true, Battery: 80},
		{Name: "b", Voter: true, Battery: 5}, {Name: "c", Voter: true, Battery: 80}, {Name: "d", Wired: true, Battery: 80},
	}
	if !slices.Equal(w.Nodes, want) {
		t.Errorf("nodes are %+v", w.Nodes)
	}
	if got := fmt.Sprint(w.NewMedium(radio.Host{}).HeardBy(0)); got != "[[1 3] [3] [3] [0 1 2]]" {
		t.Errorf("heard by %s", got)
	}
}

func TestModels(t *testing.T) {
	for settings, want := range map[string]string{
		"movement.model=chain nodes.count=3": "[[1] [0 2] [1]]",
		"movement.model=grid nodes.count=4":  "[[1 2] [0 3] [0 3] [1 2]]",
	} {
		if got := fmt.Sprint(mustBuild(t, "", strings.Fields(settings)...).NewMedium(radio.Host{}).Graph(0)); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
	w := mustBuild(t, "")
	if len(w.NewMedium(radio.Host{}).Graph(w.End).Components()[0]) != 30 || strings.Join(w.Voters, " ") != "n1 n2 n3 n4 n5" {
		t.Errorf("the default is not one mesh of 30 with the first five voting: %v", w.Voters)
	}
}

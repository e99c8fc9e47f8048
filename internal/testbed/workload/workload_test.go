package workload_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

// play runs the default workload on four nodes for ten seconds, and wants no violation.
func play(t *testing.T, faults []scenario.Fault, settings ...string) (*history.History, *report.Report) {
	t.Helper()
	s := scenario.Default()
	s.Movement.Graph, s.Nodes.Voters = "a-b b-c c-a c-d", scenario.Names{"a", "b", "c"}
	s.Duration, s.Grace, s.Fault = 10*time.Second, time.Minute, faults
	if err := s.Set(settings...); err != nil {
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
	h := mesh.Play(nil)
	r := report.New("simulator", s.Seed, h)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return h, r
}

var crashOfD = []scenario.Fault{{Kind: "crash", Nodes: scenario.Names{"d"}, At: 2 * time.Second, For: 10 * time.Second}}

func TestStillRunIsJudgedByEveryChecker(t *testing.T) {
	h, r := play(t, nil)
	if h.Ready > h.Start || len(h.Closing) != 3 || h.End > h.Stop+5*time.Second {
		t.Errorf("ready at %v, %d closing snapshots, end at %v", h.Ready, len(h.Closing), h.End)
	}
	if r.Grants == 0 || r.Grants != len(h.Locks.Requests) || r.Figure("broadcast", "share_reached") != 1 {
		t.Errorf("figures: %v", r.Sections)
	}
	var tokens []string
	for _, view := range h.Final.Views {
		tokens = append(tokens, view.Tokens...)
	}
	if !slices.Equal(tokens, []string{"door"}) {
		t.Errorf("the nodes have the tokens %v", tokens)
	}
}

func TestTwoAlgorithmsMeetTheSameLoad(t *testing.T) {
	load := func(algorithm string) (requests []string) {
		h, _ := play(t, nil, "lock.count=3", "lock.algorithm="+algorithm)
		for _, r := range h.Locks.Requests {
			requests = append(requests, fmt.Sprint(r.Made, r.Node, r.Lock))
		}
		return requests
	}
	if a, b := load("krl"), load("krlf"); len(a) == 0 || !slices.Equal(a, b) {
		t.Errorf("krl met %v and krlf %v", a, b)
	}
}

func TestSaturationUsesEverySlot(t *testing.T) {
	_, one := play(t, nil, "lock.saturate=true")
	_, three := play(t, nil, "lock.saturate=true", "lock.slots=3")
	if one.Grants < 150 || float64(three.Grants) < 2.5*float64(one.Grants) {
		t.Errorf("%d grants with one slot and %d with three", one.Grants, three.Grants)
	}
}

func TestImpatientClientsGiveUp(t *testing.T) {
	_, r := play(t, nil, "lock.saturate=true", "lock.hold=3s", "lock.timeout=1s")
	if r.Figure("locks", "dropped") == 0 || r.Figure("locks", "max_wait_ms") > 1000 {
		t.Errorf("figures: %v", r.Sections)
	}
}

func TestLeasedGrantOfACrashedNodeRunsUntilItExpires(t *testing.T) {
	h, _ := play(t, crashOfD, "lock.saturate=true", "lock.hold=5s", "lock.nodes=d")
	if r := h.Locks.Requests[0]; !r.Lost || r.Released != history.Never || r.Until() <= h.Faults[0].At {
		t.Errorf("d crashed at %v, and its request is %+v", h.Faults[0].At, r)
	}
}

func TestOwnerAsksAgainAfterACrashAndThenReleases(t *testing.T) {
	for _, mode := range []string{"sticky", "roaming"} {
		h, _ := play(t, crashOfD, "lock.saturate=true", "lock.hold=5s", "lock.nodes=d", "lock.mode="+mode)
		if r := h.Locks.Requests[0]; r.Lost || len(r.Regained) != 1 || r.Released < h.Faults[1].At || r.Released == history.Never {
			t.Errorf("%s: d restarted at %v, and its request is %+v", mode, h.Faults[1].At, r)
		}
	}
}

package timestudy

import (
	"testing"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

func TestBoundHoldsInTrials(t *testing.T) {
	var o Outcome
	for seed := range uint64(12) {
		if err := o.Trial(seed + 1); err != nil {
			t.Error(err)
		}
	}
	if o.Samples < 30_000 || o.Contradictions > 0 {
		t.Errorf("got %+v", o)
	}
}

func TestPapersSchemeIsWithinAMicrosecondAfterARound(t *testing.T) {
	rows, err := Figure15(1, 2*time.Minute)
	if err != nil || len(rows) < 3 {
		t.Fatal(rows, err)
	}
	for _, r := range rows {
		if r.PaperFresh > 1 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestOursBeatsThePapersAtTwentyHops(t *testing.T) {
	rows, err := Strip(20, 5, 2*time.Minute)
	if err != nil || len(rows) < 20 {
		t.Fatal(rows, err)
	}
	if far := rows[19]; far.Ours > 15 || far.Ours > far.Paper/2 {
		t.Errorf("got %+v", far)
	}
}

// A leap in rate is beyond what the bound assumes, so the checker must see it exceeded.
func TestCheckerCatchesAClockThatLeaps(t *testing.T) {
	s := scenario.FromGraph("a-b")
	s.Time = &scenario.Time{Period: 250 * time.Millisecond}
	s.Fault = []scenario.Fault{{Kind: "drift", At: 30 * time.Second, Nodes: scenario.Names{"a"}, PPM: 900}}
	w, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if found := check.All(mesh.Play(nil)); len(found) == 0 || found[0].Check != "time-bound" {
		t.Errorf("found %v", found)
	}
}

package timestudy

import (
	"testing"
	"time"
)

func TestBoundHoldsInTrials(t *testing.T) {
	var o Outcome
	for seed := range uint64(20) {
		if err := o.Trial(seed + 1); err != nil {
			t.Error(err)
		}
	}
	if o.Samples < 50_000 || o.Contradictions > 0 {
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
	rows, err := Strip(20, 1, 2*time.Minute)
	if err != nil || len(rows) < 20 {
		t.Fatal(rows, err)
	}
	if far := rows[19]; far.Ours > 15 || far.Ours > far.Paper/2 {
		t.Errorf("got %+v", far)
	}
}

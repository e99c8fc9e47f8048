package querystudy

import (
	"strings"
	"testing"

	"manetd/internal/query"
)

func run(t *testing.T, s *Study, seed uint64) {
	t.Helper()
	if err := s.Run(seed); err != nil {
		t.Fatal(err)
	}
}

func TestNoResultClaimsTooMuch(t *testing.T) {
	s := &Study{Setting: Trials}
	for seed := range uint64(6) {
		run(t, s, seed+1)
	}
	levels := s.Tally.Levels
	if len(s.Violations) > 0 || levels[query.Atomic] == 0 || levels[query.QualifiedSubset] == 0 || levels[query.WeakQualified] == 0 {
		t.Errorf("results by level %v, violations %v", levels, s.Violations)
	}
}

func TestStillMeshIsAtomicDespiteCollisions(t *testing.T) {
	s := &Study{Setting: Still}
	run(t, s, 1)
	if n := s.Tally.Queries; n < 30 || s.Tally.Levels[query.Atomic] != n || s.Tally.Complete != n {
		t.Errorf("of %d results, %d are complete; by level %v", n, s.Tally.Complete, s.Tally.Levels)
	}
}

func TestOracleCatchesPlantedFaults(t *testing.T) {
	sums := func(seed uint64) []string { return append(Trials(seed), "query.sums=1", "radio.reorder=0.2") }
	for want, s := range map[string]*Study{
		"but was only weak":             {Setting: Trials, Fault: query.IgnoreChanges},
		"but was only qualified_subset": {Setting: Trials, Fault: query.IgnoreMissing},
		"was told a sum":                {Setting: sums, Fault: query.CountRepeats},
	} {
		for seed := uint64(1); !strings.Contains(strings.Join(s.Violations, "\n"), want); seed++ {
			if seed > 30 {
				t.Fatalf("fault %d went unnoticed; violations: %v", s.Fault, s.Violations)
			}
			run(t, s, seed)
		}
	}
}

package sim_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
)

func start(t testing.TB, s *scenario.Scenario, opts sim.Options) *sim.Sim {
	t.Helper()
	w, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := sim.New(w, opts)
	if err != nil {
		t.Fatal(err)
	}
	return mesh
}

// stormy is a small moving mesh with the default workload and every kind of fault.
func stormy(seed uint64) *scenario.Scenario {
	s := scenario.Default()
	s.Seed, s.Nodes.Count, s.Movement.Model = seed, 10, "rwp"
	s.Duration, s.Faults.Rate, s.Clocks.DriftPPM, s.Radio.Collisions = 30*time.Second, 0.5, 100, true
	return s
}

func TestSameSeedSameBytes(t *testing.T) {
	digest := func(seed uint64) string {
		sum := sha256.New()
		mesh := start(t, stormy(seed), sim.Options{})
		mesh.Tap = func(p sim.Packet) { fmt.Fprintf(sum, "%d %d %d %x\n", mesh.Now(), p.From, p.To, p.Data) }
		if err := report.New("simulator", seed, mesh.Play(nil)).WriteJSON(sum); err != nil {
			t.Fatal(err)
		}
		return string(sum.Sum(nil))
	}
	for seed := range uint64(3) {
		if first := digest(seed); first != digest(seed) {
			t.Errorf("two runs of seed %d differ", seed)
		} else if first == digest(seed+100) {
			t.Errorf("seeds %d and %d give the same run", seed, seed+100)
		}
	}
}

// The world is told that the links are sound, so a mesh that drops its packets is at fault.
func TestCheckersCatchAMeshThatDoesNotWork(t *testing.T) {
	s := scenario.Default()
	s.Movement.Graph, s.Duration, s.Grace = "a-b b-c c-d d-e", 30*time.Second, 20*time.Second
	mesh := start(t, s, sim.Options{})
	mesh.Filter = func(to *sim.Host, _ sim.Packet) bool { return to.Name != "c" }
	found := check.All(mesh.Play(nil))
	for _, want := range []string{"members", "broadcast-gap", "progress"} {
		if !slices.ContainsFunc(found, func(v check.Violation) bool { return v.Check == want }) {
			t.Errorf("no violation of %s among %d", want, len(found))
		}
	}
}

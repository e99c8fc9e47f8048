package demo

import (
	"io"
	"strings"
	"testing"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

func TestStoryIsToldToTheEndInUnderAMinute(t *testing.T) {
	for seed := range uint64(10) {
		mesh := newSim(t, seed)
		var out strings.Builder
		if err := simulate(&out, io.Discard, mesh, mesh); err != nil || !strings.Contains(out.String(), ending) || mesh.Now() > 40*time.Second {
			t.Fatalf("seed %d: %v, after %v:\n%s", seed, err, mesh.Now(), &out)
		}
	}
}

// overpromising makes every grant seem to last longer than it does.
type overpromising struct{ *sim.Sim }

func (o overpromising) Acquire(node int, lock history.Lock, on func(workload.LockEvent)) func() {
	return o.Sim.Acquire(node, lock, func(e workload.LockEvent) {
		e.Expires += time.Minute
		on(e)
	})
}

func TestStoryFailsOnAnOverlap(t *testing.T) {
	mesh := newSim(t, 1)
	if err := simulate(io.Discard, io.Discard, mesh, overpromising{mesh}); err == nil || !strings.Contains(err.Error(), "though l had fence") {
		t.Errorf("got %v, want a complaint about the dead holder's grant", err)
	}
}

func newSim(t *testing.T, seed uint64) *sim.Sim {
	w, err := world()
	if err != nil {
		t.Fatal(err)
	}
	w.Seed = seed
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return mesh
}

package sim_test

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

// busyLocks has a chain of four hold locks for longer than a lease. All are in range of z, which has no part in that.
func busyLocks() *scenario.Scenario {
	s := scenario.FromGraph("a-b b-c c-d z>a z>b z>c z>d")
	s.Nodes.Voters, s.Duration, s.Grace = scenario.Names{"a", "b", "c"}, 30*time.Second, time.Minute
	s.Lock = scenario.Section[scenario.Lock]()
	s.Lock.Nodes, s.Lock.Saturate, s.Lock.Hold, s.Lock.Slots = scenario.Names{"a", "b", "c", "d"}, true, 7*time.Second, 2
	return s
}

func expectLocksUnharmed(t *testing.T, h *history.History) {
	t.Helper()
	r := report.New("simulator", 1, h)
	harmed := slices.ContainsFunc(h.Locks.Requests, func(r *history.LockRequest) bool { return r.Lost || r.Granted == history.Never })
	if r.Err() != nil || harmed || r.Grants < 10 {
		t.Errorf("%d grants; one lost or missing: %t; %v", r.Grants, harmed, r.Err())
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestJunkAndReplaysAtFullRateCostNoLockAndNoMemory(t *testing.T) {
	mesh := start(t, busyLocks(), sim.Options{})
	w, z, random := mesh.World, mesh.Hosts[4], mesh.World.Stream("outsider")
	var recording []sim.Packet
	mesh.Tap = func(p sim.Packet) { recording = append(recording, p) }
	mesh.After(w.LoadStart+time.Second, func() { mesh.Tap = nil })
	mesh.After(w.LoadStart/2, func() { mesh.Apply(scenario.Event{Kind: scenario.Restart, Node: 3}) })
	var early, late int64
	mesh.After(w.LoadStart+5*time.Second, func() { early = liveHeap() })
	mesh.After(w.LoadEnd, func() { late = liveHeap() })

	expectLocksUnharmed(t, mesh.Play(func(run *workload.Run) {
		run.Every(10*time.Millisecond, func() {
			for i := 0; i < 50 && w.LoadStart < mesh.Now() && mesh.Now() < w.LoadEnd; i++ {
				p := recording[random.IntN(len(recording))]
				if p.From, p.To = z.Index, radio.Everyone; random.IntN(2) == 0 {
					p.Data = bytes.Clone(p.Data)
					p.Data[random.IntN(len(p.Data))]++
				}
				mesh.Medium.Send(mesh.Now(), p)
			}
		})
	}))
	sent := mesh.Medium.NodeCounters(z.Index)
	if t.Logf("%d frames took %v, and the heap grew by %d bytes", sent.Frames, sent.Airtime, late-early); sent.QueueDrops == 0 || late-early > sent.Frames {
		t.Error("the radio could have sent more, or memory was lost")
	}
}

func TestFlatOutPublisherFlapsNoLinkAndCostsNoLock(t *testing.T) {
	s := busyLocks()
	s.Broadcast = &scenario.Broadcast{Topic: "flood", Rate: 200, Size: 8 << 10, Nodes: scenario.Names{"a"}}
	s.Grace = 15 * time.Second
	mesh := start(t, s, sim.Options{})
	changes := func() (sum uint64) {
		for _, h := range mesh.Hosts {
			sum += h.Node.Neighbors.Changes()
		}
		return sum
	}
	var before uint64
	mesh.After(mesh.World.LoadStart, func() { before = changes() })
	h := mesh.Play(nil)
	if flaps := changes() - before; flaps > 0 {
		t.Errorf("links came or went %d times", flaps)
	}
	if expectLocksUnharmed(t, h); len(h.Broadcast.Messages) < 100 {
		t.Errorf("only %d messages were let through", len(h.Broadcast.Messages))
	}
}

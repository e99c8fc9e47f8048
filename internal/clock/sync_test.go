package clock_test

import (
	"testing"
	"time"

	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

func TestEveryConnectedGraphSynchronizes(t *testing.T) {
	noStamps := simtest.Clocks(func(_ string, o *sim.Oscillator) { o.NoTxStamps = true })
	for _, c := range []struct {
		name, graph string
		within      time.Duration
		options     []simtest.Option
	}{
		{"pair", "a-b", 10 * us, nil},
		{"chain", chain(8), 15 * us, nil},
		{"star", "a-b a-c a-d a-e", 10 * us, nil},
		{"triangles", ladder, 5 * us, nil},
		{"one-way link", ladder + " a>f", 5 * us, nil},
		{"chain without transmit timestamps", chain(5), 50 * us, []simtest.Option{noStamps}},
		{"outliers", ladder, 5 * us, []simtest.Option{simtest.Set("radio.reorder=0.05"), simtest.Set("radio.duplicate=0.05")}},
		{"power saving", ladder, 150 * time.Millisecond, []simtest.Option{simtest.Set("radio.power_save=100ms")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMesh(t, c.graph, c.options...)
			m.agree(20 * time.Second)
			m.Run(time.Minute)
			m.stayWithin(c.within, time.Minute)
		})
	}
}

// Without transmit timestamps, round trips alone would leave tens of microseconds.
func TestReferenceBroadcastsCrossABridge(t *testing.T) {
	m := newMesh(t, "a-b a-c b-c c-d d-e d-f e-f", simtest.Clocks(func(name string, o *sim.Oscillator) {
		if name == "d" {
			o.TxBias = 400 * us
		}
	}))
	m.Run(90 * time.Second)
	m.stayWithin(8*us, time.Minute)
}

func TestFollowsAWarmingOscillator(t *testing.T) {
	m := newMesh(t, ladder)
	m.Run(time.Minute)
	root, warm := m.agree(0).Root, "a"
	if root == warm {
		warm = "f"
	}
	for _, name := range []string{warm, root} {
		ppm := m.Host(name).Clock.PPM
		for range 120 { // 3 ppm a minute
			ppm += 0.05
			m.Host(name).SetDrift(ppm)
			m.stayWithin(50*us, time.Second) // at a fixed rate, the error would reach 360 µs
		}
	}
	m.Run(time.Minute)
	m.stayWithin(6*us, 30*time.Second)
}

func TestAClockThatBreaksTheAssumptionsIsReported(t *testing.T) {
	net := simtest.New(t, "a-b")
	net.Run(2 * time.Minute)
	net.Host("a").SetDrift(800)
	net.Within(20*time.Second, "the problem", func() bool {
		return net.Node("a").Clock.Stats().Contradictions+net.Node("b").Clock.Stats().Contradictions > 0
	})
	m := &mesh{Net: net, t: t}
	if !m.hasProblem("a", "clock_unsteady") && !m.hasProblem("b", "clock_unsteady") {
		t.Error("neither node reports it")
	}
	m.Run(2 * time.Minute)
	m.stayWithin(20*us, 10*time.Second)
}

func TestBoundGrowsOutOfTouch(t *testing.T) {
	m := newMesh(t, ladder)
	m.Run(time.Minute)
	away := "a"
	if m.agree(0).Root == away {
		away = "f"
	}
	before := m.read(away)
	m.Partition(away)
	m.Run(time.Minute)
	if r := m.read(away); r.Synchronized || r.Epoch != before.Epoch || r.Bound < before.Bound+300*us || r.Likely <= before.Likely {
		t.Errorf("after a minute alone it says %+v, and before it said %+v", r, before)
	}
	m.Heal()
	if r := m.agree(10 * time.Second); r.Root != before.Root || r.Epoch != before.Epoch {
		t.Errorf("its return changed the mesh from %+v to %+v", before, r)
	}
}

func TestLocalInvertsRead(t *testing.T) {
	m := newMesh(t, "a-b")
	m.agree(20 * time.Second)
	for _, name := range m.Names() {
		c, want := m.Node(name).Clock, m.read(name).Mesh+int64(100*time.Millisecond)
		if got := c.Read(c.Local(want)).Mesh; time.Duration(got-want).Abs() > 2 {
			t.Errorf("%s: the local time of %d reads %d", name, want, got)
		}
	}
}

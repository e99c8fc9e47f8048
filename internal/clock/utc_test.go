package clock_test

import (
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/sim"
)

// sources gives nodes a disciplined clock, each off by its entry. The map may be changed later.
func (m *mesh) sources(errors map[string]time.Duration) map[string]time.Duration {
	m.every(time.Second, func() {
		for _, name := range m.running() {
			if wrong, has := errors[name]; has {
				m.Do(name, func(n *node.Node) { n.Clock.Source(n.Env.Now(), sim.Epoch+int64(m.Now()+wrong)) })
			}
		}
	})
	return errors
}

func (m *mesh) onUTC() bool {
	return m.All(func(n *node.Node) bool {
		r := m.read(n.Env.Name)
		return r.UTC && time.Duration(r.Mesh-sim.Epoch-int64(m.Now())).Abs() < 100*us
	})
}

func TestSourceBecomesRootAndExpires(t *testing.T) {
	m := newMesh(t, ladder)
	free := m.agree(20 * time.Second)
	sources := m.sources(map[string]time.Duration{"a": 0})
	m.Within(30*time.Second, "UTC", m.onUTC)
	utc := m.agree(0)
	if free.UTC || utc.Root != "a" || utc.Epoch == free.Epoch {
		t.Fatalf("went from %+v to %+v", free, utc)
	}
	m.Run(10 * time.Second)
	m.Host("a").SetDrift(m.Host("a").Clock.PPM + 1)
	m.Throughout(5*time.Minute, "the root to steer along UTC", m.onUTC)

	delete(sources, "a")
	m.Within(30*time.Second, "UTC to expire", func() bool { return m.All(func(n *node.Node) bool { return !m.read(n.Env.Name).UTC }) })
	if r := m.agree(0); r.Epoch != utc.Epoch {
		t.Errorf("losing the source changed the epoch: %+v", r)
	}
}

func TestLoneNodeWithASourceIsSynchronized(t *testing.T) {
	m := newMesh(t, "a")
	m.sources(map[string]time.Duration{"a": 0})
	m.Within(15*time.Second, "UTC", m.onUTC)
	m.Throughout(time.Minute, "UTC", m.onUTC)
}

func TestSmallGroupWithASourceWins(t *testing.T) {
	m := newMesh(t, ladder+" x-y")
	m.sources(map[string]time.Duration{"y": 0})
	m.Run(time.Minute)
	m.Join("f", "x")
	m.Within(20*time.Second, "UTC", m.onUTC)
}

func TestOneWrongSourceMovesNothing(t *testing.T) {
	m := newMesh(t, ladder)
	sources := m.sources(map[string]time.Duration{"a": 0, "c": 0, "f": 0})
	m.Run(time.Minute)
	before := m.agree(0)
	sources["b"], sources[before.Root] = -time.Minute, time.Hour
	m.Run(30 * time.Second)
	m.Throughout(15*time.Minute, "UTC", m.onUTC)
	if r := m.agree(0); r.Epoch != before.Epoch || !m.hasProblem("b", "time_source_disagrees") || !m.hasProblem(before.Root, "time_source_disagrees") {
		t.Errorf("went from %+v to %+v, or the wrong sources are not reported", before, r)
	}
}

func TestTwoSourcesOutvoteTheFirst(t *testing.T) {
	m := newMesh(t, ladder)
	sources := m.sources(map[string]time.Duration{"a": time.Hour})
	m.Run(time.Minute)
	sources["e"], sources["f"] = 0, 0
	m.Within(90*time.Second, "UTC", m.onUTC)
	m.Run(10 * time.Second)
	m.Throughout(12*time.Minute, "UTC", m.onUTC)
}

func TestOnlySourceJumps(t *testing.T) {
	const to1999 = -31 * 365 * 24 * time.Hour
	for _, jump := range []time.Duration{time.Hour, -time.Hour, to1999} {
		m := newMesh(t, "a-b b-c")
		sources := m.sources(map[string]time.Duration{"a": 0})
		m.Run(time.Minute)
		epoch := m.agree(0).Epoch
		sources["a"] = jump
		m.Run(9 * time.Minute)
		if r := m.agree(0); r.Epoch != epoch || r.UTC {
			t.Errorf("9 minutes after a jump of %v: %+v", jump, r)
		}
		m.Run(2 * time.Minute)
		if r := m.agree(0); r.UTC != (jump != to1999) || (r.Epoch != epoch) != r.UTC {
			t.Errorf("11 minutes after a jump of %v: %+v", jump, r)
		}
	}
}

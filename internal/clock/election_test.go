package clock_test

import (
	"testing"
	"time"

	"manetd/internal/node"
)

func TestNodeAloneSaysThatItHasNoMeshTime(t *testing.T) {
	m := newMesh(t, "a b c")
	m.Throughout(3*time.Minute, "nobody synchronized", func() bool {
		return m.All(func(n *node.Node) bool { return !m.read(n.Env.Name).Synchronized })
	})
	m.Join("a", "b")
	first := m.agree(15*time.Second, "a", "b")
	m.Join("b", "c")
	if all := m.agree(15 * time.Second); all.Epoch != first.Epoch {
		t.Errorf("the latecomer changed the epoch from %d to %d", first.Epoch, all.Epoch)
	}
}

func TestTimeOutlivesItsRoot(t *testing.T) {
	m := newMesh(t, ladder+" a-f")
	m.Run(time.Minute)
	old := m.agree(0)
	witness, at := m.Host(old.Root), m.Host(old.Root).Now()
	oldClock, crystal := witness.Node.Clock, witness.Clock
	m.Crash(old.Root)
	m.Throughout(25*time.Second, "all to stay synchronized in the epoch", func() bool {
		return m.All(func(n *node.Node) bool { r := m.read(n.Env.Name); return r.Synchronized && r.Epoch == old.Epoch })
	})
	now := m.agree(5 * time.Second)
	if miss := gap(now, oldClock.Read(crystal.Read(m.Now()))); miss > 30*us {
		t.Errorf("the new root is %v from where the old one, last read at %d, would be", miss, at)
	}
	m.Restart(old.Root)
	if r := m.agree(15 * time.Second); r.Root != now.Root || r.Epoch != old.Epoch {
		t.Errorf("the restart changed the mesh from %+v to %+v", now, r)
	}
}

func TestPartitionsHealWithoutAStep(t *testing.T) {
	m := newMesh(t, ladder)
	m.Run(time.Minute)
	epoch := m.agree(0).Epoch
	m.Partition("a", "b")
	m.Run(5 * time.Minute)
	m.agree(0, "a", "b")
	larger := m.agree(0, "c", "d", "e", "f")
	m.Heal()
	if r := m.agree(15 * time.Second); r.Root != larger.Root || r.Epoch != epoch {
		t.Errorf("after the merge: %+v; want root %s and epoch %d", r, larger.Root, epoch)
	}
	m.Run(20 * time.Second)
	m.stayWithin(10*us, 10*time.Second)
}

func TestSmallerGroupYieldsInANewEpoch(t *testing.T) {
	m := newMesh(t, "a-b b-c c-d x-y y-z")
	m.Run(30 * time.Second)
	larger, smaller := m.agree(0, "a", "b", "c", "d"), m.agree(0, "x", "y", "z")
	m.Join("d", "x")
	if r := m.agree(15 * time.Second); r.Root != larger.Root || r.Epoch != larger.Epoch || r.Epoch == smaller.Epoch {
		t.Errorf("%+v and %+v became %+v", larger, smaller, r)
	}
}

func TestFreshNodesNeverDragAVeteran(t *testing.T) {
	m := newMesh(t, "a-b "+chain(6))
	m.Run(30 * time.Second)
	old := m.agree(0, "a", "b")
	veteran := map[string]string{"a": "b", "b": "a"}[old.Root]
	for _, name := range m.Names() {
		if name != veteran {
			m.Crash(name)
		}
	}
	m.Run(time.Minute)
	for _, name := range m.Names()[2:] {
		m.Restart(name)
	}
	m.Join(veteran, "n1")
	if r := m.agree(20 * time.Second); r.Epoch != old.Epoch {
		t.Errorf("six fresh nodes took %s from epoch %d to %d", veteran, old.Epoch, r.Epoch)
	}
}

func TestSleeperJoinsAfresh(t *testing.T) {
	for _, sleep := range []time.Duration{5 * time.Second, time.Minute} {
		m := newMesh(t, ladder+" a-f")
		m.Run(time.Minute)
		old := m.agree(0)
		m.Freeze(old.Root)
		m.Run(sleep)
		m.Thaw(old.Root)
		if r := m.read(old.Root); r.Synchronized {
			t.Errorf("after %v asleep the root says %+v", sleep, r)
		}
		if r := m.agree(30 * time.Second); r.Epoch != old.Epoch {
			t.Errorf("after %v asleep the epoch went from %d to %d", sleep, old.Epoch, r.Epoch)
		}
	}
}

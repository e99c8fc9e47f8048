package ring_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/lock/ring"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

func TestConforms(t *testing.T) { locktest.Conform(t, ring.Algorithm()) }

var door = lock.Request{Name: "door"}

// probed is a mesh whose schedulers can be seen.
type probed struct {
	*locktest.Mesh
	probes []ring.Probe
}

func start(t *testing.T, graph string) *probed {
	m := &probed{}
	a := ring.Probed(func(p ring.Probe) { m.probes = append(m.probes, p) })
	m.Mesh = locktest.New(t, graph, simtest.Voters("a"), simtest.Configure(func(_ string, cfg *node.Config) {
		cfg.Algorithms = append(cfg.Algorithms, a)
	}))
	m.Define("a", lock.Definition{Name: door.Name, Algorithm: a.Name})
	return m
}

func (m *probed) turns() (count int) {
	for _, p := range m.probes {
		if p.InTurn() {
			count++
		}
	}
	return count
}

func (m *probed) phase() uint16 {
	return m.probes[slices.IndexFunc(m.probes, func(p ring.Probe) bool { return p.Env.Name == "a" })].Phase()
}

// converge runs until three phases in a row have given each node just one turn, and
// never two nodes a turn at once. It returns the time and the phases before those.
func (m *probed) converge(limit time.Duration) (took time.Duration, phases int, overlapped bool) {
	const proof = 3
	began, phase, from, clean, good := m.Now(), m.phase(), len(m.Grants), false, 0
	m.Within(limit, "the ring to converge", func() bool {
		if m.turns() > 1 {
			clean, overlapped = false, true
		}
		if m.phase() == phase {
			return false
		}
		if good++; !clean || len(m.Grants)-from != len(m.Hosts) || len(m.Served(from)) != len(m.Hosts) {
			took, phases, good = m.Now()-began, phases+good, 0
		}
		phase, from, clean = m.phase(), len(m.Grants), true
		return good == proof
	})
	return took, phases, overlapped
}

// The mesh checks every grant meanwhile, so this also shows that none ever overlap.
func TestFigureRingConvergesFromCorruptStates(t *testing.T) {
	const states = 1000
	m := start(t, "a-b b-c c-a c-d d-e e-f d-f")
	m.Contend(door, 100*time.Millisecond, m.Names()...)
	m.Run(time.Second)
	random := rand.New(rand.NewPCG(m.World.Seed, 0))
	var times []time.Duration
	mostPhases, overlaps := 0, 0
	for range states {
		near := uint16(random.IntN(8) - 4) // about the wrap
		for _, p := range m.probes {
			m.Do(p.Env.Name, func(*node.Node) { p.Corrupt(random, near) })
		}
		took, phases, overlapped := m.converge(30 * time.Second)
		if times, mostPhases = append(times, took), max(mostPhases, phases); overlapped {
			overlaps++
		}
	}
	slices.Sort(times)
	t.Logf("%d corrupt states, %d with two turns at once: converged in %v at the median, and %v and %d phases at most; %d grants",
		states, overlaps, times[states/2].Round(time.Millisecond), times[states-1].Round(time.Millisecond), mostPhases, len(m.Grants))
	if overlaps < states/2 {
		t.Error("too few states were harmful for this to show much")
	}
}

func TestMembersJoinAndLeave(t *testing.T) {
	m := start(t, "a-b b-c c-d d-e")
	m.Contend(door, 10*time.Millisecond, "b", "e")
	m.Run(time.Second)
	stop := m.Contend(door, 10*time.Millisecond, "d")
	order := func() (names string) {
		m.Run(time.Second)
		phase := m.phase()
		m.Within(time.Second, "a new phase", func() bool { return m.phase() == phase+1 })
		from := len(m.Grants)
		m.Within(time.Second, "its end", func() bool { return m.phase() == phase+2 })
		for _, c := range m.Grants[from:] {
			names += c.Node
		}
		return names
	}
	if got := order(); got != "bde" {
		t.Errorf("with d, a phase served %q, which is not the order of the chain", got)
	}
	if stop(); order() != "be" {
		t.Error("a phase without d does not serve just b and e")
	}
}

func TestLongHoldCostsNoNewToken(t *testing.T) {
	m := start(t, "a-b b-c c-d")
	m.Take("d", door)
	m.Ask("b", door).Waits(time.Second)
	tokens := func() uint64 {
		return m.Node("a").Locks.Messages()[lock.MessageType{Algorithm: "probed-ring", Name: "token"}]
	}
	before := tokens()
	if m.Run(20 * time.Second); before == 0 || tokens() != before {
		t.Errorf("the origin had sent %d tokens, and after a long hold %d", before, tokens())
	}
}

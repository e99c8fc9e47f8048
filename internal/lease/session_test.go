package lease_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lease"
	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

// triangle is three voters, and a tail of two other nodes that all of them reach.
const triangle = "a-b b-c a-c a-d b-d c-d d-e"

func TestAnIdleMeshRenewsOnTheWaveAlone(t *testing.T) {
	m := newMesh(t, "a-b b-c c-d d-e", "a c e").steady()
	traffic := m.leaseTraffic(func() {
		m.Throughout(30*time.Second, "leases with 3 s left", func() bool { return m.remaining("b") > 3*time.Second && m.allReady() })
	})
	if len(traffic) > 0 {
		t.Errorf("an idle mesh sent %v", traffic)
	}
	if root := m.Node("b").Wave.Root(); root != m.ID(m.leader()) {
		t.Errorf("the wave's root is %v, not the leader", root)
	}
}

func TestLeasesWorkWithoutTheWave(t *testing.T) {
	m := start(t, graph(triangle), setup{voters: "a b c", offWave: true}, simtest.Loss(0.05)).steady()
	m.Throughout(20*time.Second, "leases", m.allReady)
	session := m.at("e").Session()
	m.Do("e", func(n *node.Node) { n.Lease.Hold(true) })
	m.Run(time.Second)
	m.Crash(m.leader())
	m.Run(10 * time.Second)
	m.ready()
	if stats := m.at("e").Stats(); stats.WaveRenewals > 0 || m.at("e").Session() != session {
		t.Errorf("session %d became %d, with %+v", session, m.at("e").Session(), stats)
	}
}

func TestADeadNodesSessionEndsInTime(t *testing.T) {
	for _, victim := range []string{"e", "the leader"} {
		for phase := range 5 {
			m := newMesh(t, triangle, "a b c").steady()
			m.Run(time.Duration(phase) * 200 * time.Millisecond)
			name := victim
			if victim == "the leader" {
				name = m.leader()
			}
			session := m.at(name).Session()
			m.Crash(name)
			m.Within(5900*time.Millisecond, "the session of "+victim+" to end", func() bool {
				_, live := m.at("d").Lookup(session)
				return !live
			})
		}
	}
}

func TestAHolderOutlivesTheLeader(t *testing.T) {
	for phase := range 10 {
		m := start(t, graph(triangle), setup{voters: "a b c"}, simtest.Loss(0.05), simtest.Seed(uint64(phase))).steady()
		m.Do("e", func(n *node.Node) { n.Lease.Hold(true) })
		m.Run(time.Duration(phase) * 100 * time.Millisecond)
		m.Crash(m.leader())
		m.Throughout(10*time.Second, "e's lease to have 1.5 s left", func() bool { return m.remaining("e") > 1500*time.Millisecond })
		if got := m.at("d").Stats().Sessions; got != 1 {
			t.Errorf("an idle node went through %d sessions", got)
		}
	}
}

func TestACutOffNodeKeepsItsSessionUntilTheLeaderEndsIt(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	var events []string
	m.Do("e", func(n *node.Node) {
		n.Lease.Observe(lease.Events{
			Started: func(lease.Session) { events = append(events, "started") },
			Ended:   func(lease.Session) { events = append(events, "ended") },
		})
	})
	first := m.at("e").Session()
	m.Partition("e")
	m.Run(15 * time.Second)
	if err := m.at("e").Ready(); m.at("e").Session() != first || err == nil || !strings.Contains(err.Error(), "missing a, b, c") {
		t.Fatalf("alone, e has session %d and says %v", m.at("e").Session(), err)
	}
	m.awaitProblem("e", "no_quorum")
	m.Heal()
	m.ready()
	if m.at("e").Session() <= first || !slices.Equal(events, []string{"ended", "started"}) {
		t.Errorf("e went from session %d to %d by %v", first, m.at("e").Session(), events)
	}
}

func TestSessionsOutlastTheLossOfEveryVoter(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	session, cluster := m.at("e").Session(), m.at("e").Cluster()
	m.must(m.propose("e", "kept"))
	for _, name := range []string{"a", "b", "c"} {
		m.Crash(name)
	}
	m.Run(10 * time.Second)
	m.Restart("a")
	m.Restart("b")
	m.ready()
	if m.at("e").Session() != session || m.at("a").Cluster() != cluster || !slices.Equal(m.ledgers["a"].commands, []string{"kept"}) {
		t.Errorf("session %d became %d, and a has %v", session, m.at("e").Session(), m.ledgers["a"].commands)
	}
}

func TestALeaderWithoutAMajorityStepsDownAndReturnsQuietly(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	old := m.leader()
	m.Partition(old)
	m.Within(5*time.Second, "the leader to step down", func() bool { return !m.at(old).Leading() })
	m.Run(20 * time.Second)
	term := m.at("e").Stats().Term
	m.Heal()
	m.steady()
	if got := m.at(old).Stats().Term; got != term {
		t.Errorf("the voter's return took the term from %d to %d", term, got)
	}
}

func TestASoleVoterThatWasFrozenEndsNoSession(t *testing.T) {
	m := newMesh(t, "a-b b-c", "a").steady()
	m.Freeze("a")
	m.Run(8 * time.Second)
	m.Thaw("a")
	m.steady()
	if ended := m.at("a").Stats().SessionsEnded; ended > 0 {
		t.Errorf("%d sessions ended", ended)
	}
}

func TestLeavingMakesNobodyWait(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	old := m.leader()
	session, began := m.at(old).Session(), m.Now()
	m.must(m.leave(old))
	m.Within(time.Second, "another leader", func() bool { return m.leader() != "" && m.leader() != old })
	if _, live := m.at("e").Lookup(session); live || m.Now()-began > 500*time.Millisecond {
		t.Errorf("after %v, the session is live: %v", m.Now()-began, live)
	}
	m.wantVoters("e", "a b c")
	m.Throughout(10*time.Second, "no session", func() bool { return m.at(old).Session() == 0 })
	m.must(m.resume(old))
	m.ready()
}

func TestANodeHasALeaseOnceItHasResumed(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	for _, name := range []string{m.leader(), "e"} {
		m.must(m.leave(name))
		m.must(m.resume(name))
	}
	m.must(m.leave("e"))
	m.Partition("e")
	if m.resume("e") == nil {
		t.Error("a node out of reach got a lease")
	}
	m.Heal()
	m.ready()
}

func TestLeavingOutOfReachSaysSo(t *testing.T) {
	m := newMesh(t, triangle, "a b c").steady()
	m.Partition("e")
	if err := m.leave("e"); err == nil || !strings.Contains(err.Error(), "may wait for its lease") {
		t.Errorf("got %v", err)
	}
}

func TestCommandsApplyOnceAndInOrderAcrossLeaders(t *testing.T) {
	m := start(t, graph(triangle), setup{voters: "a b c"}, simtest.Loss(0.2)).steady()
	m.Do("e", func(n *node.Node) { n.Lease.Hold(true) })
	var want []string
	applied, first := 0, m.leader()
	for i := range 600 {
		want = append(want, fmt.Sprint(i, strings.Repeat(".", i%7*i%40*50)))
		m.Do("e", func(n *node.Node) {
			n.Lease.Propose([]byte(want[i]), func(err error) {
				if applied++; err != nil {
					t.Errorf("command %d: %v", i, err)
				}
			})
		})
		if m.Run(20 * time.Millisecond); i == 100 {
			m.Crash(first)
		}
	}
	m.Restart(first) // the log has been compacted since
	m.Within(30*time.Second, "every replica to have every command", func() bool {
		return applied == len(want) && m.All(func(n *node.Node) bool { return len(m.ledgers[n.Env.Name].commands) >= len(want) })
	})
	m.Run(5 * time.Second)
	for name, l := range m.ledgers {
		if !slices.Equal(l.commands, want) {
			t.Errorf("%s has %d commands, or has them out of order", name, len(l.commands))
		}
	}
}

func TestProposalsFailWithTheirCause(t *testing.T) {
	m := newMesh(t, triangle, "a b c")
	if err := m.propose("e", "early"); !errors.Is(err, lease.ErrNoSession) {
		t.Errorf("before the first session: %v", err)
	}
	m.steady()
	m.must(m.propose("e", strings.Repeat("x", lease.MaxCommand)))
	if err := m.propose("e", strings.Repeat("x", lease.MaxCommand+1)); !errors.Is(err, lease.ErrTooLarge) {
		t.Errorf("one byte too many: %v", err)
	}
	m.Partition("e")
	m.Do("e", func(n *node.Node) {
		for range lease.MaxPending - 1 {
			n.Lease.Propose([]byte("cut off"), nil)
		}
	})
	var last error
	m.Do("e", func(n *node.Node) { n.Lease.Propose([]byte("cut off"), func(err error) { last = err }) })
	if err := m.propose("e", "too many"); !errors.Is(err, lease.ErrBusy) {
		t.Errorf("past the limit: %v", err)
	}
	m.Run(10 * time.Second)
	m.Heal()
	m.steady()
	if !errors.Is(last, lease.ErrEnded) || len(m.ledgers["a"].commands) != 1 {
		t.Errorf("after the session's end: %v, and %d commands", last, len(m.ledgers["a"].commands))
	}
}

func TestACrowdJoinsWithoutAnAnswerEach(t *testing.T) {
	s := scenario.New()
	s.Nodes.Count, s.Movement.Connected = 120, true
	m := start(t, s, setup{voters: "n1 n2 n3"})
	traffic := m.leaseTraffic(func() { m.ready() })
	if entries := m.at("n1").Index(); entries > 30 || traffic["lease.gather"] > 4*120 {
		t.Errorf("120 nodes took %d entries and %v", entries, traffic)
	}
}

func TestASeedReplaysElectionsAndAll(t *testing.T) {
	run := func() (uint64, int64) {
		m := start(t, graph(triangle), setup{voters: "a b c"}, simtest.Loss(0.1), simtest.Seed(7)).steady()
		m.Crash(m.leader())
		m.Run(10 * time.Second)
		return m.ledgers["e"].digest, m.Sent().Bytes
	}
	digest, bytes := run()
	if again, bytesAgain := run(); again != digest || bytesAgain != bytes {
		t.Errorf("the second run sent %d bytes, not %d, or applied another log", bytesAgain, bytes)
	}
}

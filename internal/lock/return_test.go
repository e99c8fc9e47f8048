package lock_test

import (
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// twoClusters makes a mesh in which a leads b and c, and z leads nobody, out of reach.
func twoClusters(t *testing.T, mode lock.Mode) *locktest.Mesh {
	t.Helper()
	net := simtest.New(t, "a-b a-c b-c b-z", simtest.Configure(func(name string, cfg *node.Config) {
		cfg.Voters = map[string][]string{"a": {"a"}, "z": {"z"}}[name]
	}))
	net.Cut("b", "z")
	m := locktest.On(t, net)
	m.Define("b", lock.Definition{Name: "door", Mode: mode})
	return m
}

// visit reboots b beside z, and then at home.
func visit(m *locktest.Mesh) {
	for _, voter := range []string{"z", "a"} {
		m.Heal()
		if voter == "z" {
			m.Join("b", "z")
			m.Partition("b", "z")
		} else {
			m.Cut("b", "z")
		}
		m.Restart("b")
		m.Within(20*time.Second, "b to join "+voter, func() bool {
			return m.Node("b").Locks.Ready() && m.Node("b").Lease.Cluster() == m.Node(voter).Lease.Cluster()
		})
		m.Run(time.Second)
	}
}

func TestASlotOutlastsAVisitToAnotherCluster(t *testing.T) {
	for _, mode := range []lock.Mode{lock.Sticky, lock.Roaming} {
		t.Run(mode.String(), func(t *testing.T) {
			m := twoClusters(t, mode)
			m.Take("b", door)
			waiter := m.Ask("c", door)
			visit(m)
			waiter.Waits(8 * time.Second)
			m.Take("b", door).Release()
			waiter.Await(5 * time.Second)
		})
	}
}

func TestAVisitToAnotherClusterMintsNoSecondRoamingToken(t *testing.T) {
	m := twoClusters(t, lock.Roaming)
	holder := m.Take("c", door)
	visit(m)
	waiter := m.Ask("b", door).Waits(8 * time.Second)
	holder.Release()
	waiter.Await(5 * time.Second)
}

// The sender never hears that its hand-off arrived, nor that the lock was defined anew.
func TestAnOldHandOffDoesNotReviveARedefinedRoamingLock(t *testing.T) {
	m := start(t)
	m.Define("d", lock.Definition{Name: "door", Mode: lock.Roaming})
	m.Host("e").Disk.SyncTime = 20 * time.Millisecond
	first := m.Ask("e", door)
	m.Within(locktest.Soon, "the token to arrive", func() bool { return m.Node("e").Locks.Stats().Tokens == 1 })
	m.Partition("d")
	first.Await(locktest.Soon).Release()
	m.Run(8 * time.Second)
	m.Define("a", lock.Definition{Name: "door", Mode: lock.Leased})
	m.Take("a", door)
	m.Run(time.Second)

	m.Heal()
	m.Partition("d", "e")
	m.Restart("e")
	m.Ask("e", door).Waits(20 * time.Second)
}

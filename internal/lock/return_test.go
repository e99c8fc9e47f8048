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

// The image is taken from a device that has used the lock and let go of it.
func TestACloneOfAUsedDiskIsAnotherOwner(t *testing.T) {
	cloned := false
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		m.Take("e", door).Release()
		m.Take("b", door).Release()
		m.Run(time.Second)
		m.Crash("d")
		m.Crash("e")
		m.Host("d").Disk.Wipe()
		m.Host("d").Disk.Put(m.Host("e").Disk.Stored("slots")...)
		m.Restart("e")
		m.Ready()
		if holder := m.Ask("e", door).Await(10 * time.Second); holder.Grant.Mode == lock.Roaming {
			holder.Disown() // for a token that the table shows as minted to e
			m.Must("e", func(s *lock.Service, done func(error)) { s.Recover("door", 0, done) })
			m.Take("e", door)
		}
		m.Crash("e")

		cloned = true
		m.Restart("d")
		cloned = false
		m.Ask("d", door).Waits(15 * time.Second)
	}, simtest.Configure(func(_ string, cfg *node.Config) {
		if cloned {
			cfg.Name = "e"
		}
	}))
}

func TestASlotOutlastsAnyNumberOfBoots(t *testing.T) {
	m := start(t)
	m.Define("a", lock.Definition{Name: "door", Mode: lock.Sticky})
	m.Define("a", lock.Definition{Name: "pad", Mode: lock.Sticky})
	m.Take("e", door)
	for range 140 {
		m.Restart("e")
		m.Ask("e", lock.Request{Name: "pad"}).Await(20 * time.Second).Release()
		m.Run(time.Second)
	}
	m.Take("e", door).Release()
	m.Take("b", door)
}

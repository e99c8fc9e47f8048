package lock_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
)

func eachDurableMode(t *testing.T, story func(*testing.T, *locktest.Mesh), options ...simtest.Option) {
	t.Helper()
	for _, mode := range []lock.Mode{lock.Sticky, lock.Roaming} {
		t.Run(mode.String(), func(t *testing.T) {
			m := start(t, options...)
			m.Define("a", lock.Definition{Name: "door", Mode: mode})
			story(t, m)
		})
	}
}

func recoverDoor(m *locktest.Mesh) {
	m.Must("b", func(s *lock.Service, done func(error)) { s.Recover("door", 0, done) })
}

func TestASlotSurvivesThePowerLossOfAll(t *testing.T) {
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		first := m.Take("e", door)
		for _, name := range m.Names() {
			m.Crash(name)
		}
		m.Restart("e")
		if again := m.Take("e", door); again.Grant.Fence != first.Grant.Fence {
			t.Fatalf("fence %#x became %#x", first.Grant.Fence, again.Grant.Fence)
		}
		for _, name := range m.Names() {
			m.Restart(name)
		}
		waiter := m.Ask("c", door).Waits(15 * time.Second)
		m.Take("e", door).Release()
		waiter.Await(5 * time.Second)
	})
}

func TestAReleaseOutOfReachIsDeliveredLater(t *testing.T) {
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		holder := m.Take("e", door)
		m.Partition("e")
		waiter := m.Ask("b", door).Waits(12 * time.Second)
		if holder.Lost {
			t.Fatalf("told lost: %s", holder.Reason)
		}
		holder.Disown()
		m.Must("e", func(s *lock.Service, done func(error)) { s.Release("door", lock.AnySlot, done) })
		m.Restart("e")
		waiter.Waits(time.Second)
		m.Heal()
		waiter.Await(10 * time.Second)
		m.Ask("e", door).Waits(5 * time.Second)
	})
}

func TestRecoveryFreesTheSlotAndTellsAHolderThatComesBack(t *testing.T) {
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		holder := m.Take("e", door)
		m.Partition("e")
		waiter := m.Ask("d", door).Waits(8 * time.Second)
		holder.Disown()
		recoverDoor(m)
		waiter.Await(locktest.Soon)
		m.Heal()
		m.Within(10*time.Second, "the old holder to be told", func() bool { return holder.Lost })
		m.Ask("e", door).Waits(locktest.Soon)
	})
}

func TestAnEmptiedDiskOrACloneIsAnotherOwner(t *testing.T) {
	cloned := false
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		m.Take("e", door)
		m.Crash("e")
		cloned = true
		m.Restart("d")
		cloned = false
		m.Ask("d", door).Waits(12 * time.Second)
		m.Crash("d")
		m.Host("e").Disk.Wipe()
		m.Restart("e")
		m.Ask("e", door).Waits(12 * time.Second)
		expect(t, m.Call("e", func(s *lock.Service, done func(error)) { s.Release("door", 0, done) }), lock.ErrNotHeld, "recover")
	}, simtest.Configure(func(_ string, cfg *node.Config) {
		if cloned {
			cfg.Name = "e"
		}
	}))
}

func TestDamagedStateGivesNoSecondHolder(t *testing.T) {
	for name, damage := range map[string]func(*proto.Record){
		"a flipped bit":    func(r *proto.Record) { r.Value[len(r.Value)/2] ^= 1 },
		"a missing record": func(r *proto.Record) { r.Value = nil },
	} {
		t.Run(name, func(t *testing.T) {
			eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
				m.Take("e", door)
				m.Crash("e")
				record := m.Host("e").Disk.Stored("slots")[1]
				damage(&record)
				m.Host("e").Disk.Put(record)
				m.Restart("e")
				own, other := m.Ask("e", door), m.Ask("b", door).Waits(12*time.Second)
				reported := slices.ContainsFunc(m.Node("e").Problems(), func(p proto.Problem) bool { return p.Code == "slots_damaged" })
				if own.Granted() || !reported || !strings.Contains(own.Reason, "damaged") {
					t.Fatalf("granted %v, reported %v, reason %q, other's reason %q", own.Granted(), reported, own.Reason, other.Reason)
				}
				m.Take("e", lock.Request{Name: "leased"})
			})
		})
	}
}

func TestAFullDiskHoldsGrantsUpUntilItIsFreed(t *testing.T) {
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		m.Take("e", door).Release()
		m.Run(time.Second)
		m.Host("e").Disk.Full = true
		waiter := m.Ask("e", door).Waits(3 * time.Second)
		if len(m.Node("e").Locks.Problems()) == 0 {
			t.Fatal("the full disk is not reported")
		}
		m.Host("e").Disk.Full = false
		waiter.Await(locktest.Soon)
	})
}

func TestASlotIsNotCalledFreeUntilItsReleaseIsOnDisk(t *testing.T) {
	eachDurableMode(t, func(t *testing.T, m *locktest.Mesh) {
		m.Take("e", door)
		m.Host("e").Disk.Full = true
		release := func() (err error) {
			answered := false
			m.Do("e", func(n *node.Node) { n.Locks.Release("door", lock.AnySlot, func(e error) { err, answered = e, true }) })
			m.Within(time.Minute, "an answer", func() bool { return answered })
			return err
		}
		for try := range 2 {
			if err := release(); !errors.Is(err, lock.ErrUnavailable) {
				t.Fatalf("release %d on a full disk: %v", try+1, err)
			}
		}
		m.Host("e").Disk.Full = false
		if err := release(); !errors.Is(err, lock.ErrNotHeld) {
			t.Fatalf("once the disk has room: %v", err)
		}
	})
}

func TestAWaiterThatGivesUpLeavesNoSlotTaken(t *testing.T) {
	eachDurableMode(t, func(_ *testing.T, m *locktest.Mesh) {
		for patience := time.Duration(0); patience < 40*time.Millisecond; patience += time.Millisecond {
			c := m.Ask("e", door)
			if m.Run(patience); c.Granted() {
				c.Release()
			} else {
				c.Close()
			}
			m.Take("b", door).Release()
		}
	})
}

func TestRoamingNeedsNoVoterEvenAfterAReboot(t *testing.T) {
	m := start(t)
	m.Define("d", lock.Definition{Name: "door", Mode: lock.Roaming})
	m.Partition("d", "e", "f")
	for _, name := range []string{"d", "e", "f"} {
		m.Restart(name)
	}
	m.Ask("f", door).Await(10 * time.Second).Release()
	m.Take("e", door).Release()
	stranded := m.Ask("a", door).Waits(8 * time.Second)
	if !strings.Contains(stranded.Reason, "out of reach") {
		t.Fatalf("the reason given is %q", stranded.Reason)
	}
	m.Partition("e")
	m.Take("e", door).Release()
	m.Heal()
	stranded.Await(10 * time.Second)
}

func TestARoamingHandOffSurvivesACrashAtAnyWrite(t *testing.T) {
	for _, victim := range []string{"d", "e"} {
		for write := 1; write <= 3; write++ {
			m := start(t)
			m.Define("d", lock.Definition{Name: "door", Mode: lock.Roaming})
			m.Host(victim).Disk.CrashAtWrite(write, func() { m.After(time.Second, func() { m.Restart(victim) }) })
			first := m.Ask("e", door)
			m.Run(3 * time.Second)
			m.Host(victim).Disk.CrashAtWrite(0, nil)
			first.Close()
			m.Ask("e", door).Await(10 * time.Second).Release()
			m.Take("d", door)
			m.Ask("e", door).Waits(locktest.Soon)
		}
	}
}

func TestAnIdleRoamingTokenGoesHome(t *testing.T) {
	m := start(t)
	m.Define("a", lock.Definition{Name: "door", Mode: lock.Roaming, Home: "d"})
	atHome := func() bool { return m.Node("d").Locks.Stats().Tokens == 1 }
	m.Within(locktest.Soon, "the token to go home", atHome)
	holder := m.Take("f", door)
	m.Throughout(locktest.Soon, "an occupied token to stay", func() bool { return !atHome() })
	holder.Release()
	m.Within(locktest.Soon, "the token to go home again", atHome)
}

func TestANodeWithoutADiskTakesStickySlotsButNoRoamingOnes(t *testing.T) {
	m := start(t, simtest.Configure(func(name string, cfg *node.Config) {
		if name == "e" {
			cfg.DiskFault = &proto.Problem{Code: "no_disk"}
		}
	}))
	m.Define("e", lock.Definition{Name: "door", Mode: lock.Roaming})
	m.Define("e", lock.Definition{Name: "pad", Mode: lock.Sticky})
	m.Take("e", lock.Request{Name: "pad"})
	if c := m.Ask("e", door).Waits(time.Second); !strings.Contains(c.Reason, "state directory") {
		t.Fatalf("the reason given is %q", c.Reason)
	}
	m.Take("f", door)
}

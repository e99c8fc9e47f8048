package proxy_test

import (
	"slices"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/lock/proxy"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

func TestConforms(t *testing.T) {
	levels := new(proxy.Stations).Algorithms()
	t.Run("three stations", func(t *testing.T) { locktest.Conform(t, levels[0], simtest.Wire("a", "d", "f")) })
	t.Run("level 2", func(t *testing.T) { locktest.Conform(t, levels[1], simtest.Wire("b", "d", "e", "g")) })
	t.Run("two wired networks", func(t *testing.T) {
		locktest.Conform(t, levels[0], simtest.Wire("a", "c"), simtest.Wire("e", "f"))
	})
	t.Run("no station", func(t *testing.T) { locktest.Conform(t, levels[0]) })
}

func TestRaymondConforms(t *testing.T) { locktest.Conform(t, proxy.Raymond()) }

var door = lock.Request{Name: "door"}

// cells has four stations whose cells share no radio path, and a mobile in each.
func cells(t *testing.T, level int) *locktest.Mesh {
	m := locktest.New(t, "s1-w s2-x s3-y s4-z", simtest.Wire("s1", "s2", "s3", "s4"), simtest.Voters("s1", "s2", "s3"))
	m.Define("w", lock.Definition{Name: door.Name, Algorithm: proxy.Name(level)})
	m.Within(5*time.Second, "the stations to meet", func() bool { return len(m.Node("s4").Stations.Members()) == 4 })
	m.Run(2 * time.Second)
	return m
}

// sent counts the messages that the nodes have sent, of one type or of all.
func sent(m *locktest.Mesh, name string, nodes ...string) (total uint64) {
	for _, n := range nodes {
		for message, count := range m.Node(n).Locks.Messages() {
			if name == "" || message.Name == name {
				total += count
			}
		}
	}
	return total
}

func TestMobileSendsOneRequestAndOneRelease(t *testing.T) {
	for level := 1; level <= 3; level++ {
		m := cells(t, level)
		holder := m.Take("w", door)
		waiter := m.Ask("z", door).Waits(3 * time.Second)
		holder.Close()
		waiter.Await(locktest.Soon).Close()
		m.Run(10 * time.Second)
		if asked, released := sent(m, "", "z"), m.Node("z").Locks.Stats().HandOffsSent; asked != 1 || released != 1 {
			t.Errorf("at level %d the mobile sent %d messages and %d hand-offs", level, asked, released)
		}
	}
}

func TestMobileKeepsItsPlaceInAnotherCell(t *testing.T) {
	for level, updates := range map[int]uint64{1: 1, 2: 1, 3: 0} {
		m := cells(t, level)
		holder := m.Take("w", door)
		mover := m.Ask("x", door).Waits(500 * time.Millisecond)
		local := m.Ask("z", door).Waits(500 * time.Millisecond)
		m.Join("x", "s4")
		mover.Waits(2 * time.Second)
		m.Cut("x", "s2")
		mover.Waits(8 * time.Second)
		holder.Close()
		mover.Await(locktest.Soon).Close()
		local.Await(locktest.Soon)
		if got := sent(m, "moved", "s4"); got != updates {
			t.Errorf("at level %d the move cost %d updates, not %d", level, got, updates)
		}
	}
}

func TestDisconnectedMobileIsSkipped(t *testing.T) {
	m := cells(t, 2)
	holder := m.Take("w", door)
	gone := m.Ask("x", door).Waits(500 * time.Millisecond)
	last := m.Ask("z", door).Waits(500 * time.Millisecond)
	m.Cut("x", "s2")
	m.Run(2 * time.Second) // it has missed a hello, and still has its lease
	holder.Close()
	last.Await(time.Second).Close()
	m.Join("x", "s2")
	gone.Await(10 * time.Second)
}

func TestLockOutlivesAnyStation(t *testing.T) {
	mobiles := map[string]string{"s1": "w", "s2": "x", "s3": "y", "s4": "z"}
	for level := 1; level <= 2; level++ {
		for station, mobile := range mobiles {
			m := cells(t, level)
			spare := "s1"
			if station == spare {
				spare = "s4"
			}
			m.Contend(door, 50*time.Millisecond, "w", "x", "y", "z")
			m.Run(time.Second)
			m.Join(mobile, spare)
			m.Run(2 * time.Second)
			m.Crash(station)
			m.Run(12 * time.Second)
			from := len(m.Grants)
			m.Run(2 * time.Second)
			served := m.Served(from)
			if slices.ContainsFunc([]string{"w", "x", "y", "z"}, func(name string) bool { return served[name] < 3 }) {
				t.Errorf("at level %d without %s, the grants were %v", level, station, served)
			}
			m.Do(spare, func(n *node.Node) {
				if n.Stations.Count() != 3 {
					t.Errorf("%s counts %d stations", spare, n.Stations.Count())
				}
			})
		}
	}
}

package permission_test

import (
	"strings"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/lock/permission"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

func TestConforms(t *testing.T) { locktest.Conform(t, permission.Algorithm()) }

var door = lock.Request{Name: "door"}

func define(m *locktest.Mesh) *locktest.Mesh {
	m.Define(m.Names()[0], lock.Definition{Name: door.Name, Algorithm: permission.Algorithm().Name})
	return m
}

// sent counts the messages of all nodes by type, and their hand-offs.
func sent(m *locktest.Mesh) map[string]float64 {
	counts := map[string]float64{}
	for _, h := range m.Hosts {
		counts["hand-off"] += float64(h.Node.Locks.Stats().HandOffsSent)
		for message, count := range h.Node.Locks.Messages() {
			counts[message.Name] += float64(count)
		}
	}
	return counts
}

func TestFigurePermissionMessagesPerEntry(t *testing.T) {
	const entries = 120
	for _, active := range []int{1, 2, 5, 10, 20, 30} {
		m := define(locktest.On(t, simtest.From(t, scenario.New(), simtest.Loss(0))))
		m.Contend(door, 50*time.Millisecond, m.Names()[:active]...)
		after := func(grants int) map[string]float64 {
			m.Within(time.Minute, "more grants", func() bool { return len(m.Grants) == grants })
			m.Run(45 * time.Millisecond) // late in the hold, when nothing is on its way
			return sent(m)
		}
		before, now := after(2*active), after(2*active+entries)
		each := func(name string) float64 { return (now[name] - before[name]) / entries }
		got := each("request") + each("reply")
		t.Logf("Φ = %d of 30: %.2f requests and replies, %.2f Holds and %.2f hand-offs for each entry", active, got, each("hold"), each("hand-off"))
		if want := float64(2 * (active - 1)); got != want {
			t.Errorf("2(Φ-1) is %v", want)
		}
	}
}

func TestOnlyTheFirstWaiterIsToldTheTimeLeft(t *testing.T) {
	m := define(locktest.New(t, "a-b b-c c-d"))
	holder := m.Take("a", lock.Request{Name: door.Name, Expect: 8 * time.Second})
	m.Run(time.Second)
	first := m.Ask("d", door).Waits(100 * time.Millisecond)
	second := m.Ask("b", door).Waits(100 * time.Millisecond)
	asked := m.Node("d").Locks.Messages()
	first.Waits(6 * time.Second)
	if !strings.Contains(first.Reason, "held by a, which expected to need 7s more") || strings.Contains(second.Reason, "expected") {
		t.Errorf("the first waiter was told %q, and the second %q", first.Reason, second.Reason)
	}
	request := lock.MessageType{Algorithm: "permission", Name: "request"}
	if repeats := m.Node("d").Locks.Messages()[request] - asked[request]; repeats != 0 || sent(m)["hold"] != 1 {
		t.Errorf("%d repeated requests and %v Holds within the expected time", repeats, sent(m)["hold"])
	}
	holder.Close()
	first.Await(100 * time.Millisecond).Close()
	second.Await(100 * time.Millisecond)
}

func TestSilenceIsNotPermission(t *testing.T) {
	m := define(locktest.New(t, "a-b b-c c-a c-d", simtest.Voters("a", "b", "c")))
	gone := m.ID("d")
	m.Crash("d") // it has neither the token nor a request
	waiter := m.Ask("a", door).Await(12 * time.Second)
	for _, session := range m.Node("a").Lease.Sessions() {
		if session.Node() == gone {
			t.Errorf("a went ahead after %v, while d still had its lease", waiter.GrantedAt-waiter.Asked)
		}
	}
}

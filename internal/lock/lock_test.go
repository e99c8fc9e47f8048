package lock_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

var door = lock.Request{Name: "door"}

// start makes a mesh in which a, b and c vote, and any one of d, e and f can go.
func start(t *testing.T, options ...simtest.Option) *locktest.Mesh {
	t.Helper()
	return locktest.New(t, "a-b b-c c-a c-d d-e e-f f-a", append(options, simtest.Voters("a", "b", "c"))...)
}

func expect(t *testing.T, err, class error, words string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v; want an error of class %q that says %q", err, class, words)
	}
}

func define(m *locktest.Mesh, on string, def lock.Definition) error {
	return m.Call(on, func(s *lock.Service, done func(error)) { s.Define(def, done) })
}

func list(m *locktest.Mesh, on, name string) (listing lock.Listing) {
	m.Must(on, func(s *lock.Service, done func(error)) {
		s.List(name, func(l lock.Listing, err error) {
			listing = l
			done(err)
		})
	})
	return listing
}

func TestTakingALockThatExistsLeavesTheVotersAlone(t *testing.T) {
	m := start(t)
	m.Take("a", door).Close()
	m.Run(time.Second)
	index, proposals := m.Node("a").Lease.Index(), m.Sent().Messages["lease.propose"]
	m.Contend(door, 5*time.Millisecond, m.Names()...)
	m.Run(3 * time.Second)
	if len(m.Grants) < 300 || m.Node("a").Lease.Index() != index || m.Sent().Messages["lease.propose"] != proposals {
		t.Fatalf("%d grants took the log from entry %d to %d", len(m.Grants), index, m.Node("a").Lease.Index())
	}
}

func TestBadRequestsAreRefusedWithTheCause(t *testing.T) {
	m := start(t)
	m.Take("a", lock.Request{Name: "door", Slots: 2})
	for _, c := range []struct {
		req   lock.Request
		class error
		words string
	}{
		{lock.Request{Name: "a/b"}, lock.ErrInvalid, "not valid"},
		{lock.Request{Name: "new", Slots: 65}, lock.ErrInvalid, "1 to 64"},
		{lock.Request{Name: "new", Priority: 10}, lock.ErrInvalid, "0 to 9"},
		{lock.Request{Name: "new", Note: strings.Repeat("x", 201)}, lock.ErrInvalid, "limit of 200"},
		{lock.Request{Name: "new", Slot: new(1)}, lock.ErrInvalid, "no slot 1"},
		{lock.Request{Name: "new", Mode: lock.Sticky}, lock.ErrConflict, "locks define new --mode sticky"},
		{lock.Request{Name: "door", Slots: 3}, lock.ErrConflict, "has 2 slots"},
		{lock.Request{Name: "door", Mode: lock.Roaming}, lock.ErrConflict, "is leased"},
	} {
		expect(t, m.Ask("e", c.req).Refusal(), c.class, c.words)
	}
	expect(t, define(m, "e", lock.Definition{Name: "new", Algorithm: "bakery"}), lock.ErrInvalid, "krlf, krl")
	expect(t, define(m, "e", lock.Definition{Name: "new", Home: "a"}), lock.ErrInvalid, "only a roaming lock")
	if locks := list(m, "b", "").Locks; len(locks) != 1 || locks[0].Slots != 2 {
		t.Fatalf("the refusals left %+v", locks)
	}
}

func TestTwoFirstUsesWithDifferentSlotsMakeOneLock(t *testing.T) {
	m := start(t)
	two, three := m.Ask("d", lock.Request{Name: "door", Slots: 2}), m.Ask("f", lock.Request{Name: "door", Slots: 3})
	m.Run(time.Second)
	if two.Granted() == three.Granted() {
		t.Fatalf("granted: %v and %v", two.Granted(), three.Granted())
	}
	expect(t, errors.Join(two.Err, three.Err), lock.ErrConflict, "slots")
}

func TestTryTakesAnIdleTokenAndNeverWaitsForAHolder(t *testing.T) {
	m := start(t)
	try := lock.Request{Name: "door", Try: true}
	m.Take("a", door).Close()
	holder := m.Take("d", try)
	refused := m.Ask("f", try)
	expect(t, refused.Refusal(), lock.ErrBusy, "held by d")
	if took := m.Now() - refused.Asked; took > 100*time.Millisecond {
		t.Fatalf("the refusal took %v", took)
	}
	expect(t, m.Ask("d", try).Refusal(), lock.ErrBusy, "held by d")
	holder.Close()
	m.Take("b", try).Close()
	m.Partition("e")
	m.Run(6 * time.Second)
	expect(t, m.Ask("e", try).Refusal(), lock.ErrUnavailable, "voters")
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	m := start(t)
	holder := m.Take("a", door)
	order := []string{"d", "b", "a", "e", "f"}
	for _, name := range order {
		c := m.Ask(name, door).Waits(50 * time.Millisecond)
		c.OnGrant = func() { m.After(50*time.Millisecond, c.Close) }
	}
	holder.Close()
	m.Run(time.Second)
	var got []string
	for _, c := range m.Grants[1:] {
		got = append(got, c.Node)
	}
	if !slices.Equal(got, order) {
		t.Fatalf("served %v, not %v", got, order)
	}
}

func TestAFreeSlotReachesAWaiterQueuedBehindAnother(t *testing.T) {
	m := start(t)
	m.Define("a", lock.Definition{Name: "door", Slots: 2})
	m.Take("d", door)
	far := m.Take("a", door)
	waiter := m.Ask("e", door).Waits(3 * time.Second)
	far.Close()
	waiter.Await(50 * time.Millisecond)
}

func TestSlotOutOfService(t *testing.T) {
	m := start(t)
	m.Define("a", lock.Definition{Name: "door", Slots: 2})
	service := func(n int, in bool) {
		m.Must("f", func(s *lock.Service, done func(error)) { s.SetService("door", n, in, done) })
		m.Run(100 * time.Millisecond)
	}
	service(0, false)
	holder := m.Take("d", door)
	given := m.Ask("b", lock.Request{Name: "door", Slot: new(0)}).Waits(time.Second)
	service(1, false)
	if holder.Grant.Slot != 1 || holder.Lost || given.Reason != "slot 0 is out of service" {
		t.Fatalf("holder has slot %d, lost %v; waiter hears %q", holder.Grant.Slot, holder.Lost, given.Reason)
	}
	holder.Close()
	waiter := m.Ask("e", door).Waits(time.Second)
	service(1, true)
	waiter.Await(time.Second)
	service(0, true)
	given.Await(time.Second)
}

func TestListShowsHoldersWaitersAndWhy(t *testing.T) {
	m := start(t)
	m.Take("d", lock.Request{Name: "door", Note: "welding"})
	m.Take("b", lock.Request{Name: "gate"}).Close()
	m.Ask("f", lock.Request{Name: "door", Priority: 2}).Waits(time.Second)
	m.Crash("e")
	listing := list(m, "a", "")
	d, g := listing.Locks[0], listing.Locks[1]
	if h := d.Holders[0]; h.Node != "d" || h.Note != "welding" || h.For < time.Second || h.Away {
		t.Errorf("holder: %+v", h)
	}
	if w := d.Waiters[0]; w.Node != "f" || w.Priority != 2 || w.Reason != "held by d" {
		t.Errorf("waiter: %+v", w)
	}
	if !slices.Equal(g.Idle, []lock.Token{{Node: "b"}}) || !slices.Equal(listing.Missing, []string{"e"}) {
		t.Errorf("idle %v, missing %v", g.Idle, listing.Missing)
	}
}

func TestWatchFollowsTheHolder(t *testing.T) {
	for _, mode := range []lock.Mode{lock.Leased, lock.Sticky, lock.Roaming} {
		m := start(t)
		m.Define("a", lock.Definition{Name: "door", Mode: mode})
		first := m.Take("d", door)
		var seen []string
		m.Do("b", func(n *node.Node) {
			if _, err := n.Locks.Watch("door", func(holders []lock.Holder) {
				if seen = append(seen, "nobody"); len(holders) > 0 {
					seen[len(seen)-1] = holders[0].Node
				}
			}); err != nil {
				t.Fatal(err)
			}
		})
		m.Run(20 * time.Second)
		first.Release()
		m.Run(200 * time.Millisecond)
		m.Take("e", door)
		m.Run(200 * time.Millisecond)
		m.Crash("e")
		m.Run(8 * time.Second)
		want := "d nobody e"
		if mode == lock.Leased {
			want += " nobody"
		}
		if got := strings.Join(seen, " "); got != want {
			t.Errorf("%v: saw %q, not %q", mode, got, want)
		}
	}
}

func TestALockIsDefinedAnewOnlyWhileNobodyHoldsIt(t *testing.T) {
	m := start(t)
	previous := lock.Definition{Name: "door", Slots: 2}
	m.Define("a", previous)
	for _, mode := range []lock.Mode{lock.Sticky, lock.Roaming, lock.Leased, lock.Sticky} {
		holder, next := m.Take("e", door), lock.Definition{Name: "door", Slots: 2, Mode: mode}
		m.Define("d", previous)
		expect(t, define(m, "b", next), lock.ErrConflict, "is held")
		m.Take("f", door).Release()
		if holder.Lost {
			t.Fatalf("the refused definition took the slot: %s", holder.Reason)
		}
		holder.Release()
		m.Run(200 * time.Millisecond)
		m.Define("b", next)
		previous = next
	}
	m.Take("d", lock.Request{Name: "door", Mode: lock.Sticky})
}

func TestAnUnusedLockGoesDormantAndItsFencesStillRise(t *testing.T) {
	m := start(t)
	m.Define("a", lock.Definition{Name: "kept"})
	busy := lock.Request{Name: "busy", Slots: 2}
	idle := m.Take("d", busy)
	holder := m.Take("e", busy)
	idle.Close()
	pair := lock.Request{Name: "door", Slots: 2}
	for _, c := range []*locktest.Client{m.Take("d", pair), m.Take("f", pair)} {
		c.Close()
	}
	m.Run(slot.Dormancy * 3 / 2)
	if n := m.Node("b").Locks.Stats().Locks; n != 2 || holder.Lost {
		t.Fatalf("%d locks are left, and the holder lost: %v", n, holder.Lost)
	}
	m.Take("e", lock.Request{Name: "door", Slots: 3})
	m.Take("b", busy)
}

func TestLeaveHandsOverSoThatNobodyWaitsForALease(t *testing.T) {
	m := start(t)
	m.Define("e", lock.Definition{Name: "pad", Mode: lock.Roaming})
	holder := m.Take("e", door)
	expect(t, m.Call("e", (*lock.Service).Leave), lock.ErrConflict, "still holds")
	holder.Close()
	m.Must("e", (*lock.Service).Leave)
	expect(t, m.Ask("e", door).Refusal(), lock.ErrUnavailable, "leaving")
	m.Crash("e")
	m.Ask("b", door).Await(time.Second)
	m.Ask("b", lock.Request{Name: "pad"}).Await(time.Second)
}

func TestAThousandLocksWorkAndThenSendNothing(t *testing.T) {
	m := start(t)
	for round := range 2 {
		var clients []*locktest.Client
		for i := range 1000 {
			clients = append(clients, m.Ask(m.Names()[(i+round)%6], lock.Request{Name: fmt.Sprint("lock", i)}))
		}
		for _, c := range clients {
			c.Await(5 * time.Second)
		}
		for _, c := range clients {
			c.Close()
		}
	}
	m.Run(5 * time.Second)
	before, index := m.Messages(), m.Node("a").Lease.Index()
	if m.Run(time.Minute); m.Messages() != before || m.Node("a").Lease.Index() != index {
		t.Fatalf("idle locks sent %d messages", m.Messages()-before)
	}
	m.Crash("e")
	m.Run(6 * time.Second)
	for i := range 1000 {
		m.Ask("d", lock.Request{Name: fmt.Sprint("lock", i)}).Await(time.Second)
	}
}

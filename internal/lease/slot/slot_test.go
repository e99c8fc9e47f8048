package slot_test

import (
	"bytes"
	"testing"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
)

// mesh drives the service with no algorithm above it. Node a is the one voter,
// and b starts with the door's token.
type mesh struct {
	*simtest.Net
	t     *testing.T
	slots map[string]*slot.Service
}

func start(t *testing.T, mode slot.Mode, fault slot.Fault) *mesh {
	t.Helper()
	m := &mesh{t: t, slots: map[string]*slot.Service{}}
	quiet := slot.Events{Changed: func(string) {}, Arrived: func(*slot.Lock, int, proto.NodeID, []byte) bool { return false }, Stirred: func() {}}
	m.Net = simtest.New(t, "a-b a-c a-d a-e a-f b-c c-d", simtest.Voters("a"), simtest.OnStart(func(name string, n *node.Node) {
		m.slots[name] = slot.New(n.Env, slot.Links{Lease: n.Lease, Route: n.Route, Flood: n.Flood, Wave: n.Wave}, quiet, fault)
	}))
	m.Settle()
	m.Within(10*time.Second, "sessions", func() bool { return m.All(func(n *node.Node) bool { return n.Lease.Ready() == nil }) })
	m.Do("b", func(*node.Node) {
		m.slots["b"].Define(slot.Definition{Name: "door", Slots: 1, Algorithm: "none", Mode: mode}, func(error) {})
	})
	m.Run(time.Second)
	return m
}

func (m *mesh) door(name string) *slot.Lock { return m.slots[name].Lock("door") }

// having returns the running nodes that have a token.
func (m *mesh) having() (names string) {
	for _, name := range m.Names() {
		if m.Host(name).Running() && m.door(name).Has(0) {
			names += name
		}
	}
	return names
}

func (m *mesh) give(from, to string) (given bool) {
	m.Do(from, func(*node.Node) { given = m.door(from).Give(0, m.ID(to), nil) })
	m.Run(20 * time.Millisecond)
	return given
}

func (m *mesh) take(name string) (fence uint64) {
	m.Do(name, func(*node.Node) {
		m.door(name).Take(0, "", 0, func(f uint64) { fence = f })
		m.door(name).Drop(0)
	})
	return fence
}

// holdBack returns a function that lets the messages through.
func (m *mesh) holdBack(name string, kind proto.Kind) func() {
	deliver := m.slots[name].HoldBack(kind)
	return func() {
		m.Do(name, func(*node.Node) { deliver() })
		m.Run(time.Second)
	}
}

// newView ends a node's session.
func (m *mesh) newView(leaver string) {
	view := m.Node("a").Lease.View()
	m.Do(leaver, func(n *node.Node) { n.Lease.Leave(func(error) {}) })
	m.Within(time.Second, "a new view", func() bool { return m.Node("a").Lease.View() > view })
	m.Run(20 * time.Millisecond)
}

func TestEachRuleAloneKeepsATokenFromDoubling(t *testing.T) {
	for fault, story := range map[slot.Fault]func(*mesh){
		slot.AcceptOldView: func(m *mesh) { // a hand-off arrives after its token was given up for lost
			deliver := m.holdBack("c", slot.KindHandOff)
			m.give("b", "c")
			reports := m.holdBack("a", slot.KindReport)
			m.newView("e")
			m.Run(time.Second)
			m.Partition("c")
			reports()
			deliver()
		},
		slot.AcceptTwice: func(m *mesh) { // a hand-off is repeated after the token has moved on
			m.holdBack("b", slot.KindTaken)
			m.give("b", "c")
			m.give("c", "d")
			m.Run(time.Second)
		},
		slot.MintUncounted: func(m *mesh) { // the token's node is slow to report
			m.Partition("b")
			m.newView("e")
			m.Run(time.Second)
		},
	} {
		t.Run(string(fault), func(t *testing.T) {
			sound, broken := start(t, slot.Leased, ""), start(t, slot.Leased, fault)
			story(sound)
			story(broken)
			if len(sound.having()) != 1 || len(broken.having()) != 2 {
				t.Fatalf("tokens are at %q with the rule, and at %q without", sound.having(), broken.having())
			}
		})
	}
}

func TestAPinnedTokenServesItsNodeButDoesNotMove(t *testing.T) {
	m := start(t, slot.Leased, "")
	deliver := m.holdBack("a", slot.KindReport)
	m.newView("e")
	if m.give("b", "c") || m.take("b") == 0 {
		t.Fatal("before its report is acknowledged, the token must grant here and go nowhere")
	}
	if deliver(); !m.give("b", "c") || m.having() != "c" {
		t.Fatalf("after it, the token is at %q", m.having())
	}
}

func TestATokenInFlightOutlivesAView(t *testing.T) {
	m := start(t, slot.Leased, "")
	deliver := m.holdBack("c", slot.KindHandOff)
	m.give("b", "c")
	m.newView("e")
	if deliver(); m.having() != "c" || m.slots["a"].Stats().Minted != 0 {
		t.Fatalf("the token is at %q, and %d were minted", m.having(), m.slots["a"].Stats().Minted)
	}
}

func TestACensusEndsAlthoughSomeNodeIsAlwaysLeaving(t *testing.T) {
	m := start(t, slot.Leased, "")
	last := m.take("b")
	m.Crash("b")
	for _, name := range []string{"d", "e"} { // each is silent when the one before expires
		m.Run(3 * time.Second)
		m.Crash(name)
	}
	// Node d never reports, but e did before it went, so d's end is all it takes.
	m.Within(3*time.Second, "a new token", func() bool { return m.having() != "" })
	if m.take("a") <= last {
		t.Fatalf("the fence did not rise from %#x", last)
	}
}

func TestAWornCountTakesANewEpoch(t *testing.T) {
	m := start(t, slot.Leased, "")
	m.door("b").Wear(0)
	last := m.take("b")
	if next := m.take("b"); last == 0 || next != 0 {
		t.Fatalf("at the end of the count the fences are %#x and %#x", last, next)
	}
	m.Run(time.Second)
	if next := m.take("b"); next <= last {
		t.Fatalf("the fence went from %#x to %#x", last, next)
	}
}

func TestASnapshotIsRestoredWholeOrRefused(t *testing.T) {
	m := start(t, slot.Sticky, "")
	m.Do("b", func(*node.Node) { m.door("b").Take(0, "a note", 0, func(uint64) {}) })
	m.Run(time.Second)
	snapshot, table := m.slots["a"].Table().Snapshot(), m.slots["c"].Table()
	for n := 1; n < len(snapshot); n++ {
		if table.Restore(snapshot[:n]) == nil {
			t.Fatalf("the first %d of %d bytes were accepted", n, len(snapshot))
		}
	}
	if err := table.Restore(snapshot); err != nil || !bytes.Equal(table.Snapshot(), snapshot) {
		t.Fatalf("the snapshot did not come back the same: %v", err)
	}
	if owner, _ := m.door("c").Owner(0); owner.Name != "b" || owner.Note != "a note" {
		t.Fatalf("the owner is %+v", owner)
	}
}

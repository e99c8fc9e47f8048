package locktest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// graph stays connected without any one node or link. Nodes a, b and c vote.
const graph = "a-b b-c c-a c-d d-e e-f f-g g-a d-f"

var everybody = []string{"a", "b", "c", "d", "e", "f", "g"}

// Conform tests what every algorithm owes its users, and what its abilities add.
// The algorithm is one that nodes know, or that an option adds to them.
func Conform(t *testing.T, algorithm lock.Algorithm, options ...simtest.Option) {
	t.Helper()
	s := suite{algorithm, append([]simtest.Option{simtest.Voters("a", "b", "c")}, options...)}
	for _, story := range []struct {
		name string
		tell func(*testing.T)
	}{
		{"a waiter gets the slot only when it is let go", s.excludes},
		{"all are served over lossy links that change", s.servesAll},
		{"clients on one node take turns with the others", s.sharesANode},
		{"a waiter that gives up or dies is skipped", s.skipsTheGone},
		{"the slot outlives its holder", s.outlivesHolder},
		{"the slot outlives a node that leaves", s.outlivesLeaver},
		{"a partition heals", s.heals},
		{"an idle lock is silent", s.fallsSilent},
		{"several slots", s.severalSlots},
		{"sticky", func(t *testing.T) { s.durable(t, lock.Sticky, algorithm.Can.Sticky) }},
		{"roaming", func(t *testing.T) { s.durable(t, lock.Roaming, algorithm.Can.Roaming) }},
		{"priority", s.priority},
		{"a given slot", s.givenSlot},
	} {
		t.Run(story.name, story.tell)
	}
}

type suite struct {
	algorithm lock.Algorithm
	options   []simtest.Option
}

var door = lock.Request{Name: "door"}

// start defines the door. If the algorithm is not able, it checks the refusal and returns nil.
func (s suite) start(t *testing.T, def lock.Definition, able bool, options ...simtest.Option) *Mesh {
	t.Helper()
	m := New(t, graph, append(options, s.options...)...)
	def.Name, def.Algorithm = door.Name, s.algorithm.Name
	if able {
		m.Define("b", def)
		return m
	}
	refused(t, m.Call("b", func(s *lock.Service, done func(error)) { s.Define(def, done) }))
	return nil
}

func refused(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, lock.ErrInvalid) {
		t.Fatalf("what the algorithm cannot serve got %v, not a refusal", err)
	}
}

// allServed runs until each of the nodes has had some more grants.
func allServed(m *Mesh, limit time.Duration, names ...string) {
	m.t.Helper()
	from, counted, done := len(m.Grants), 0, false
	m.Within(limit, "every node to be served three times", func() bool {
		if counted != len(m.Grants) {
			served := m.Served(from)
			counted, done = len(m.Grants), !slices.ContainsFunc(names, func(name string) bool { return served[name] < 3 })
		}
		return done
	})
}

func (s suite) excludes(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	first := m.Take("e", door)
	second := m.Ask("a", door).Waits(8 * time.Second)
	if first.Lost || second.Reason == "" {
		t.Fatalf("holder lost: %v; waiter's reason: %q", first.Lost, second.Reason)
	}
	first.Close()
	second.Await(Soon)
}

func (s suite) servesAll(t *testing.T) {
	m := s.start(t, lock.Definition{}, true, simtest.Loss(0.1))
	m.Contend(door, 20*time.Millisecond, everybody...)
	for _, link := range [][2]string{{"c", "d"}, {"f", "g"}, {"d", "e"}} {
		m.Cut(link[0], link[1])
		allServed(m, 20*time.Second, everybody...)
		m.Join(link[0], link[1])
		m.Run(time.Second)
	}
}

func (s suite) sharesANode(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	m.Contend(door, 10*time.Millisecond, "e", "e", "e", "a")
	allServed(m, Soon, "a", "e")
}

func (s suite) skipsTheGone(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	holder := m.Take("a", door)
	quitter := m.Ask("d", door).Waits(time.Second)
	m.Ask("e", door).Waits(time.Second)
	last := m.Ask("g", door).Waits(time.Second)
	quitter.Close()
	m.Crash("e")
	holder.Close()
	last.Await(12 * time.Second)
}

func (s suite) outlivesHolder(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	m.Take("e", door)
	waiter := m.Ask("g", door).Waits(time.Second)
	m.Crash("e")
	waiter.Await(12 * time.Second)
}

func (s suite) outlivesLeaver(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	m.Take("e", door).Close()
	m.Must("e", (*lock.Service).Leave)
	m.Do("e", func(n *node.Node) { n.Lease.Leave(func(error) {}) })
	m.Run(200 * time.Millisecond)
	m.Crash("e")
	m.Take("g", door)
}

func (s suite) heals(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	holder := m.Take("e", door)
	m.Partition("d", "e")
	m.Contend(door, 50*time.Millisecond, "d", "a")
	allServed(m, 15*time.Second, "a")
	if !holder.Lost || m.Served(0)["d"] > 0 {
		t.Fatalf("on the side without voters: holder lost %v, grants %v", holder.Lost, m.Served(0))
	}
	m.Heal()
	allServed(m, 15*time.Second, "a", "d")
}

func (s suite) fallsSilent(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	stop := m.Contend(door, time.Millisecond, everybody...)
	allServed(m, Soon, everybody...)
	stop()
	m.Run(10 * time.Second)
	before := m.Messages()
	if m.Run(20 * time.Second); m.Messages() != before {
		t.Fatalf("%d messages about a lock that nobody wants", m.Messages()-before)
	}
}

func (s suite) severalSlots(t *testing.T) {
	m := s.start(t, lock.Definition{Slots: 3}, s.algorithm.Can.Slots)
	if m == nil {
		return
	}
	if s.algorithm.Can.Concurrent {
		holders := []*Client{m.Take("e", door), m.Take("g", door), m.Take("e", door)}
		fourth := m.Ask("c", door).Waits(time.Second)
		for _, c := range holders {
			c.Close()
		}
		fourth.Await(Soon).Close()
	}
	from := len(m.Grants)
	m.Contend(door, 100*time.Millisecond, everybody...)
	if m.Run(2 * time.Second); len(m.Grants)-from < 30 {
		t.Fatalf("%d grants, where one slot alone gives 20", len(m.Grants)-from)
	}
	allServed(m, 10*time.Second, everybody...)
}

func (s suite) durable(t *testing.T, mode lock.Mode, able bool) {
	m := s.start(t, lock.Definition{Mode: mode}, able)
	if m == nil {
		return
	}
	first := m.Take("e", door)
	m.Crash("e")
	waiter := m.Ask("a", door).Waits(10 * time.Second)
	m.Restart("e")
	again := m.Take("e", door)
	if again.Grant.Fence != first.Grant.Fence {
		t.Fatalf("the owner had fence %#x, and on asking again %#x", first.Grant.Fence, again.Grant.Fence)
	}
	again.Release()
	waiter.Await(15 * time.Second).Release()
	m.Contend(door, 20*time.Millisecond, everybody...)
	allServed(m, 20*time.Second, everybody...)
}

func (s suite) priority(t *testing.T) {
	m := s.start(t, lock.Definition{}, true)
	urgent := lock.Request{Name: door.Name, Priority: 5}
	if !s.algorithm.Can.Priority {
		refused(t, m.Ask("d", urgent).Refusal())
		return
	}
	holder := m.Take("a", door)
	plain := m.Ask("b", door).Waits(100 * time.Millisecond)
	high := m.Ask("e", urgent).Waits(100 * time.Millisecond)
	holder.Close()
	high.Await(Soon)
	m.Contend(urgent, 30*time.Millisecond, "d", "f", "g", "b")
	plain.Waits(100 * time.Millisecond)
	high.Close()
	plain.Await(10 * time.Second)
}

func (s suite) givenSlot(t *testing.T) {
	m := s.start(t, lock.Definition{Slots: 3}, s.algorithm.Can.Slots)
	if m == nil {
		return
	}
	second := lock.Request{Name: door.Name, Slot: new(2)}
	if !s.algorithm.Can.GivenSlot {
		refused(t, m.Ask("d", second).Refusal())
		return
	}
	holder := m.Take("e", second)
	waiter := m.Ask("g", second).Waits(time.Second)
	m.Take("g", door)
	holder.Close()
	if waiter.Await(Soon); holder.Grant.Slot != 2 || waiter.Grant.Slot != 2 {
		t.Fatalf("asked for slot 2, and got %d and %d", holder.Grant.Slot, waiter.Grant.Slot)
	}
}

package krlf_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/testbed/sim/simtest"
)

const grid = "a-b b-c d-e e-f g-h h-i a-d d-g b-e e-h c-f f-i"

func TestSaturationIsFairAndNeedsFewMessages(t *testing.T) {
	for _, slots := range []int{1, 3} {
		m := locktest.New(t, grid, simtest.Voters("a"))
		m.Define("a", lock.Definition{Name: "door", Slots: slots})
		m.Contend(door, time.Millisecond, m.Names()...)
		m.Run(time.Second)
		from, before := len(m.Grants), m.Messages()
		m.Run(2 * time.Second)
		grants, served := len(m.Grants)-from, slices.Sorted(maps.Values(m.Served(from)))
		if len(served) != 9 || served[0]*9*2 < grants || m.Messages()-before > int64(grants) {
			t.Errorf("%d slots: shares %v, and %d messages", slots, served, m.Messages()-before)
		}
	}
}

func TestTheHeadOfTheQueueIsPassedOverABoundedNumberOfTimes(t *testing.T) {
	m := locktest.New(t, grid, simtest.Voters("a"))
	m.Contend(lock.Request{Name: "door", Priority: 9}, 30*time.Millisecond, "a", "b", "d")
	m.Run(time.Second)
	from := len(m.Grants)
	m.Take("i", door)
	// Two were ahead of it, and one more may be served while its request travels.
	if before := len(m.Grants) - from - 1; before < lock.MaxOvertakes || before > lock.MaxOvertakes+3 {
		t.Fatalf("%d grants came before the one of low priority", before)
	}
}

func TestATokenIsNotSentAfterAWaiterThatHasGone(t *testing.T) {
	m := locktest.New(t, grid, simtest.Voters("a"))
	holder := m.Take("a", door)
	m.Ask("i", door).Waits(100 * time.Millisecond)
	next := m.Ask("c", door)
	m.Crash("i")
	next.Waits(time.Second)
	holder.Close()
	next.Await(500 * time.Millisecond)
}

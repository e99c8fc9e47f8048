package lock_test

import (
	"testing"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
)

// A node that a token is on its way to knows its fence, but names no node for it.
func TestPositionWithoutANodeDoesNotHideTheTrueOne(t *testing.T) {
	var site *lock.Site
	a := lock.Algorithm{Name: "grab", New: func(s *lock.Site) lock.Scheduler {
		site = s
		return grab{s}
	}}
	m := start(t, with(a))
	m.Define("a", lock.Definition{Name: "door", Algorithm: a.Name})
	m.Take("e", door)
	fence := site.Where(0).Fence + 10
	if site.Learn(0, slot.Position{Fence: fence}) || !site.Learn(0, slot.Position{Node: 7, Fence: fence}) {
		t.Error("the position with no node was kept in place of the true one")
	}
}

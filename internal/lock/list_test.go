package lock_test

import (
	"fmt"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/testbed/sim/simtest"
)

func TestLongListCrossesManyHopsOnce(t *testing.T) {
	m := locktest.New(t, "a-b b-c c-d d-e e-f f-g g-h h-i i-j j-k", simtest.Voters("k"), simtest.Loss(0.05))
	const held = 1000
	for i := range held {
		m.Take("k", lock.Request{Name: fmt.Sprint("lock-", i)})
	}
	m.Run(5 * time.Second)
	began, holders := m.Now(), 0
	listing := list(m, "a", "")
	for _, l := range listing.Locks {
		holders += len(l.Holders)
	}
	if took := m.Now() - began; holders != held || len(listing.Missing) > 0 || took > 500*time.Millisecond {
		t.Errorf("%d holders were listed in %v, and %v did not answer", holders, took, listing.Missing)
	}
}

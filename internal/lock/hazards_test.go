package lock_test

import (
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/testbed/sim/simtest"
)

// On these radios a holder must keep its grant, and the others get their turns.
// A mesh that forwards at layer 2 shows every node as a neighbour, over a way
// that is slow, uneven and may repeat frames.
func TestLocksWorkOnRadiosThatDelayAndRepeat(t *testing.T) {
	for name, radio := range map[string]struct {
		graph    string
		settings simtest.Option
	}{
		"power saving":       {"a-b b-c c-a c-d d-e", simtest.Set("radio.power_save=100ms")},
		"layer 2 forwarding": {"a-b-c-d-e-a-c-e-b-d-a", simtest.Set("radio.delay=10ms", "radio.jitter=40ms", "radio.duplicate=0.2", "radio.reorder=0.1", "radio.loss=0.15")},
	} {
		t.Run(name, func(t *testing.T) {
			m, req := locktest.New(t, radio.graph, radio.settings), lock.Request{Name: "door"}
			holder := m.Ask("e", req).Await(10 * time.Second)
			m.Contend(req, 50*time.Millisecond, "a", "b", "c", "d")
			m.Throughout(time.Minute, "e to keep the slot", func() bool { return !holder.Lost && len(m.Grants) == 1 })
			m.Partition("e")
			m.Within(30*time.Second, "each of the others to get it", func() bool { return len(m.Served(1)) == 4 })
		})
	}
}

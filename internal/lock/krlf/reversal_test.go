package krlf_test

import (
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/testbed/sim/simtest"
)

var door = lock.Request{Name: "door"}

func TestAPartWithoutATokenFallsQuietAndFindsItAgain(t *testing.T) {
	for _, algorithm := range []string{"krl", "krlf"} {
		m := locktest.New(t, "a-b b-c c-d d-e e-c", simtest.Voters("a"))
		m.Define("a", lock.Definition{Name: "door", Algorithm: algorithm, Mode: lock.Roaming})
		m.Partition("c", "d", "e")
		waiter := m.Ask("e", door).Waits(time.Minute)
		before := m.Messages()
		waiter.Waits(time.Minute)
		if sent := m.Messages() - before; sent > 5*60 {
			t.Errorf("%s: %d messages in the second minute", algorithm, sent)
		}
		waiter.Close()
		m.Run(5 * time.Second)
		before = m.Messages()
		if m.Run(time.Minute); m.Messages() != before {
			t.Errorf("%s: %d messages with nobody waiting", algorithm, m.Messages()-before)
		}
		m.Heal()
		m.Ask("e", door).Await(15 * time.Second).Release()
		m.Ask("a", door).Await(15 * time.Second)
	}
}

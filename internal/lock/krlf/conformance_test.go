package krlf_test

import (
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/krlf"
	"manetd/internal/lock/locktest"
)

func TestForwardingConforms(t *testing.T) { locktest.Conform(t, krlf.Forwarding()) }

func TestReversalConforms(t *testing.T) { locktest.Conform(t, krlf.Reversal()) }

func TestPrintedForwardingNeverRests(t *testing.T) {
	m := locktest.New(t, "a-b b-c c-d d-a")
	m.Define("a", lock.Definition{Name: "door", Algorithm: krlf.Printed().Name})
	m.Take("c", lock.Request{Name: "door"}).Close()
	m.Run(200 * time.Millisecond)
	for _, name := range m.Names() {
		if got := m.Node(name).Locks.Stats().HandOffsReceived; got < 10 {
			t.Errorf("the idle token came to %s %d times", name, got)
		}
	}
}

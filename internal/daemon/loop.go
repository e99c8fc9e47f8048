package daemon

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"manetd/internal/hostclock"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/transport"
)

// needlessRing is how far the deadline must have moved back before resetting
// the alarm is cheaper than letting it ring for nothing.
const needlessRing = 500 * time.Microsecond

// loop is the node's one thread of control. It is a mutex rather than a
// goroutine, so whoever has an event runs it, and a packet is answered with no
// hand-off between goroutines.
type loop struct {
	clock   *hostclock.Clock
	alarm   *hostclock.Alarm
	network *transport.Transport

	mu     sync.Mutex
	node   *node.Node
	armed  proto.Time
	stamps []transport.Stamp
}

// Do runs f on the node's loop, and returns when it has run and what it queued
// has been sent. The function must not block, nor call Do.
func (l *loop) Do(f func(*node.Node)) {
	defer dieOnPanic()
	l.mu.Lock()
	l.node.Do(l.clock.Now(), func() { f(l.node) })
	l.settle()
	l.mu.Unlock()
}

func (l *loop) receive(in proto.Incoming) {
	l.mu.Lock()
	l.node.Receive(l.clock.Now(), in)
	l.settle()
	l.mu.Unlock()
}

func (l *loop) ring() {
	l.mu.Lock()
	l.armed = proto.Never
	l.node.Wake(l.clock.Now())
	l.settle()
	l.mu.Unlock()
}

// settle ends an event: it reports when the frames left, and sets the alarm.
func (l *loop) settle() {
	for {
		if l.stamps = l.network.Stamps(l.stamps[:0]); len(l.stamps) == 0 {
			break
		}
		l.node.Do(l.clock.Now(), func() {
			for _, stamp := range l.stamps {
				l.node.Link.Transmitted(stamp.Counter, stamp.At)
			}
		})
	}
	if due := l.node.Deadline(); due < l.armed || due.Sub(l.armed) > needlessRing {
		l.armed = due
		l.alarm.Set(due)
	}
}

// dieOnPanic keeps net/http from recovering: a node left half way through an
// event must not go on.
func dieOnPanic() {
	if cause := recover(); cause != nil {
		fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", cause, debug.Stack())
		os.Exit(2)
	}
}

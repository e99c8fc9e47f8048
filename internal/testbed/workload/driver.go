package workload

import (
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
)

// Driver is a mesh as its clients meet it, simulated or real. A node is its
// index in the scenario, and a time is true time since the run began.
//
// No call blocks. Every callback runs on the driver's one loop, and never
// inside the call that it was given to. A call to a node that is down, or that
// dies before the call is over, ends with an error. A call to a frozen node
// waits for the thaw.
//
// A service adds its calls as an interface beside its workload, and one line here.
type Driver interface {
	Now() time.Duration
	After(d time.Duration, run func())

	Apply(scenario.Event) // a fault or its end, to the daemons and the radio
	Truth() history.Truth // see TruthOf
	View(node int, done func(history.View, error))
	Air(done func(history.Air))                  // totals since the run began
	SentByService(done func(map[string]float64)) // likewise, in bytes, as the nodes count them

	LockDriver
	TopicDriver
	OrderDriver
	TimeDriver
	DeviceDriver
	GeoDriver
	QueryDriver
}

// LockDriver is the lock service's part of a Driver.
type LockDriver interface {
	DefineLock(node int, lock history.Lock, done func(error))
	// Acquire opens a request. Closing it gives up the wait or a leased slot,
	// and no event follows.
	Acquire(node int, lock history.Lock, on func(LockEvent)) (closeRequest func())
	// Release frees a sticky or roaming slot. It is no error if the node does not own it.
	Release(node int, lock string, slot int, done func(error))
}

// LockEvent is a grant or its renewal, unless Waiting, Lost or Err is set.
type LockEvent struct {
	Slot    int
	Fence   uint64
	Expires time.Duration // history.Never unless the lock is leased
	Waiting string        // why the request waits
	Lost    bool
	Err     error // the request was refused, or broke; no event follows
}

// TopicDriver is the broadcast service's part of a Driver.
type TopicDriver interface {
	Publish(node int, topic string, data []byte, done func(error))
	Subscribe(node int, topic string, on func(TopicEvent))
}

// TopicEvent is a message, unless Live, Gap or Err is set.
type TopicEvent struct {
	From string
	Data []byte
	Live bool // the first event: the subscription is in place
	Gap  bool
	Err  error // the stream broke; no event follows
}

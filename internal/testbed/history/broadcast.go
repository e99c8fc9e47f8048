package history

import "time"

// Broadcast is the record of the broadcast workload.
type Broadcast struct {
	Messages      []*Message // in the order published
	Subscriptions []*Subscription
}

// Message is one publication. A node publishes one at a time.
type Message struct {
	Node     int
	Life     int // rises when the node's daemon restarts, which begins a new stream
	Made     time.Duration
	Admitted time.Duration // Never if it failed, in which case it may still have gone out
	Reach    []int         // the nodes connected to the sender, by any links, when it was made
}

// Subscription is one subscriber's stream, from going live until it broke.
type Subscription struct {
	Node        int
	From, Until time.Duration // Until is Never if it outlasted the run
	Deliveries  []Delivery
}

// What a Delivery holds in place of a message's index.
const (
	Gap     = -1 // the subscriber was told that messages are missing
	Garbled = -2 // the data is not that of any message published
)

// Delivery is one line of a subscriber's stream.
type Delivery struct {
	At      time.Duration
	From    string // empty in a gap that names no sender
	Message int    // index in Messages, Gap or Garbled
}

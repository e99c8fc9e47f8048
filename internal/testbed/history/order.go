package history

import "time"

// Order is the record of the total order workload.
type Order struct {
	Messages      []*OrderedMessage // in the order published
	Subscriptions []*OrderedSubscription
	Moves         []TokenMove // in the simulator alone
}

// Place is where a message stands in the order. The zero Place is unknown.
type Place struct{ Epoch, Number uint64 }

// OrderedMessage is one publication.
type OrderedMessage struct {
	Node  int
	Made  time.Duration
	Place Place // as its publisher was told
	Reach []int // the nodes connected to the sender when it was made
}

// OrderedSubscription is one subscriber's stream, from going live until it broke.
type OrderedSubscription struct {
	Node        int
	From, Until time.Duration
	Lines       []OrderedLine
}

// NewEpoch is what an OrderedLine holds in place of a message's index when it tells of one.
const NewEpoch = -3

// OrderedLine is one line of a subscriber's stream.
type OrderedLine struct {
	At time.Duration
	Place
	Message int // index in Messages, Gap, Garbled or NewEpoch
}

// TokenMove is one hand-off of the token. Nodes are given by their addresses,
// since those break the LR rule's ties.
type TokenMove struct {
	Epoch, Step uint64
	From, To    uint32
	Waiting     int      // senders known to wait
	Neighbors   []uint32 // From's two-way neighbours
}

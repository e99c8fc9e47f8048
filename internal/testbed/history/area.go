package history

import "time"

// Area is the record of the area workload.
type Area struct {
	Messages   []*AreaMessage
	Streams    []*Subscription // whose Deliveries are empty: they are below, with more to tell
	Deliveries []AreaDelivery
	Blind      []int // the nodes that are given no position
}

// AreaMessage is one publication to a circle.
type AreaMessage struct {
	Message
	Inside []int // the nodes in Reach that were inside or blind when it was made
	// Due holds, by node, when a stay inside began that was long enough to make
	// sure of a delivery, or Never. A blind node counts as inside.
	Due []time.Duration
}

// AreaDelivery is one line of a subscriber's stream.
type AreaDelivery struct {
	Delivery
	Stream  int
	Unknown bool // it was marked position_unknown
	Outside bool // the node had been outside for longer than a fix takes to reach it
}

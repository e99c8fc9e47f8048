package scenario

// Order is the workload in which nodes publish ordered messages to a topic that all subscribe to.
type Order Broadcast

func (o *Order) defaults() { *o = Order{Topic: "orders", Rate: 1, Size: 200} }

func (o *Order) check(w *World) error {
	if o.Via != "" {
		return keyErrorf("via", "ordered messages always go by the backbone: remove it")
	}
	return (*Broadcast)(o).check(w)
}

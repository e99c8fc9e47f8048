package lab

import (
	"manetd/client"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

// PublishOrdered implements workload.OrderDriver.
func (d *Driver) PublishOrdered(node int, topic string, data []byte, done func(history.Place, error)) {
	ask(d, node, done, func(n *Node) (history.Place, error) {
		place, err := n.Client.PublishOrdered(d.ctx, topic, data, 0)
		return history.Place(place), err
	})
}

// SubscribeOrdered implements workload.OrderDriver. It cannot see the token move.
func (d *Driver) SubscribeOrdered(node int, topic string, on func(workload.OrderEvent), _ func(history.TokenMove)) {
	d.subscribe(node, topic, func(e workload.TopicEvent, m client.Message) {
		on(workload.OrderEvent{TopicEvent: e, Place: history.Place(m.Place), NewEpoch: m.Event == client.EventEpoch})
	})
}

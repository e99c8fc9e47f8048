package sim

import (
	"manetd/internal/broadcast"
	"manetd/internal/node"
	"manetd/internal/testbed/workload"
)

// Publish implements workload.TopicDriver.
func (s *Sim) Publish(index int, topic string, data []byte, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) { n.Broadcast.Publish(topic, data, answer) })
}

// Subscribe implements workload.TopicDriver.
func (s *Sim) Subscribe(index int, topic string, on func(workload.TopicEvent)) {
	s.dial(index, func(err error) { on(workload.TopicEvent{Err: err}) }, func(c *call, n *node.Node) {
		c.tell(func() { on(workload.TopicEvent{Live: true}) })
		n.Broadcast.Subscribe(topic, func(e broadcast.Event) {
			c.tell(func() { on(workload.TopicEvent{From: e.From, Data: e.Data, Gap: e.Gap}) })
		})
	})
}

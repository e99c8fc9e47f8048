package sim

import (
	"time"

	"manetd/internal/area"
	"manetd/internal/geo"
	"manetd/internal/node"
	"manetd/internal/testbed/workload"
)

// PublishVia implements workload.GeoDriver.
func (s *Sim) PublishVia(index int, via geo.Approach, topic string, data []byte, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) { n.Geo.Publish(via, topic, data, answer) })
}

// Fallbacks implements workload.GeoDriver.
func (s *Sim) Fallbacks(index int, done func(int, error)) {
	ask(s, index, done, func(n *node.Node, answer func(int, error)) {
		total := 0
		for _, count := range n.Geo.Stats().Fallbacks {
			total += int(count)
		}
		answer(total, nil)
	})
}

// PublishWithin implements workload.GeoDriver.
func (s *Sim) PublishWithin(index int, to area.Circle, duration time.Duration, topic string, data []byte, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) { answer(n.Area.Publish(to, duration, topic, data)) })
}

// SubscribeArea implements workload.GeoDriver.
func (s *Sim) SubscribeArea(index int, topic string, on func(workload.TopicEvent, bool)) {
	s.dial(index, func(err error) { on(workload.TopicEvent{Err: err}, false) }, func(c *call, n *node.Node) {
		c.tell(func() { on(workload.TopicEvent{Live: true}, false) })
		n.Area.Subscribe(topic, func(e area.Event) {
			c.tell(func() { on(workload.TopicEvent{From: e.From, Data: e.Data, Gap: e.Gap}, e.PositionUnknown) })
		})
	})
}

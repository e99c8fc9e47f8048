package sim

import (
	"manetd/internal/node"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
	"manetd/internal/token"
)

// PublishOrdered implements workload.OrderDriver.
func (s *Sim) PublishOrdered(index int, topic string, data []byte, done func(history.Place, error)) {
	ask(s, index, done, func(n *node.Node, answer func(history.Place, error)) {
		n.Order.Publish(topic, data, token.DefaultTimeout, func(p token.Place, err error) { answer(history.Place(p), err) })
	})
}

// SubscribeOrdered implements workload.OrderDriver.
func (s *Sim) SubscribeOrdered(index int, topic string, on func(workload.OrderEvent), moved func(history.TokenMove)) {
	s.tokenMoved = moved
	s.dial(index, func(err error) { on(workload.OrderEvent{TopicEvent: workload.TopicEvent{Err: err}}) }, func(c *call, n *node.Node) {
		tell := func(e workload.OrderEvent) { c.tell(func() { on(e) }) }
		tell(workload.OrderEvent{TopicEvent: workload.TopicEvent{Live: true}})
		n.Order.Subscribe(topic, func(e token.Event) {
			tell(workload.OrderEvent{
				TopicEvent: workload.TopicEvent{From: e.From, Data: e.Data, Gap: e.Gap}, Place: history.Place(e.Place), NewEpoch: e.NewEpoch,
			})
		})
	})
}

// watchToken is called as a node starts, so that no move goes unseen.
func (s *Sim) watchToken(n *node.Node) {
	n.Order.OnMove(func(m token.Move) {
		move := history.TokenMove{Epoch: m.Epoch, Step: m.Step, From: uint32(n.Env.ID), To: uint32(m.To), Waiting: m.Waiting}
		for _, near := range n.Neighbors.All() {
			if near.TwoWay {
				move.Neighbors = append(move.Neighbors, uint32(near.ID))
			}
		}
		if s.tokenMoved != nil {
			s.tokenMoved(move)
		}
	})
}

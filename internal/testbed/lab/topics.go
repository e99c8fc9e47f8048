package lab

import (
	"manetd/client"
	"manetd/internal/testbed/workload"
)

// Publish implements workload.TopicDriver.
func (d *Driver) Publish(node int, topic string, data []byte, done func(error)) {
	d.command(node, done, func(n *Node) error { return n.Client.Publish(d.ctx, topic, data, client.PublishOptions{}) })
}

// Subscribe implements workload.TopicDriver.
func (d *Driver) Subscribe(node int, topic string, on func(workload.TopicEvent)) {
	d.subscribe(node, topic, func(e workload.TopicEvent, m client.Message) {
		if m.Event == "" || e.Gap {
			on(e)
		}
	})
}

// subscribe passes on each event, with the line that it came from if there is one.
func (d *Driver) subscribe(node int, topic string, on func(workload.TopicEvent, client.Message)) {
	tell := func(e workload.TopicEvent, m client.Message) { d.post(d.ctx, func() { on(e, m) }) }
	go func() { tell(workload.TopicEvent{Err: d.listen(d.lab.Nodes[node], topic, tell)}, client.Message{}) }()
}

// listen passes on a subscription's lines until it breaks.
func (d *Driver) listen(n *Node, topic string, tell func(workload.TopicEvent, client.Message)) error {
	stream, err := n.Client.Subscribe(d.ctx, topic)
	if err != nil {
		return err
	}
	defer stream.Close()
	tell(workload.TopicEvent{Live: true}, client.Message{})
	for {
		m, err := stream.Next()
		if err != nil {
			return err
		}
		tell(workload.TopicEvent{From: m.From, Data: m.Data, Gap: m.Event == client.EventGap}, m)
	}
}

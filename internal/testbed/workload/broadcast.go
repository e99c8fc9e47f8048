package workload

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
)

// broadcasts has nodes publish to a topic that all of them subscribe to.
type broadcasts struct {
	*Run
	cfg    *scenario.Broadcast
	record *history.Broadcast
	nodes  []topicClient

	undelivered int           // deliveries that are due to nodes in reach
	lastSent    time.Duration // the latest admission
}

// topicClient is one node's subscriber and publisher.
type topicClient struct {
	stream  *history.Subscription // nil unless live
	life    int
	waiting int // messages to publish, the one under way included
}

func startBroadcast(r *Run) func() bool {
	cfg := r.world.Broadcast
	if cfg == nil {
		return nil
	}
	w := &broadcasts{Run: r, cfg: cfg, record: &history.Broadcast{}, nodes: make([]topicClient, len(r.History.Nodes))}
	r.History.Broadcast = w.record
	for node := range w.nodes {
		w.subscribe(node)
	}
	r.poisson("broadcast", cfg.Rate, cfg.Nodes, func(node int) {
		if w.nodes[node].waiting++; w.nodes[node].waiting == 1 {
			w.publish(node)
		}
	})
	return w.isIdle
}

func (w *broadcasts) isIdle() bool {
	publishing := slices.ContainsFunc(w.nodes, func(c topicClient) bool { return c.waiting > 0 })
	return !publishing && (w.undelivered <= 0 || w.driver.Now() > w.lastSent+check.DeliveryTime)
}

func (w *broadcasts) subscribe(node int) {
	c := &w.nodes[node]
	w.driver.Subscribe(node, w.cfg.Topic, func(e TopicEvent) {
		switch now := w.driver.Now(); {
		case w.over:
		case e.Live:
			c.stream = &history.Subscription{Node: node, From: now, Until: history.Never}
			w.record.Subscriptions = append(w.record.Subscriptions, c.stream)
		case e.Err != nil:
			if c.stream != nil {
				c.stream.Until, c.stream = now, nil
				c.life++
			}
			w.after(retryPause, func() { w.subscribe(node) })
		default:
			c.stream.Deliveries = append(c.stream.Deliveries, history.Delivery{At: now, From: e.From, Message: w.identify(node, e)})
		}
	})
}

func (w *broadcasts) identify(node int, e TopicEvent) int {
	if e.Gap {
		return history.Gap
	}
	index, _ := binary.Uvarint(e.Data)
	if index >= uint64(len(w.record.Messages)) || !bytes.Equal(e.Data, payload(int(index), w.cfg.Size)) {
		return history.Garbled
	}
	if _, due := slices.BinarySearch(w.record.Messages[index].Reach, node); due {
		w.undelivered--
	}
	return int(index)
}

// publish sends a node's messages one at a time, so that their order is known.
func (w *broadcasts) publish(node int) {
	c := &w.nodes[node]
	if c.stream == nil { // its daemon is down
		c.waiting = 0
		return
	}
	m := &history.Message{Node: node, Life: c.life, Made: w.driver.Now(), Admitted: history.Never, Reach: w.driver.Truth().PartOf(node)}
	data := payload(len(w.record.Messages), w.cfg.Size)
	w.record.Messages = append(w.record.Messages, m)
	w.undelivered += len(m.Reach)
	w.send(node, data, func(err error) {
		if w.over {
			return
		}
		if err == nil {
			m.Admitted, w.lastSent = w.driver.Now(), w.driver.Now()
		}
		if c.waiting--; c.waiting > 0 {
			w.publish(node)
		}
	})
}

// payload is a message's index, and then bytes that depend on it and on their place.
func payload(index, size int) []byte {
	data := binary.AppendUvarint(make([]byte, 0, size+8), uint64(index))
	for x := uint64(index); len(data) < size; {
		x = x*6364136223846793005 + 1442695040888963407
		data = binary.LittleEndian.AppendUint64(data, x)
	}
	return data[:size]
}

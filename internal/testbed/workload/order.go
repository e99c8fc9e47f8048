package workload

import (
	"bytes"
	"encoding/binary"
	"time"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
)

// OrderDriver is total order's part of a Driver.
type OrderDriver interface {
	PublishOrdered(node int, topic string, data []byte, done func(history.Place, error))
	// SubscribeOrdered also tells of the token's moves, if it can see them.
	SubscribeOrdered(node int, topic string, on func(OrderEvent), moved func(history.TokenMove))
}

// OrderEvent is a TopicEvent with its place in the order.
type OrderEvent struct {
	TopicEvent
	history.Place
	NewEpoch bool
}

// orders has nodes publish ordered messages, each without waiting for its last.
type orders struct {
	*Run
	cfg    *scenario.Order
	record *history.Order

	open     int
	lastSent time.Duration
	due      int // deliveries to nodes in reach
}

func startOrder(r *Run) func() bool {
	if r.world.Order == nil {
		return nil
	}
	w := &orders{Run: r, cfg: r.world.Order, record: &history.Order{}}
	r.History.Order = w.record
	for node := range r.History.Nodes {
		w.subscribe(node)
	}
	r.poisson("order", w.cfg.Rate, w.cfg.Nodes, w.publish)
	return func() bool { return w.open == 0 && (w.due == 0 || w.driver.Now() > w.lastSent+check.DeliveryTime) }
}

func (w *orders) subscribe(node int) {
	var stream *history.OrderedSubscription
	w.driver.SubscribeOrdered(node, w.cfg.Topic, func(e OrderEvent) {
		switch now := w.driver.Now(); {
		case w.over:
		case e.Live:
			stream = &history.OrderedSubscription{Node: node, From: now, Until: history.Never}
			w.record.Subscriptions = append(w.record.Subscriptions, stream)
		case e.Err != nil:
			if stream != nil {
				stream.Until = now
			}
			w.after(retryPause, func() { w.subscribe(node) })
		default:
			stream.Lines = append(stream.Lines, history.OrderedLine{At: now, Place: e.Place, Message: w.identify(e)})
		}
	}, func(m history.TokenMove) { w.record.Moves = append(w.record.Moves, m) })
}

func (w *orders) identify(e OrderEvent) int {
	index, _ := binary.Uvarint(e.Data)
	switch {
	case e.Gap:
		return history.Gap
	case e.NewEpoch:
		return history.NewEpoch
	case index >= uint64(len(w.record.Messages)) || !bytes.Equal(e.Data, payload(int(index), w.cfg.Size)) ||
		e.From != w.History.Nodes[w.record.Messages[index].Node]:
		return history.Garbled
	}
	w.due--
	return int(index)
}

func (w *orders) publish(node int) {
	if !w.isRunning(node) {
		return
	}
	m := &history.OrderedMessage{Node: node, Made: w.driver.Now(), Reach: w.driver.Truth().PartOf(node)}
	data := payload(len(w.record.Messages), w.cfg.Size)
	w.record.Messages = append(w.record.Messages, m)
	w.open, w.due = w.open+1, w.due+len(m.Reach)
	w.driver.PublishOrdered(node, w.cfg.Topic, data, func(place history.Place, _ error) {
		if !w.over {
			m.Place, w.lastSent = place, w.driver.Now()
			w.open--
		}
	})
}

package check

import (
	"testing"

	"manetd/internal/testbed/history"
)

// ordered adds to a sound history three ordered messages that a and b both got,
// the last in a new epoch, and a token that went round the triangle 1-2-3.
func ordered() *history.History {
	h := sound()
	h.Order = &history.Order{Moves: []history.TokenMove{
		{Epoch: 7, Step: 1, From: 1, To: 2, Waiting: 2, Neighbors: []uint32{2, 3}},
		{Epoch: 7, Step: 2, From: 2, To: 3, Waiting: 2, Neighbors: []uint32{1, 3}},
		{Epoch: 7, Step: 3, From: 3, To: 2, Waiting: 1, Neighbors: []uint32{1, 2}},
	}}
	places := []history.Place{{Epoch: 7, Number: 1}, {Epoch: 7, Number: 2}, {Epoch: 9, Number: 1}}
	for _, place := range places {
		h.Order.Messages = append(h.Order.Messages, &history.OrderedMessage{Made: 20 * s, Place: place})
	}
	for node := range 2 {
		sub := &history.OrderedSubscription{Node: node, Until: never}
		for i, place := range places {
			if place.Number == 1 {
				sub.Lines = append(sub.Lines, history.OrderedLine{At: 21 * s, Place: history.Place{Epoch: place.Epoch}, Message: history.NewEpoch})
			}
			sub.Lines = append(sub.Lines, history.OrderedLine{At: 21 * s, Place: place, Message: i})
		}
		h.Order.Subscriptions = append(h.Order.Subscriptions, sub)
	}
	return h
}

func TestOrderCheckersCatchPlantedFaults(t *testing.T) {
	if found := All(ordered()); found != nil {
		t.Fatalf("a sound history has violations: %v", found)
	}
	lines := func(o *history.Order) []history.OrderedLine { return o.Subscriptions[1].Lines }
	for _, c := range []struct {
		name, check string
		plant       func(*history.Order)
	}{
		{"two subscribers disagree", "order-agreed", func(o *history.Order) { lines(o)[1].Message, lines(o)[2].Message = 1, 0 }},
		{"the publisher is told another number", "order-agreed", func(o *history.Order) { o.Messages[1].Place.Number = 5 }},
		{"delivered out of order", "order-told", func(o *history.Order) { lines(o)[1], lines(o)[2] = lines(o)[2], lines(o)[1] }},
		{"a new epoch is not told", "order-told", func(o *history.Order) { o.Subscriptions[1].Lines = append(lines(o)[:3], lines(o)[4]) }},
		{"the last message is lost in silence", "order-progress", func(o *history.Order) { o.Subscriptions[1].Lines = lines(o)[:3] }},
		{"no number in a calm mesh", "order-progress", func(o *history.Order) { o.Messages[2].Place = history.Place{} }},
		{"the token turns back", "order-lr", func(o *history.Order) { o.Moves[1].To = 1 }},
		{"the token is fetched while several wait", "order-lr", func(o *history.Order) { o.Moves[2].Waiting = 2 }},
	} {
		h := ordered()
		c.plant(h.Order)
		if found := All(h); len(found) == 0 || found[0].Check != c.check {
			t.Errorf("%s: got %v, want %s", c.name, found, c.check)
		}
	}
}

package broadcast

import (
	"maps"
	"slices"
)

// Subscribers holds the local subscribers of each topic. The zero value has none.
type Subscribers[E any] struct {
	byTopic map[string][]*subscriber[E]
}

type subscriber[E any] struct{ receive func(E) }

// Add has receive called for each event on a topic, until cancel.
func (s *Subscribers[E]) Add(topic string, receive func(E)) (cancel func()) {
	if s.byTopic == nil {
		s.byTopic = map[string][]*subscriber[E]{}
	}
	sub := &subscriber[E]{receive}
	s.byTopic[topic] = append(s.byTopic[topic], sub)
	return func() {
		sub.receive = nil
		// A copy, since the list may be being served.
		rest := slices.DeleteFunc(slices.Clone(s.byTopic[topic]), func(other *subscriber[E]) bool { return other == sub })
		if s.byTopic[topic] = rest; len(rest) == 0 {
			delete(s.byTopic, topic)
		}
	}
}

// Topics returns the topics that have subscribers, in order.
func (s *Subscribers[E]) Topics() []string { return slices.Sorted(maps.Keys(s.byTopic)) }

// Notify gives an event to a topic's subscribers.
func (s *Subscribers[E]) Notify(topic string, e E) {
	for _, sub := range s.byTopic[topic] {
		if sub.receive != nil {
			sub.receive(e)
		}
	}
}

package check

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// DeliveryTime is how long a message may take in a calm mesh, repairs included.
const DeliveryTime = 10 * time.Second

// stream is the messages of one run of one daemon.
type stream struct{ node, life int }

func streamOf(m *history.Message) stream { return stream{m.Node, m.Life} }

func subscriptions(h *history.History) []*history.Subscription {
	if h.Broadcast == nil {
		return nil
	}
	return h.Broadcast.Subscriptions
}

// broadcastOnce checks that a subscriber gets only what was published, under its sender's name, and once.
func broadcastOnce(h *history.History, fail failFunc) {
	for _, sub := range subscriptions(h) {
		seen := make([]bool, len(h.Broadcast.Messages))
		for _, d := range sub.Deliveries {
			switch who := h.Nodes[sub.Node]; {
			case d.Message == history.Gap:
			case d.Message == history.Garbled || d.From != h.Nodes[h.Broadcast.Messages[d.Message].Node]:
				fail(d.At, "%s got a message from %s that %[2]s never published", who, d.From)
			case seen[d.Message]:
				fail(d.At, "%s got message %d from %s twice", who, d.Message, d.From)
			default:
				seen[d.Message] = true
			}
		}
	}
}

// broadcastOrder checks that each sender's messages arrive in the order sent.
func broadcastOrder(h *history.History, fail failFunc) {
	for _, sub := range subscriptions(h) {
		latest := map[stream]int{}
		for _, d := range sub.Deliveries {
			if d.Message < 0 {
				continue
			}
			s := streamOf(h.Broadcast.Messages[d.Message])
			if d.Message < latest[s] {
				fail(d.At, "%s got message %d from %s after message %d", h.Nodes[sub.Node], d.Message, d.From, latest[s])
			}
			latest[s] = max(latest[s], d.Message)
		}
	}
}

// broadcastGaps checks that no message goes missing unannounced: neither between
// two that arrived, nor at all once the mesh is calm.
func broadcastGaps(h *history.History, fail failFunc) {
	if h.Broadcast == nil {
		return
	}
	admitted := map[stream][]int{}
	for i, m := range h.Broadcast.Messages {
		if m.Admitted != history.Never {
			admitted[streamOf(m)] = append(admitted[streamOf(m)], i)
		}
	}
	part := finalParts(h)
	for _, sub := range subscriptions(h) {
		silentSkips(h, sub, admitted, fail)
		if part[sub.Node] > 0 {
			silentLosses(h, sub, part, fail)
		}
	}
}

// finalParts numbers the parts at the end from 1, by node. A node that is not running has 0.
func finalParts(h *history.History) []int {
	part := make([]int, len(h.Nodes))
	for i, nodes := range h.Final.Truth.Parts() {
		for _, node := range nodes {
			part[node] = i + 1
		}
	}
	return part
}

// lastGaps holds, by sender, the place in a subscription of the last gap told.
// A gap under the empty name speaks for every sender.
type lastGaps map[string]int

func (g lastGaps) after(place int, sender string) bool { return max(g[sender], g[""]) > place }

func silentSkips(h *history.History, sub *history.Subscription, admitted map[stream][]int, fail failFunc) {
	type arrival struct{ message, place int }
	previous, gaps := map[stream]arrival{}, lastGaps{}
	for place, d := range sub.Deliveries {
		if d.Message == history.Gap {
			gaps[d.From] = place
		}
		if d.Message < 0 {
			continue
		}
		s := streamOf(h.Broadcast.Messages[d.Message])
		if before, ok := previous[s]; ok && !gaps.after(before.place, d.From) {
			next, _ := slices.BinarySearch(admitted[s], before.message+1)
			if next < len(admitted[s]) && admitted[s][next] < d.Message {
				fail(d.At, "%s got messages %d and %d from %s, and was not told of missing %d",
					h.Nodes[sub.Node], before.message, d.Message, d.From, admitted[s][next])
			}
		}
		previous[s] = arrival{d.Message, place}
	}
}

func silentLosses(h *history.History, sub *history.Subscription, part []int, fail failFunc) {
	got := make([]bool, len(h.Broadcast.Messages))
	gapAt := map[string]time.Duration{}
	for _, d := range sub.Deliveries {
		if d.Message >= 0 {
			got[d.Message] = true
		} else if d.Message == history.Gap {
			gapAt[d.From] = d.At
		}
	}
	for i, m := range h.Broadcast.Messages {
		sender := h.Nodes[m.Node]
		calm := m.Made >= max(h.Calm.Parts+Settling, sub.From) && m.Admitted <= min(h.End, sub.Until)-DeliveryTime
		if calm && !got[i] && max(gapAt[sender], gapAt[""]) < m.Made && part[m.Node] == part[sub.Node] {
			fail(m.Made, "%s never got message %d from %s, and was told of no gap", h.Nodes[sub.Node], i, sender)
		}
	}
}

package check

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// PositionTime is how long a fault may leave a node with a stale position, or none.
const PositionTime = 15 * time.Second

// receipt is a message on one subscriber's stream.
type receipt struct{ stream, message int }

// areaOnce checks that a subscriber gets only what was published, under its sender's name, and once.
func areaOnce(h *history.History, fail failFunc) {
	if h.Area == nil {
		return
	}
	seen := map[receipt]bool{}
	for _, d := range h.Area.Deliveries {
		switch who, r := h.Nodes[h.Area.Streams[d.Stream].Node], (receipt{d.Stream, d.Message}); {
		case d.Message == history.Gap:
		case d.Message == history.Garbled || d.From != h.Nodes[h.Area.Messages[d.Message].Node]:
			fail(d.At, "%s got an area message from %s that %[2]s never published", who, d.From)
		case seen[r]:
			fail(d.At, "%s got area message %d twice", who, d.Message)
		default:
			seen[r] = true
		}
	}
}

// areaOutside checks that no node gets a message while it is known to be outside, and that the mark is true.
func areaOutside(h *history.History, fail failFunc) {
	if h.Area == nil {
		return
	}
	for _, d := range h.Area.Deliveries {
		node := h.Area.Streams[d.Stream].Node
		blind := slices.Contains(h.Area.Blind, node)
		shaken := slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.At <= d.At && d.At < f.At+PositionTime })
		switch {
		case d.Message < 0:
		case blind && !d.Unknown:
			fail(d.At, "%s has no position, and got area message %d without the mark", h.Nodes[node], d.Message)
		case blind || shaken:
		case d.Unknown:
			fail(d.At, "%s has a position, and got area message %d marked position_unknown", h.Nodes[node], d.Message)
		case d.Outside:
			fail(d.At, "%s got area message %d while outside", h.Nodes[node], d.Message)
		}
	}
}

// areaReached checks that, in a calm mesh, every node that stays inside or has no position gets the message.
func areaReached(h *history.History, fail failFunc) {
	if h.Area == nil {
		return
	}
	got := map[receipt]bool{}
	for _, d := range h.Area.Deliveries {
		got[receipt{d.Stream, d.Message}] = true
	}
	part := finalParts(h)
	for i, m := range h.Area.Messages {
		if m.Admitted == history.Never || m.Made < h.Calm.Parts+Settling {
			continue
		}
		for stream, sub := range h.Area.Streams {
			due := sub.From <= m.Made && m.Due[sub.Node] <= min(h.End, sub.Until)-DeliveryTime
			if due && part[sub.Node] > 0 && part[sub.Node] == part[m.Node] && !got[receipt{stream, i}] {
				fail(m.Due[sub.Node], "%s never got area message %d from %s", h.Nodes[sub.Node], i, h.Nodes[m.Node])
			}
		}
	}
}

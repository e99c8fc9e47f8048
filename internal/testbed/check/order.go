package check

import (
	"cmp"
	"slices"

	"manetd/internal/testbed/history"
)

// orderAgreed checks that a place holds one message, and a message has one
// place, for every subscriber and for its publisher.
func orderAgreed(h *history.History, fail failFunc) {
	if h.Order == nil {
		return
	}
	holds, places := map[history.Place]int{}, map[int]history.Place{}
	note := func(who string, line history.OrderedLine) {
		if other, taken := holds[line.Place]; taken && other != line.Message {
			fail(line.At, "number %d of epoch %d is message %d for %s, but %d for another", line.Number, line.Epoch, line.Message, who, other)
		} else if place, placed := places[line.Message]; placed && place != line.Place {
			fail(line.At, "message %d is at %v for %s, but at %v for another", line.Message, line.Place, who, place)
		}
		holds[line.Place], places[line.Message] = line.Message, line.Place
	}
	for i, m := range h.Order.Messages {
		if m.Place != (history.Place{}) {
			note(h.Nodes[m.Node], history.OrderedLine{At: m.Made, Place: m.Place, Message: i})
		}
	}
	for _, sub := range h.Order.Subscriptions {
		for _, line := range sub.Lines {
			if line.Message == history.Garbled {
				fail(line.At, "%s got an ordered message that nobody published", h.Nodes[sub.Node])
			} else if line.Message >= 0 {
				note(h.Nodes[sub.Node], line)
			}
		}
	}
}

// orderTold checks that each stream counts up through rising epochs, and tells
// of every new epoch and of every number that it skips.
func orderTold(h *history.History, fail failFunc) {
	if h.Order == nil {
		return
	}
	for _, sub := range h.Order.Subscriptions {
		var last history.Place
		excused := true // it may have subscribed in the middle of an epoch
		for _, line := range sub.Lines {
			switch who := h.Nodes[sub.Node]; {
			case line.Message == history.Gap:
				excused = true
			case line.Message == history.NewEpoch:
				if line.Epoch <= last.Epoch {
					fail(line.At, "%s went back from epoch %d to %d", who, last.Epoch, line.Epoch)
				}
				last = history.Place{Epoch: line.Epoch}
			case line.Epoch != last.Epoch:
				fail(line.At, "%s was not told of epoch %d", who, line.Epoch)
			case line.Number <= last.Number || line.Number > last.Number+1 && !excused:
				fail(line.At, "%s got number %d after %d in epoch %d, with no gap told", who, line.Number, last.Number, line.Epoch)
				last = line.Place
			default:
				last, excused = line.Place, false
			}
		}
	}
}

// orderProgress checks that in a calm mesh a message gets its number and reaches
// everyone, unless they are told of a gap.
func orderProgress(h *history.History, fail failFunc) {
	if h.Order == nil {
		return
	}
	for i, m := range h.Order.Messages {
		if m.Made < h.Calm.Links+Settling || m.Made > h.End-DeliveryTime {
			continue
		}
		if m.Place == (history.Place{}) {
			fail(m.Made, "%s's ordered message %d got no number", h.Nodes[m.Node], i)
			continue
		}
		for _, sub := range h.Order.Subscriptions {
			told := func(l history.OrderedLine) bool { return l.Message == i || l.Message == history.Gap && l.At >= m.Made }
			due := sub.Until == history.Never && sub.From < m.Made && slices.Contains(h.Final.Truth.PartOf(m.Node), sub.Node)
			if due && !slices.ContainsFunc(sub.Lines, told) {
				fail(m.Made, "%s never got ordered message %d, and was told of no gap", h.Nodes[sub.Node], i)
			}
		}
	}
}

// orderLR keeps its own record of visits, and checks that with several senders
// waiting the token goes to the neighbour that had it least recently.
func orderLR(h *history.History, fail failFunc) {
	if h.Order == nil {
		return
	}
	type visit struct {
		epoch uint64
		node  uint32
	}
	had := map[visit]uint64{}
	for _, m := range h.Order.Moves {
		had[visit{m.Epoch, m.From}] = m.Step
		if m.Waiting < 2 {
			continue
		}
		var want uint32
		if len(m.Neighbors) > 0 {
			want = slices.MinFunc(m.Neighbors, func(a, b uint32) int {
				return cmp.Or(cmp.Compare(had[visit{m.Epoch, a}], had[visit{m.Epoch, b}]), cmp.Compare(a, b))
			})
		}
		if m.To != want {
			fail(h.End, "at step %d of epoch %d, with %d waiting, the token went to %08x and not to %08x", m.Step, m.Epoch, m.Waiting, m.To, want)
		}
	}
}

package check

import (
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/history"
)

const (
	s     = time.Second
	never = history.Never
)

// sound returns a faultless minute on the chain a-b-c-d, in which a and then b
// held the lock, d still waits for it while c holds it, and b got a's three messages.
func sound() *history.History {
	nodes := []string{"a", "b", "c", "d"}
	chain := history.Graph{{1}, {0, 2}, {1, 3}, {2}}
	h := &history.History{Nodes: nodes, Voters: nodes[:3], Stop: 30 * s, End: 60 * s}
	for i := range 3 {
		snapshot := history.Snapshot{At: time.Duration(58+i) * s, Truth: history.Truth{Links: chain, AllLinks: chain, Running: []bool{true, true, true, true}}}
		for _, name := range nodes {
			snapshot.Views = append(snapshot.Views, &history.View{Members: nodes, Backbone: name == "b" || name == "c", LocksReady: true})
		}
		h.Closing, h.Final = append(h.Closing, snapshot), snapshot
	}
	h.Locks = &history.Locks{
		Locks: []history.Lock{{Name: "door", Slots: 1, Mode: "leased"}},
		Requests: []*history.LockRequest{
			{Node: 0, Granted: 1 * s, Fence: 5, Expires: 4 * s, Released: never, Lost: true},
			{Node: 1, Granted: 4 * s, Fence: 6, Expires: 9 * s, Released: 6 * s},
			{Node: 2, Granted: 7 * s, Fence: 7, Expires: 62 * s, Released: never},
			{Node: 3, Granted: never, Released: never},
		},
	}
	sub := &history.Subscription{Node: 1, Until: never}
	h.Broadcast = &history.Broadcast{Subscriptions: []*history.Subscription{sub}}
	for i := range 3 {
		at := time.Duration(20+i) * s
		h.Broadcast.Messages = append(h.Broadcast.Messages, &history.Message{Made: at, Admitted: at, Reach: []int{0, 1, 2, 3}})
		sub.Deliveries = append(sub.Deliveries, history.Delivery{At: at + 1, From: "a", Message: i})
	}
	return h
}

func request(h *history.History, i int) *history.LockRequest { return h.Locks.Requests[i] }

// deliver replaces what b got from a.
func deliver(h *history.History, messages ...int) {
	sub := h.Broadcast.Subscriptions[0]
	sub.Deliveries = nil
	for _, m := range messages {
		sub.Deliveries = append(sub.Deliveries, history.Delivery{At: 25 * s, From: "a", Message: m})
	}
}

// believe changes a node's view in every closing snapshot.
func believe(h *history.History, node int, change func(*history.View)) {
	for _, snapshot := range h.Closing {
		change(snapshot.Views[node])
	}
}

// cutOffD takes d out of reach, and has every node know it.
func cutOffD(h *history.History) {
	links := history.Graph{{1}, {0, 2}, {1}, {}}
	for i := range h.Closing {
		h.Closing[i].Truth.Links, h.Closing[i].Truth.AllLinks = links, links
	}
	h.Final = h.Closing[2]
	for node := range 3 {
		believe(h, node, func(v *history.View) { v.Members = h.Nodes[:3] })
	}
	believe(h, 3, func(v *history.View) { v.Members = h.Nodes[3:] })
}

func TestEachCheckerCatchesItsFaultAndNothingElse(t *testing.T) {
	type h = *history.History
	for _, c := range []struct {
		name, want string // no checker is wanted where the change is allowed
		plant      func(h)
	}{
		{"nothing", "", func(h) {}},

		{"grant a nanosecond before the last expires", "overlap", func(h h) { request(h, 1).Granted-- }},
		{"grant before the last is released", "overlap", func(h h) { request(h, 1).Released = 8 * s }},
		{"slot past k", "overlap", func(h h) { request(h, 1).Slot = 1 }},
		{"other slot on asking again", "overlap", func(h h) { request(h, 1).Regained = []history.Regrant{{Slot: 1, Fence: 6}} }},
		{"two slots at once", "", func(h h) {
			h.Locks.Locks[0].Slots, h.Locks.Requests = 2, h.Locks.Requests[:3]
			request(h, 1).Slot, request(h, 1).Granted = 1, 2*s
		}},
		{"grant that had expired when its client woke", "", func(h h) { request(h, 0).Granted = 5 * s }},

		{"fence falls", "fence", func(h h) { request(h, 2).Fence = 4 }},
		{"fence repeats", "fence", func(h h) { request(h, 2).Fence = 6 }},
		{"fence too large", "fence", func(h h) { request(h, 2).Fence = 1 << 53 }},
		{"fence falls on asking again", "fence", func(h h) { request(h, 1).Regained = []history.Regrant{{Fence: 5}} }},
		{"same fence on asking again", "", func(h h) { request(h, 1).Regained = []history.Regrant{{Fence: 6}} }},

		{"waiter beside a free slot", "progress", func(h h) { request(h, 2).Released = 8 * s }},
		{"waiter after a late fault", "", func(h h) { request(h, 2).Released, h.Calm.Parts = 8*s, 50*s }},
		{"waiter that gave up", "", func(h h) { request(h, 2).Released, request(h, 3).Dropped = 8*s, true }},
		{"waiter without a majority", "", func(h h) { request(h, 2).Released = 8 * s; cutOffD(h) }},
		{"waiter with a majority", "progress", func(h h) { request(h, 2).Released, request(h, 3).Node = 8*s, 0; cutOffD(h) }},

		{"message twice", "broadcast-once", func(h h) { deliver(h, 0, 1, 1, 2) }},
		{"message never published", "broadcast-once", func(h h) { deliver(h, 0, 1, 2, history.Garbled) }},
		{"messages swapped", "broadcast-order", func(h h) { deliver(h, 1, 2, 0) }},
		{"message skipped during faults", "broadcast-gap", func(h h) { deliver(h, 0, 2); h.Calm.Parts = 30 * s }},
		{"gap told too early", "broadcast-gap", func(h h) { deliver(h, history.Gap, 0, 2) }},
		{"gap told", "", func(h h) { deliver(h, 0, history.Gap, 2) }},
		{"last message lost in a calm", "broadcast-gap", func(h h) { deliver(h, 0, 1) }},
		{"last message lost during faults", "", func(h h) { deliver(h, 0, 1); h.Calm.Parts = 30 * s }},

		{"member missing", "members", func(h h) { believe(h, 0, func(v *history.View) { v.Members = v.Members[:3] }) }},
		{"member missing for a moment", "", func(h h) { h.Final.Views[0].Members = h.Nodes[:3] }},
		{"member out of reach", "members", func(h h) { cutOffD(h); believe(h, 0, func(v *history.View) { v.Members = h.Nodes }) }},
		{"member missing soon after a move", "", func(h h) {
			believe(h, 0, func(v *history.View) { v.Members = v.Members[:3] })
			h.Calm.Links = 55 * s
		}},
		{"node not dominated", "backbone", func(h h) { believe(h, 2, func(v *history.View) { v.Backbone = false }) }},
		{"backbone in two pieces", "backbone", func(h h) {
			believe(h, 2, func(v *history.View) { v.Backbone = false })
			believe(h, 3, func(v *history.View) { v.Backbone = true })
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := sound()
			c.plant(h)
			found := All(h)
			if (len(found) == 0) != (c.want == "") || slices.ContainsFunc(found, func(v Violation) bool { return v.Check != c.want }) {
				t.Errorf("want a violation of %q alone, got %v", c.want, found)
			}
		})
	}
}

package check

import (
	"fmt"
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// Settling is how long a mesh may take to agree on its members and backbone
// once it is still.
const Settling = 15 * time.Second

// whenStill makes a checker from a test of one snapshot, which returns what is
// wrong. Loss can upset even a still mesh for a moment, so the fault must last
// through all the closing snapshots.
func whenStill(wrong func(*history.History, history.Snapshot) string) func(*history.History, failFunc) {
	return func(h *history.History, fail failFunc) {
		right := func(s history.Snapshot) bool { return wrong(h, s) == "" }
		if len(h.Closing) == 0 || h.Closing[0].At < h.Calm.Links+Settling || slices.ContainsFunc(h.Closing, right) {
			return
		}
		last := h.Closing[len(h.Closing)-1]
		fail(last.At, "%s, though no link had changed since %v", wrong(h, last), h.Calm.Links)
	}
}

// members wants each node to list all that it can rely on reaching, and none that it cannot reach.
func members(h *history.History, s history.Snapshot) string {
	wide := map[string]int{} // by name, one more than the number of its part when poor links count too
	for i, part := range s.Truth.LooseParts() {
		for _, node := range part {
			wide[h.Nodes[node]] = i + 1
		}
	}
	for _, part := range s.Truth.Parts() {
		for _, node := range part {
			name, view := h.Nodes[node], s.Views[node]
			if view == nil {
				return name + " does not answer"
			}
			listed := make(map[string]bool, len(view.Members))
			for _, member := range view.Members {
				if wide[member] != wide[name] {
					return fmt.Sprintf("%s lists %s, which it cannot reach", name, member)
				}
				if listed[member] {
					return fmt.Sprintf("%s lists %s twice", name, member)
				}
				listed[member] = true
			}
			if missing := slices.DeleteFunc(names(h, part), func(n string) bool { return listed[n] }); len(missing) > 0 {
				return fmt.Sprintf("%s does not list %s", name, some(missing))
			}
		}
	}
	return ""
}

// backbone wants the backbone of each part to be in one piece, with every node on it or beside it.
func backbone(h *history.History, s history.Snapshot) string {
	on := func(node int) bool { return s.Truth.Running[node] && s.Views[node] != nil && s.Views[node].Backbone }
	piece := make([]int, len(h.Nodes))
	for i, nodes := range s.Truth.AllLinks.Parts(on) {
		for _, node := range nodes {
			piece[node] = i
		}
	}
	for _, part := range s.Truth.Parts() {
		first := slices.IndexFunc(part, on)
		for _, node := range part {
			if on(node) && piece[node] != piece[part[first]] {
				return fmt.Sprintf("the backbone does not connect %s to %s", h.Nodes[part[first]], h.Nodes[node])
			}
			if len(part) > 1 && !on(node) && !slices.ContainsFunc(s.Truth.AllLinks[node], on) {
				return h.Nodes[node] + " is neither on the backbone nor beside it"
			}
		}
	}
	return ""
}

package check

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// Patience is how long a request may wait beside a free slot in a calm mesh:
// enough for an election, a lease to run out and a new view, several times over.
const Patience = 25 * time.Second

const fenceLimit = 1 << 53

// grantsBySlot returns the grants of each slot of each lock, in order of time.
func grantsBySlot(h *history.History) [][]*history.LockRequest {
	if h.Locks == nil {
		return nil
	}
	grants := slices.DeleteFunc(slices.Clone(h.Locks.Requests), func(r *history.LockRequest) bool {
		return r.Granted == history.Never
	})
	slices.SortStableFunc(grants, func(a, b *history.LockRequest) int {
		return cmp.Or(a.Lock-b.Lock, a.Slot-b.Slot, cmp.Compare(a.Granted, b.Granted))
	})
	var slots [][]*history.LockRequest
	for i, r := range grants {
		if i == 0 || r.Lock != grants[i-1].Lock || r.Slot != grants[i-1].Slot {
			slots = append(slots, nil)
		}
		slots[len(slots)-1] = append(slots[len(slots)-1], r)
	}
	return slots
}

// stale reports whether a grant had expired by the time its client heard of it.
func stale(r *history.LockRequest) bool { return r.Expires <= r.Granted }

// overlap checks that there are only k slots and that each has one valid grant
// at a time, so that a lock never has more than k.
func overlap(h *history.History, fail failFunc) {
	for _, grants := range grantsBySlot(h) {
		lock := h.Locks.Locks[grants[0].Lock]
		var holder *history.LockRequest // the grant so far that lasts longest
		for _, r := range grants {
			if r.Slot < 0 || r.Slot >= lock.Slots {
				fail(r.Granted, "%s got slot %d of %s, which has %d", h.Nodes[r.Node], r.Slot, lock.Name, lock.Slots)
			}
			for _, again := range r.Regained {
				if again.Slot != r.Slot {
					fail(again.At, "%s owned slot %d of %s, but got slot %d on asking again", h.Nodes[r.Node], r.Slot, lock.Name, again.Slot)
				}
			}
			if stale(r) {
				continue
			}
			if holder != nil && holder.Until() > r.Granted {
				fail(r.Granted, "%s got slot %d of %s (fence %#x), which %s had from %v to %v (fence %#x)",
					h.Nodes[r.Node], r.Slot, lock.Name, r.Fence,
					h.Nodes[holder.Node], holder.Granted, min(holder.Until(), h.End), holder.Fence)
			}
			if holder == nil || r.Until() > holder.Until() {
				holder = r
			}
		}
	}
}

// fences checks that the fence rises from each grant of a slot to the next. A
// stale grant has no place in that order, but its fence is still its own.
func fences(h *history.History, fail failFunc) {
	for _, grants := range grantsBySlot(h) {
		lock := h.Locks.Locks[grants[0].Lock].Name
		used := map[uint64]bool{}
		var highest uint64
		for _, r := range grants {
			switch who := h.Nodes[r.Node]; {
			case r.Fence >= fenceLimit:
				fail(r.Granted, "%s got fence %#x for slot %d of %s, which is not below 2^53", who, r.Fence, r.Slot, lock)
			case used[r.Fence]:
				fail(r.Granted, "%s got fence %#x for slot %d of %s, which had been given before", who, r.Fence, r.Slot, lock)
			case r.Fence < highest && !stale(r):
				fail(r.Granted, "%s got fence %#x for slot %d of %s, after %#x", who, r.Fence, r.Slot, lock, highest)
			}
			used[r.Fence] = true
			highest = max(highest, r.Fence)
			for _, again := range r.Regained {
				if again.Slot != r.Slot {
					continue // an overlap
				}
				if again.Fence < r.Fence {
					fail(again.At, "%s regained slot %d of %s with fence %#x, after %#x", h.Nodes[r.Node], r.Slot, lock, again.Fence, r.Fence)
				}
				highest = max(highest, again.Fence)
			}
		}
	}
}

// progress checks that no request was left waiting at the end, if its node could
// be served and a slot had gone unused for as long as Patience. So a backlog that
// is still being worked off is no violation.
func progress(h *history.History, fail failFunc) {
	since := h.End - Patience
	if h.Locks == nil || h.Calm.Parts > since {
		return
	}
	inUse := make([]int, len(h.Locks.Locks))
	lastGrant := make([]time.Duration, len(h.Locks.Locks))
	for _, grants := range grantsBySlot(h) {
		last := grants[len(grants)-1]
		lastGrant[last.Lock] = max(lastGrant[last.Lock], last.Granted)
		if last.Until() > since {
			inUse[last.Lock]++
		}
	}
	parts := h.Final.Truth.Parts()
	for _, r := range h.Locks.Requests {
		lock := h.Locks.Locks[r.Lock]
		waiting := r.Granted == history.Never && !r.Dropped && r.Made <= since
		if waiting && lastGrant[r.Lock] <= since && inUse[r.Lock] < lock.Slots && canServe(h, parts, lock, r.Node) {
			fail(h.End, "%s asked for %s at %v and was never granted, though the mesh was calm from %v (last heard: %s)",
				h.Nodes[r.Node], lock.Name, r.Made, h.Calm.Parts, cmp.Or(r.Err, "nothing"))
			inUse[r.Lock] = lock.Slots // one report for each lock
		}
	}
}

// canServe reports whether the node had, at the end, what the lock's mode needs.
func canServe(h *history.History, parts [][]int, lock history.Lock, node int) bool {
	for _, part := range parts {
		if len(part) == len(h.Nodes) {
			return true
		}
		// In the other modes, a node that is out of reach may be keeping the slot.
		if lock.Leased() && slices.Contains(part, node) {
			return hasMajority(h, part, node)
		}
	}
	return false
}

// hasMajority reports whether the part holds most of the voters. A cluster can
// be founded only by all of them.
func hasMajority(h *history.History, part []int, node int) bool {
	voters, founded := h.Voters, false
	for _, view := range h.Final.Views {
		founded = founded || view != nil && view.LocksReady
	}
	if view := h.Final.Views[node]; view != nil && len(view.Voters) > 0 {
		voters = view.Voters
	}
	present := 0
	for _, member := range part {
		if slices.Contains(voters, h.Nodes[member]) {
			present++
		}
	}
	if founded || h.Ready != history.Never {
		return present > len(voters)/2
	}
	return present == len(voters) && present > 0
}

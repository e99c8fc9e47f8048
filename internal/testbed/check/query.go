package check

import (
	"slices"
	"time"

	"manetd/internal/query"
	"manetd/internal/testbed/history"
)

// Verdict is what the oracle makes of one result.
type Verdict struct {
	Level query.Level // the strongest that was true
	// Connected is whether, at an instant when all the values were held, all who
	// answered were also connected to the issuer.
	Connected bool
	Invented  []int // nodes that never held their answer during the query
}

// Oracle applies Payton's definitions to what really happened. A configuration
// holds the nodes that answered, and those in reach among the other participants
// of phase one and the known members in scope.
func Oracle(h *history.Queries, q *history.Query) (v Verdict) {
	var answered []int
	together := []span{{q.Made, q.Ended}} // when all the answers were held
	for _, a := range q.Answers {
		if a.Node < 0 {
			continue // queryAnswers tells of it
		}
		answered = append(answered, a.Node)
		if !q.Sum { // a node's place never changes
			held := heldSpans(h.Writes[a.Node], a.Value, span{q.Made, q.Ended})
			if len(held) == 0 {
				v.Invented = append(v.Invented, a.Node)
			}
			together = intersect(together, held)
		}
	}
	silent := slices.DeleteFunc(slices.Concat(q.Known, q.Left), func(node int) bool { return slices.Contains(answered, node) })
	slices.Sort(silent)
	silent = slices.Compact(silent)
	qualified := func(absent int) bool {
		return float64(len(answered)) > query.DefaultQualified*float64(len(answered)+absent)
	}

	ever, unchanged := map[int]bool{}, len(together) == 1 && together[0] == span{q.Made, q.Ended}
	for i, reach := range q.Reach {
		inReach := func(node int) bool { _, found := slices.BinarySearch(reach.Nodes, node); return found }
		absent := 0
		for _, node := range silent {
			if inReach(node) {
				ever[node], absent = true, absent+1
			}
		}
		connected := !slices.ContainsFunc(answered, func(node int) bool { return !inReach(node) })
		unchanged = unchanged && absent == 0 && (connected || len(answered) == 1)
		during := span{reach.From, q.Ended}
		if i+1 < len(q.Reach) {
			during.to = q.Reach[i+1].From
		}
		if len(intersect(together, []span{during})) == 0 {
			continue
		}
		v.Connected = v.Connected || connected
		switch {
		case absent == 0:
			v.Level = query.Atomic
		case qualified(absent):
			v.Level = max(v.Level, query.QualifiedSubset)
		default:
			v.Level = max(v.Level, query.AtomicSubset)
		}
	}
	switch {
	case unchanged:
		v.Level = query.Immediate
	case v.Level == query.Weak && qualified(len(ever)):
		v.Level = query.WeakQualified
	}
	return v
}

// span is a stretch of time, with both its ends.
type span struct{ from, to time.Duration }

// heldSpans returns when a node may have held a value, in order and within limits.
func heldSpans(writes []history.Write, value string, within span) (spans []span) {
	for i, w := range writes {
		if w.Value != value || w.Made > within.to {
			continue
		}
		s := span{max(w.Made, within.from), within.to}
		if next := slices.IndexFunc(writes[i+1:], func(later history.Write) bool { return later.Done != history.Never }); next >= 0 {
			s.to = min(s.to, writes[i+1+next].Done)
		}
		if last := len(spans) - 1; last >= 0 && s.from <= spans[last].to {
			spans[last].to = max(spans[last].to, s.to)
		} else if s.from <= s.to {
			spans = append(spans, s)
		}
	}
	return spans
}

func intersect(a, b []span) (both []span) {
	for _, x := range a {
		for _, y := range b {
			if s := (span{max(x.from, y.from), min(x.to, y.to)}); s.from <= s.to {
				both = append(both, s)
			}
		}
	}
	return both
}

func finished(h *history.History) []*history.Query {
	if h.Queries == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.Queries.Queries), func(q *history.Query) bool { return q.Ended == history.Never })
}

// queryLevel: no result claims more than was true.
func queryLevel(h *history.History, fail failFunc) {
	for _, q := range finished(h) {
		v := Oracle(h.Queries, q)
		if len(v.Invented) > 0 {
			fail(q.Ended, "%s was told values that %s did not hold during its query", h.Nodes[q.Node], some(names(h, v.Invented)))
		} else if !v.Level.Meets(q.Level) {
			fail(q.Ended, "%s's query of %v claimed %v, but was only %v", h.Nodes[q.Node], q.Made, q.Level, v.Level)
		}
	}
}

// queryAnswers: an atomic result accounts for every known member, and a sum counts each who answered once.
func queryAnswers(h *history.History, fail failFunc) {
	for _, q := range finished(h) {
		named, sum := slices.Clone(q.Others), 0
		for _, a := range q.Answers {
			if named = append(named, a.Node); a.Has {
				sum += a.Node + 1
			}
		}
		if slices.Contains(named, -1) {
			fail(q.Ended, "%s's result has an answer under a name that no node has", h.Nodes[q.Node])
		}
		unnamed := slices.DeleteFunc(slices.Clone(q.Known), func(node int) bool { return slices.Contains(named, node) })
		if len(unnamed) > 0 && q.Level >= query.Atomic {
			fail(q.Ended, "%s's %v result does not mention the members %s", h.Nodes[q.Node], q.Level, some(names(h, unnamed)))
		}
		if q.Sum && q.Total != float64(sum) {
			fail(q.Ended, "%s was told a sum of %v, but the values of those who answered make %d", h.Nodes[q.Node], q.Total, sum)
		}
	}
}

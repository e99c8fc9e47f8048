package report

import (
	"slices"
	"strings"
	"time"

	"manetd/internal/query"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
)

// QueryTally adds up the queries of one run or of many.
type QueryTally struct {
	Queries, Failed int
	Levels          [query.Immediate + 1]int
	Took            []time.Duration
	Bytes           int64

	Due, Answered int // nodes that were truly in scope when a query began
	Complete      int // queries that all of those answered

	ClaimedLess  int // than the oracle allows, taking immediate as atomic
	NotImmediate int // atomic, where the oracle allows immediate
	Scattered    int // a subset level or better, although those who answered were not connected at that instant
	Strangers    int // queries with a node in scope that the mesh did not know to be
	Overlooked   int // and whose result does not mention it
}

// Add counts a run's queries.
func (t *QueryTally) Add(h *history.History) {
	for name, traffic := range h.Air.Messages {
		if service, _, _ := strings.Cut(name, "."); service == "query" {
			t.Bytes += traffic.Bytes
		}
	}
	for _, q := range h.Queries.Queries {
		if q.Ended == history.Never {
			t.Failed++
			continue
		}
		t.Queries++
		t.Levels[q.Level]++
		t.Took = append(t.Took, q.Took)
		t.addReach(q)
		v := check.Oracle(h.Queries, q)
		t.ClaimedLess += oneIf(q.Level < min(v.Level, query.Atomic))
		t.NotImmediate += oneIf(q.Level == query.Atomic && v.Level == query.Immediate)
		t.Scattered += oneIf(q.Level >= query.AtomicSubset && !v.Connected)
	}
}

func (t *QueryTally) addReach(q *history.Query) {
	complete, stranger, overlooked := true, false, false
	for _, node := range q.InScope {
		answered := slices.ContainsFunc(q.Answers, func(a history.Answer) bool { return a.Node == node })
		t.Due, t.Answered, complete = t.Due+1, t.Answered+oneIf(answered), complete && answered
		if !slices.Contains(q.Known, node) {
			stranger, overlooked = true, overlooked || !answered && !slices.Contains(q.Others, node)
		}
	}
	t.Complete, t.Strangers, t.Overlooked = t.Complete+oneIf(complete), t.Strangers+oneIf(stranger), t.Overlooked+oneIf(overlooked)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Section returns the figures.
func (t *QueryTally) Section() Section {
	s := Section{Name: "query"}
	share := func(key string, n int) { s.ratio("share_"+key, float64(n), float64(t.Queries)) }
	s.count("queries", t.Queries)
	s.count("failed", t.Failed)
	for level, n := range slices.Backward(t.Levels[:]) {
		share(query.Level(level).String(), n)
	}
	s.ratio("nodes_in_scope", float64(t.Due), float64(t.Queries))
	s.ratio("share_reached", float64(t.Answered), float64(t.Due))
	share("complete", t.Complete)
	share("claimed_less", t.ClaimedLess)
	share("atomic_but_immediate", t.NotImmediate)
	share("not_connected_at_once", t.Scattered)
	share("with_stranger", t.Strangers)
	share("stranger_overlooked", t.Overlooked)
	s.spread("result_ms", t.Took, time.Millisecond)
	if t.Bytes > 0 { // a driver may not tell bytes by service
		s.ratio("bytes_per_query", float64(t.Bytes), float64(t.Queries))
	}
	return s
}

func queryFigures(h *history.History, s *Section) {
	if h.Queries != nil {
		var t QueryTally
		t.Add(h)
		*s = t.Section()
	}
}

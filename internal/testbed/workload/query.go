package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"manetd/internal/query"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

const (
	changingKey = "v"
	placeKey    = "place"
	// Values come from so few that they often change and change back.
	distinctValues = 3
)

// QueryDriver is the query service's part of a Driver.
type QueryDriver interface {
	SetValue(node int, key string, value []byte, done func(error))
	// Query uses one key of the request, and its Hops, Aggregate and Steady.
	Query(node int, r query.Request, done func(QueryResult, error))
}

// QueryResult is a result, and what the mesh knew.
type QueryResult struct {
	*query.Result
	// Known are the issuer's members at the start. Under a limit of hops, they are
	// only those within it over links that stayed in the neighbour tables throughout.
	// A driver that cannot see all this gives fewer.
	Known []string
}

type queryLoad struct {
	*Run
	cfg     *scenario.Query
	record  *history.Queries
	random  *rand.Rand
	writing []bool // writes to one node never overlap, so their order is known
	open    []*history.Query
}

func startQueries(r *Run) func() bool {
	if r.world.Query == nil {
		return nil
	}
	n := len(r.History.Nodes)
	l := &queryLoad{Run: r, cfg: r.world.Query, random: r.world.Stream("query values"), writing: make([]bool, n)}
	l.record = &history.Queries{Writes: make([][]history.Write, n)}
	r.History.Queries, r.queries = l.record, l
	for node := range n {
		l.boot(node)
	}
	r.Every(radio.Step, l.noteReach)
	r.poisson("query changes", l.cfg.Changes, nil, l.change)
	r.poisson("query", l.cfg.Rate, l.cfg.Nodes, l.ask)
	return func() bool { return len(l.open) == 0 }
}

// boot gives a daemon that has just started its values.
func (l *queryLoad) boot(node int) {
	// It has lost the old ones by the time it takes a request.
	i := l.noteWrite(node, "")
	var try func()
	try = func() {
		l.driver.SetValue(node, placeKey, strconv.AppendInt(nil, int64(node+1), 10), func(err error) {
			if err != nil {
				l.after(retryPause, try)
				return
			}
			l.record.Writes[node][i].Done = l.driver.Now()
			l.change(node)
		})
	}
	try()
}

func (l *queryLoad) noteWrite(node int, value string) int {
	l.record.Writes[node] = append(l.record.Writes[node], history.Write{Value: value, Made: l.driver.Now(), Done: history.Never})
	return len(l.record.Writes[node]) - 1
}

func (l *queryLoad) change(node int) {
	if l.writing[node] {
		return
	}
	text := fmt.Sprintf("%d/%d", node, l.random.IntN(distinctValues))
	value := strconv.Quote(text + strings.Repeat(".", max(l.cfg.Size-2-len(text), 0)))
	i := l.noteWrite(node, value)
	l.writing[node] = true
	l.driver.SetValue(node, changingKey, []byte(value), func(err error) {
		if l.writing[node] = false; err == nil {
			l.record.Writes[node][i].Done = l.driver.Now()
		}
	})
}

func (l *queryLoad) ask(node int) {
	if !l.isRunning(node) {
		return
	}
	q := &history.Query{Node: node, Made: l.driver.Now(), Ended: history.Never, Sum: l.random.Float64() < l.cfg.Sums}
	request := query.Request{Keys: []string{changingKey}, Hops: l.cfg.Hops, Steady: l.random.Float64() < l.cfg.Steady}
	if q.Sum {
		request.Keys, request.Aggregate = []string{placeKey}, query.Sum
	}
	truth := l.driver.Truth()
	q.InScope = history.Within(node, l.cfg.Hops, func(from int) []int {
		return slices.DeleteFunc(slices.Clone(truth.AllLinks[from]), func(to int) bool { return !truth.Running[to] })
	})
	q.Reach = []history.Reach{{From: q.Made, Nodes: truth.PartOf(node)}}
	l.record.Queries, l.open = append(l.record.Queries, q), append(l.open, q)
	l.driver.Query(node, request, func(result QueryResult, err error) {
		l.open = slices.DeleteFunc(l.open, func(other *history.Query) bool { return other == q })
		if err == nil {
			l.noteResult(q, result)
		}
	})
}

func (l *queryLoad) noteReach() {
	if len(l.open) == 0 {
		return
	}
	truth := l.driver.Truth()
	for _, q := range l.open {
		if part := truth.PartOf(q.Node); !slices.Equal(part, q.Reach[len(q.Reach)-1].Nodes) {
			q.Reach = append(q.Reach, history.Reach{From: l.driver.Now(), Nodes: part})
		}
	}
}

func (l *queryLoad) noteResult(q *history.Query, r QueryResult) {
	q.Ended, q.Took, q.Level = l.driver.Now(), max(r.Took, time.Nanosecond), r.Level
	q.Known, q.Left, q.Others = l.indexes(r.Known), l.indexes(r.Left), l.indexes(slices.Concat(r.Missing, r.Omitted))
	for _, row := range r.Rows {
		node := slices.Index(l.History.Nodes, row.Node)
		q.Answers = append(q.Answers, history.Answer{Node: node, Has: true, Value: string(row.Values[0].JSON)})
	}
	for _, name := range r.Lacking {
		q.Answers = append(q.Answers, history.Answer{Node: slices.Index(l.History.Nodes, name)})
	}
	if q.Sum {
		q.Total = r.Totals[0].Value
	}
}

// indexes leaves out a node that is named by its address, as a stranger may be.
func (l *queryLoad) indexes(names []string) (nodes []int) {
	for _, name := range names {
		if i := slices.Index(l.History.Nodes, name); i >= 0 {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

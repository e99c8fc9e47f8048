package lab

import (
	"slices"
	"time"

	"manetd/client"
	"manetd/internal/query"
	"manetd/internal/testbed/workload"
)

// SetValue implements workload.QueryDriver.
func (d *Driver) SetValue(node int, key string, value []byte, done func(error)) {
	d.command(node, done, func(n *Node) error {
		_, err := n.Client.Set(d.ctx, key, value, 0)
		return err
	})
}

// Query implements workload.QueryDriver. It cannot see the members at the very
// instant of the start, so takes those listed both before and after.
func (d *Driver) Query(node int, r query.Request, done func(workload.QueryResult, error)) {
	ask(d, node, done, func(n *Node) (out workload.QueryResult, err error) {
		before, err := n.Client.Status(d.ctx)
		if err != nil {
			return out, err
		}
		result, err := n.Client.Query(d.ctx, client.Query{Keys: r.Keys, Hops: r.Hops, Aggregate: r.Aggregate.String(), Steady: r.Steady})
		if err != nil {
			return out, err
		}
		after, err := n.Client.Status(d.ctx)
		if err != nil {
			return out, err
		}
		for _, m := range before.Members {
			if r.Hops == 0 && slices.ContainsFunc(after.Members, func(later client.Member) bool { return later.Name == m.Name }) {
				out.Known = append(out.Known, m.Name)
			}
		}
		out.Result, err = resultOf(result)
		return out, err
	})
}

func resultOf(r client.QueryResult) (*query.Result, error) {
	level, err := query.ParseLevel(r.Consistency)
	out := &query.Result{
		Level: level, Lacking: r.Lacking, Omitted: r.Omitted, Missing: r.Missing, Left: r.Left,
		Took: time.Duration(r.TookMS * float64(time.Millisecond)),
	}
	for _, row := range r.Results {
		out.Rows = append(out.Rows, query.Row{Node: row.Node, Values: []query.Value{{JSON: row.Value}}})
	}
	for _, a := range r.Aggregates {
		out.Totals = append(out.Totals, query.Total{Count: a.Nodes, Value: *a.Value}) // a sum always has one
	}
	return out, err
}

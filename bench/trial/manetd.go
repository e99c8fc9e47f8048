package trial

import (
	"cmp"
	"context"

	"manetd/bench/await"
	"manetd/internal/query"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/workload"
)

// manetd is the system that the lab runs by itself.
type manetd struct{ *lab.Lab }

func (m *manetd) Start(ctx context.Context, l *lab.Lab) error {
	m.Lab = l
	if err := await.Each(l.Nodes, (*lab.Node).Restart); err != nil {
		return err
	}
	err := await.Ready(ctx, l.Unready)
	return cmp.Or(l.Err(), err)
}

func (m *manetd) Wrap(d *lab.Driver) workload.Driver         { return clientTimed{d} }
func (m *manetd) PIDs(node int) []int                        { return []int{m.Nodes[node].PID()} }
func (m *manetd) Judge(h *history.History) []check.Violation { return check.All(h) }
func (m *manetd) Close()                                     {} // the lab ends its own daemons

// clientTimed takes a query's time as its client sees it, and not the daemon's word for it.
type clientTimed struct{ *lab.Driver }

func (d clientTimed) Query(node int, r query.Request, done func(workload.QueryResult, error)) {
	began := d.Now()
	d.Driver.Query(node, r, func(answer workload.QueryResult, err error) {
		if err == nil {
			answer.Took = d.Now() - began
		}
		done(answer, err)
	})
}

package node

import (
	"time"

	"manetd/internal/query"
)

// provideTopology offers to queries what a map of the mesh shows and no service offers itself.
func (n *Node) provideTopology() {
	query.Provide(n.Query, "backbone", func() (bool, bool) { return n.Neighbors.Relaying(), true })
	query.Provide(n.Query, "time_bound_us", func() (int64, bool) {
		r := n.Clock.Read(n.Env.Now())
		return int64((r.Bound + time.Microsecond - 1) / time.Microsecond), r.Synchronized
	})
}

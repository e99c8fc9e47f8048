package page

import (
	"fmt"
	"strings"
)

// target is a figure of a row, and what manetd aims at. Either aim suffices.
type target struct {
	figure, label, unit string
	higher              bool     // is better
	factor              float64  // times better than the peers, or 0
	limit               *float64 // reached, whatever the peers do
}

func (t target) times(factor float64) target { t.factor = factor; return t }
func (t target) reach(limit float64) target  { t.limit = &limit; return t }

var (
	medianWait = target{figure: "locks.median_wait_ms", label: "median wait", unit: "ms"}
	p99Wait    = target{figure: "locks.p99_wait_ms", label: "p99 wait", unit: "ms"}
	perGrant   = target{figure: "load.bytes_per_grant", label: "air per grant", unit: "B"}.times(10)

	lastNode   = target{figure: "broadcast.median_last_node_ms", label: "median time to the last node", unit: "ms"}.times(20)
	perMessage = target{figure: "load.bytes_per_message", label: "air per message", unit: "B"}.times(20)
	reached    = target{figure: "broadcast.share_reached", label: "share of nodes reached", higher: true}

	lastAnswer = target{figure: "query.median_result_ms", label: "median time to the last answer", unit: "ms"}.times(8)
	perQuery   = target{figure: "load.bytes_per_query", label: "air per query", unit: "B"}.times(8)
	complete   = target{figure: "query.share_complete", label: "share that all nodes answered", higher: true}

	medianError  = target{figure: "time.median_error_us", label: "median error", unit: "µs"}.times(3)
	p99Error     = target{figure: "time.p99_error_us", label: "p99 error", unit: "µs"}.times(3)
	bound        = target{figure: "time.median_bound_us", label: "median claimed bound", unit: "µs"}
	synchronized = target{figure: "time.share_synchronized", label: "share of readings in sync", higher: true}
)

// targets are by row. Every row also aims at no violation.
var targets = map[string][]target{
	// 5 ms is near the radio's floor, and 100 ms is two holds.
	"lock-still": {medianWait.times(3).reach(5), p99Wait.times(3).reach(100), perGrant},
	"lock-moving": {
		medianWait.times(10).reach(5), p99Wait, perGrant,
		target{figure: "locks.share_late_despite_quorum", label: "share with a quorum, less share granted in 2 s"}.reach(0.01),
	},
	"lock-saturated": {
		target{figure: "locks.grants_per_s", label: "grants", unit: "/s", higher: true}.times(20),
		target{figure: "locks.least_served_share", label: "least served node, of the mean", higher: true}.reach(0.5),
	},
	"failover": {
		target{figure: "failover.median_s", label: "crash to next grant, median", unit: "s"},
		target{figure: "failover.max_s", label: "crash to next grant, longest", unit: "s"}.reach(6),
	},
	"broadcast-still":  {lastNode, perMessage, reached.reach(1)},
	"broadcast-moving": {lastNode, perMessage, reached.reach(0.999)},
	"query-still":      {lastAnswer, perQuery, complete.reach(0.99)},
	"query-moving":     {lastAnswer, perQuery, complete.reach(0.95)},
	"time-still":       {medianError, p99Error, bound.times(1 / 1.5), synchronized},
	"time-moving":      {medianError, p99Error, bound.reach(1500), synchronized},
	"idle": {
		target{figure: "load.bytes_per_node_and_s", label: "air per node and second", unit: "B"}.times(20),
		target{figure: "memory.median_mib", label: "resident memory, median node", unit: "MiB"}.times(1),
		target{figure: "memory.max_mib", label: "resident memory, largest node", unit: "MiB"}.times(3),
		target{figure: "ready_s", label: "start to ready", unit: "s"}.times(2),
	},
	"scale-lab":  {reached.reach(0.999)},
	"scale-idle": {target{figure: "growth.bytes", label: "simulated idle air per node, over that at 30 nodes"}.reach(2)},
	"scale-moving": {
		target{figure: "sim.speed", label: "simulated seconds on one core", unit: "/s", higher: true}.reach(10),
		target{figure: "growth.time", label: "simulator's time per node, over that at 100 nodes"}.reach(3),
		target{figure: "growth.memory", label: "simulator's memory per node, over that at 100 nodes"}.reach(3),
	},
}

// gain is how many times better manetd's value is.
func (t target) gain(ours, theirs float64) float64 {
	switch {
	case ours == theirs:
		return 1
	case t.higher:
		return ours / theirs
	}
	return theirs / ours
}

func (t target) show(value float64) string {
	return strings.Replace(strings.TrimSpace(number(value)+" "+t.unit), " /", "/", 1)
}

// Aim words the target.
func (t target) Aim() string {
	var aims []string
	switch {
	case t.factor >= 1:
		aims = append(aims, number(t.factor)+"×")
	case t.factor > 0:
		aims = append(aims, fmt.Sprintf("within %s×", number(1/t.factor)))
	}
	switch {
	case t.limit != nil && t.higher:
		aims = append(aims, "≥ "+t.show(*t.limit))
	case t.limit != nil:
		aims = append(aims, "≤ "+t.show(*t.limit))
	}
	return strings.Join(aims, ", or ")
}

// Package check judges a history against the promises of each service. It
// trusts nothing that a node says about another, and compares in true time.
//
// A promise of safety is checked over the whole run. A promise of progress is
// checked only where the world was left alone for long enough at the end.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// Violation is a broken promise.
type Violation struct {
	Check  string        `json:"check"`
	At     time.Duration `json:"at_ns"`
	Detail string        `json:"detail"`
}

func (v Violation) String() string {
	return fmt.Sprintf("%s at %v: %s", v.Check, v.At.Round(time.Microsecond), v.Detail)
}

// failFunc is how a checker tells of a violation.
type failFunc func(at time.Duration, format string, args ...any)

// checkers has one line for each promise. A checker returns at once if its workload did not run.
var checkers = []struct {
	name  string
	check func(*history.History, failFunc)
}{
	{"overlap", overlap},
	{"fence", fences},
	{"progress", progress},
	{"broadcast-once", broadcastOnce},
	{"broadcast-order", broadcastOrder},
	{"broadcast-gap", broadcastGaps},
	{"area-once", areaOnce},
	{"area-outside", areaOutside},
	{"area-reached", areaReached},
	{"order-agreed", orderAgreed},
	{"order-told", orderTold},
	{"order-progress", orderProgress},
	{"order-lr", orderLR},
	{"time-bound", timeBound},
	{"time-steady", timeSteady},
	{"time-agreed", timeAgreed},
	{"query-level", queryLevel},
	{"query-answers", queryAnswers},
	{"members", whenStill(members)},
	{"backbone", whenStill(backbone)},
}

// All returns every violation in the history, earliest first.
func All(h *history.History) []Violation {
	var found []Violation
	for _, c := range checkers {
		c.check(h, func(at time.Duration, format string, args ...any) {
			found = append(found, Violation{c.name, at, fmt.Sprintf(format, args...)})
		})
	}
	slices.SortStableFunc(found, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	return found
}

func names(h *history.History, nodes []int) []string {
	list := make([]string, len(nodes))
	for i, node := range nodes {
		list[i] = h.Nodes[node]
	}
	return list
}

// some spells out the start of a list that may be long.
func some(list []string) string {
	const most = 5
	if len(list) > most {
		return fmt.Sprintf("%v and %d more", list[:most], len(list)-most)
	}
	return fmt.Sprint(list)
}

package query

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Level is how far a result can be trusted.
type Level uint8

// The levels, weakest first.
const (
	Weak            Level = iota // each value was held at some instant of the query
	WeakQualified                // and enough nodes answered
	AtomicSubset                 // all values were held at one instant
	QualifiedSubset              // and enough nodes answered
	Atomic                       // and all in scope did
	Immediate                    // and nothing changed from start to end
)

var levelNames = []string{"weak", "weak_qualified", "atomic_subset", "qualified_subset", "atomic", "immediate"}

func (l Level) String() string { return levelNames[l] }

// Meets reports whether the level promises all that another does. The order is
// not total: an atomic subset may be too small to be qualified.
func (l Level) Meets(other Level) bool {
	return l >= other && (l != AtomicSubset || other != WeakQualified)
}

// ParseLevel reads a level's name, in any case and with - for _.
func ParseLevel(name string) (Level, error) {
	i := slices.Index(levelNames, strings.ReplaceAll(strings.ToLower(name), "-", "_"))
	if i < 0 {
		return 0, fmt.Errorf("%q is not a consistency level: use one of %s", name, strings.Join(levelNames, ", "))
	}
	return Level(i), nil
}

// Result is the answer to a request. All lists are in order of name.
type Result struct {
	Level    Level
	Fraction float64 // of the nodes in scope, those that answered
	Keys     []string
	Rows     []Row   // of the nodes that matched. Under an aggregate they have no values
	Totals   []Total // under an aggregate, one for each key

	// Each node in scope is in Rows or in one of these five.
	Unmatched []string
	Lacking   []string // have none of the keys, or lack one that the filter needs
	Failed    []Failure
	Omitted   []string // changed or joined, under Request.Steady
	Missing   []string // did not answer

	Left    []string // took part in phase one, and are missing
	Joined  []string // turned up after phase one
	Changed []string // a value changed between the phases

	UnknownKeys []string // that no node which answered has
	Attempts    int
	Took        time.Duration
}

// Nodes returns all that are in scope.
func (r *Result) Nodes() []string {
	nodes := slices.Concat(r.Unmatched, r.Lacking, r.Omitted, r.Missing)
	for _, row := range r.Rows {
		nodes = append(nodes, row.Node)
	}
	for _, f := range r.Failed {
		nodes = append(nodes, f.Node)
	}
	slices.Sort(nodes)
	return nodes
}

// Row is one node's values, in the order of Result.Keys.
type Row struct {
	Node   string
	Values []Value
}

// Value is JSON, or nil where a node has none. The version rises with each
// change, within one run of the node.
type Value struct {
	JSON    json.RawMessage
	Version uint64
}

// Failure is why a node could not apply the filter or the aggregate.
type Failure struct {
	Node  string
	Cause string
}

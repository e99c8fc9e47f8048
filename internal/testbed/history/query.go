package history

import (
	"slices"
	"time"

	"manetd/internal/query"
)

// Queries is the record of the query workload.
type Queries struct {
	Writes  [][]Write // by node, in order
	Queries []*Query
}

// Write is a change of a node's value. It took effect between Made and Done.
type Write struct {
	Value string // empty for none, as after a restart
	Made  time.Duration
	Done  time.Duration // Never if it is not known to have taken effect
}

// Query is one question, its result, and the world meanwhile.
type Query struct {
	Node        int
	Made, Ended time.Duration // Ended is Never if there was no result
	Sum         bool          // it asked for the sum of each node's place, counted from 1

	InScope []int   // within the hops asked for, over the true links, at Made
	Reach   []Reach // from Made on
	Known   []int   // in scope as far as the mesh knew; see workload.QueryResult

	Level   query.Level
	Took    time.Duration
	Answers []Answer
	Others  []int // named in the result, without having answered
	Left    []int
	Total   float64
}

// Reach is who was connected to a query's issuer, until the next Reach.
type Reach struct {
	From  time.Duration
	Nodes []int // in rising order
}

// Answer is what a result says of a node that answered.
type Answer struct {
	Node  int
	Has   bool // it had the key
	Value string
}

// Within returns the nodes at most hops from one, itself included, in rising
// order. Zero hops means any number.
func Within(node, hops int, links func(from int) []int) []int {
	distance := map[int]int{node: 0}
	found := []int{node}
	for i := 0; i < len(found) && (hops == 0 || distance[found[i]] < hops); i++ {
		for _, next := range links(found[i]) {
			if _, seen := distance[next]; !seen {
				distance[next], found = distance[found[i]]+1, append(found, next)
			}
		}
	}
	slices.Sort(found)
	return found
}

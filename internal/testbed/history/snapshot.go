package history

import (
	"slices"
	"time"
)

// Snapshot is the mesh at one moment.
type Snapshot struct {
	At    time.Duration
	Truth Truth
	Views []*View // by node; nil where the daemon did not answer
}

// Truth is the state of the world, which no node knows.
type Truth struct {
	Positions [][2]float64 // metres; nil on a fixed graph
	Links     Graph        // two-way links that are good enough to rely on
	AllLinks  Graph        // those, and the two-way links that lose most frames
	Running   []bool       // neither crashed nor frozen
}

// View is what one node believes.
type View struct {
	Members    []string // itself included
	Backbone   bool
	LocksReady bool
	Voters     []string
	Tokens     []string // a lock's name for each of its tokens that is here
}

// Graph lists each node's neighbours in rising order.
type Graph [][]int

// Equal reports whether both graphs have the same links.
func (g Graph) Equal(other Graph) bool { return slices.EqualFunc(g, other, slices.Equal) }

// Parts returns the connected parts among the nodes that pass keep, each in rising order.
func (g Graph) Parts(keep func(node int) bool) [][]int {
	var parts [][]int
	seen := make([]bool, len(g))
	for first := range g {
		if seen[first] || !keep(first) {
			continue
		}
		seen[first] = true
		part := []int{first}
		for i := 0; i < len(part); i++ {
			for _, next := range g[part[i]] {
				if !seen[next] && keep(next) {
					seen[next] = true
					part = append(part, next)
				}
			}
		}
		slices.Sort(part)
		parts = append(parts, part)
	}
	return parts
}

// Parts returns the groups of running nodes that can reach each other.
func (t Truth) Parts() [][]int {
	return t.Links.Parts(func(node int) bool { return t.Running[node] })
}

// LooseParts is like Parts, but counts poor links too.
func (t Truth) LooseParts() [][]int {
	return t.AllLinks.Parts(func(node int) bool { return t.Running[node] })
}

// PartOf returns the loose part that holds node, or nil if it is not running.
func (t Truth) PartOf(node int) []int {
	for _, part := range t.LooseParts() {
		if _, found := slices.BinarySearch(part, node); found {
			return part
		}
	}
	return nil
}

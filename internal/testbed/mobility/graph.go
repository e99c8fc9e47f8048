package mobility

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"manetd/internal/proto"
)

// Unreachable is the hop count of a node in another component.
const Unreachable = -1

// Graph lists each node's neighbours. It is read-only.
type Graph [][]int

// Hops returns every node's distance from the source.
func (g Graph) Hops(source int) []int {
	hops := slices.Repeat([]int{Unreachable}, len(g))
	g.explore(source, hops)
	return hops
}

// explore fills in hops for the nodes that the source reaches, and returns them.
func (g Graph) explore(source int, hops []int) []int {
	hops[source] = 0
	reached := []int{source}
	for i := 0; i < len(reached); i++ {
		for _, n := range g[reached[i]] {
			if hops[n] == Unreachable {
				hops[n] = hops[reached[i]] + 1
				reached = append(reached, n)
			}
		}
	}
	return reached
}

// Components returns the connected components, largest first, each in order of index.
func (g Graph) Components() [][]int {
	var all [][]int
	hops := slices.Repeat([]int{Unreachable}, len(g))
	for n := range g {
		if hops[n] == Unreachable {
			component := g.explore(n, hops)
			slices.Sort(component)
			all = append(all, component)
		}
	}
	slices.SortStableFunc(all, func(a, b []int) int { return len(b) - len(a) })
	return all
}

// InRange links the points that are within reach of each other.
func InRange(points []Point, reach float64) Graph {
	var index Index
	index.Reset(points, reach)
	g := make(Graph, len(points))
	for i := range g {
		g[i] = index.Near(nil, i)
	}
	return g
}

// ParseGraph reads a fixed graph such as "a-b b-c c>d e". In c>d, d hears c
// but c does not hear d. A name alone is a node, and a-b-c is short for a-b b-c.
// Nodes are numbered as they first appear.
func ParseGraph(text string) (*Plan, error) {
	plan, index := &Plan{}, map[string]int{}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		previous, rest := -1, word
		for oneWay := false; ; {
			end := strings.IndexAny(rest+"-", "->")
			name := rest[:end]
			if err := proto.CheckName("node", name); err != nil {
				return nil, fmt.Errorf("in %.80q, which should be like a-b or a>b: %w", word, err)
			}
			node, known := index[name]
			if !known {
				node, index[name] = len(plan.Names), len(plan.Names)
				plan.Names = append(plan.Names, name)
			}
			if node == previous {
				return nil, fmt.Errorf("%.80q links a node to itself: name two nodes", word)
			}
			if previous >= 0 {
				plan.Edges = append(plan.Edges, Edge{From: previous, To: node, OneWay: oneWay})
			}
			if end == len(rest) {
				break
			}
			previous, oneWay, rest = node, rest[end] == '>', rest[end+1:]
		}
	}
	return plan, plan.checkSize()
}

var (
	errTooManyNodes = fmt.Errorf("there are more than %d nodes, which is the limit: use fewer", MaxNodes)
	errTooManyLinks = fmt.Errorf("there are more than %d links, which is the limit: use fewer", MaxEdges)
)

func (p *Plan) checkSize() error {
	switch {
	case len(p.Names) == 0:
		return errors.New("there are no nodes: give at least one")
	case len(p.Names) > MaxNodes:
		return errTooManyNodes
	case len(p.Edges) > MaxEdges:
		return errTooManyLinks
	}
	return nil
}

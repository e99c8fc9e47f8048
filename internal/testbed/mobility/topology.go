package mobility

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"manetd/internal/proto"
)

// topologyFile is a NetJSON NetworkGraph, or meshnet-lab's graph, which has no type.
type topologyFile struct {
	Type   string
	Metric string
	Nodes  []topologyNode
	Links  []topologyLink
}

type topologyNode struct{ ID nodeID }

type topologyLink struct {
	Source, Target nodeID
	Cost           cost
	oneWay         bool
}

// nodeID is a string or a number, since meshnet-lab writes both.
type nodeID string

func (id *nodeID) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		*id = nodeID(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(id)) != nil {
		return fmt.Errorf("the node id %.40q is neither a string nor a number: give the id alone", data)
	}
	return nil
}

// cost is a number, in quotes or not, and zero if the file gives none.
type cost float64

func (c *cost) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) != nil {
		return fmt.Errorf(`the cost %.40q is not a number: write it like 1.5, or leave it out`, bytes.Trim(data, `"`))
	}
	if v, err := number.Float64(); err == nil {
		*c = cost(v)
	}
	return nil
}

func parseTopology(data []byte) (*Plan, error) {
	if err := checkLists(data); err != nil {
		return nil, err
	}
	var whole struct {
		topologyFile
		Collection [2]*topologyFile // the second only shows that there are several
	}
	if err := json.Unmarshal(data, &whole); err != nil {
		return nil, explainJSON(data, err)
	}
	file := whole.topologyFile
	if whole.Collection[0] != nil && whole.Collection[1] == nil {
		file = *whole.Collection[0]
	}
	format := "meshnet-lab"
	if file.Type != "" {
		format = "NetJSON"
		if !strings.EqualFold(strings.TrimSpace(file.Type), "NetworkGraph") {
			return nil, fmt.Errorf("its type is %.40q: give a single NetJSON NetworkGraph", file.Type)
		}
	}
	if file.Links == nil {
		return nil, errors.New(`it has no "links": give a NetJSON or meshnet-lab graph, like {"links": [{"source": "a", "target": "b"}]}`)
	}
	return file.plan(format)
}

// unread is an entry of a list that takes no memory.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

// checkLists counts a large file's entries before any is kept, since a kept one
// can take thirty times its text.
func checkLists(data []byte) error {
	type lists struct{ Nodes, Links []unread }
	var whole struct {
		lists
		Collection [2]lists
	}
	if len(data) > MaxEdges {
		_ = json.Unmarshal(data, &whole) // the reading proper reports any fault
	}
	for _, l := range append(whole.Collection[:], whole.lists) {
		if len(l.Links) > MaxEdges {
			return errTooManyLinks
		}
		if len(l.Nodes) > MaxEdges { // not MaxNodes, since those with no link may be left out
			return errTooManyNodes
		}
	}
	return nil
}

func (file topologyFile) plan(format string) (*Plan, error) {
	g := namer{plan: &Plan{Format: format}, index: map[nodeID]int{}}
	linked := map[nodeID]bool{}
	for i, l := range file.Links {
		if l.Source == "" || l.Target == "" {
			return nil, fmt.Errorf(`link %d of the list lacks an end: give it a "source" and a "target"`, i+1)
		}
		linked[l.Source], linked[l.Target] = true, true
	}
	// In meshnet-lab the links make the network, and the node list only describes it.
	var unused []nodeID
	for i, n := range file.Nodes {
		switch {
		case n.ID == "":
			return nil, fmt.Errorf(`node %d of the list has no "id": give it one`, i+1)
		case linked[n.ID] || format != "meshnet-lab" || len(file.Links) == 0:
			g.node(n.ID)
		default:
			unused = append(unused, n.ID)
		}
	}
	declared := len(g.ids)
	for _, l := range file.Links {
		e := Edge{From: g.node(l.Source), To: g.node(l.Target), OneWay: l.oneWay}
		if l.Cost >= 1 && strings.EqualFold(strings.TrimSpace(file.Metric), "ETX") {
			e.ETX = float64(l.Cost)
		}
		if e.From != e.To {
			g.plan.Edges = append(g.plan.Edges, e)
		}
	}
	if len(g.ids) > MaxNodes {
		return nil, errTooManyNodes
	}
	g.note("left out, since they have no link", unused)
	if len(file.Nodes) > 0 {
		g.note("added, since links use them though the node list does not", g.ids[declared:])
	}
	g.name()
	return g.plan, nil
}

func explainJSON(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &lineError{fmt.Errorf("%w: mend the JSON there", bad), line(max(bad.Offset-1, 0))}
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &lineError{fmt.Errorf(`%s cannot be a JSON %s: write it like {"nodes": [{"id": "a"}], "links": [{"source": "a", "target": "b", "cost": 1}]}`,
			strings.ToLower(strings.TrimPrefix(bad.Field, "topologyFile.")), bad.Value), line(bad.Offset)}
	}
	return err
}

// namer numbers the ids of a file and turns them into node names.
type namer struct {
	plan  *Plan
	ids   []nodeID
	index map[nodeID]int
}

func (g *namer) node(id nodeID) int {
	if _, known := g.index[id]; !known {
		g.index[id], g.ids = len(g.ids), append(g.ids, id)
	}
	return g.index[id]
}

var unfit = lazyPattern(`^[.:-]|[^A-Za-z0-9_.:-]`)

// name keeps each id that is a valid name, and gives the others a similar one of their own.
func (g *namer) name() {
	var renamed []nodeID
	for i, id := range g.ids {
		name := string(id)
		if proto.CheckName("node", name) != nil {
			stem := unfit().ReplaceAllString(name, "_")
			name = stem[:min(len(stem), proto.MaxName)]
			for n := i; g.taken(name); n += MaxNodes {
				name = fmt.Sprintf("%.50s_%d", stem, n)
			}
			g.index[nodeID(name)], renamed = i, append(renamed, id)
		}
		g.plan.Names = append(g.plan.Names, name)
	}
	g.note("renamed, with _ for what a name cannot hold", renamed)
}

func (g *namer) taken(name string) bool {
	_, taken := g.index[nodeID(name)]
	return taken
}

func (g *namer) note(what string, ids []nodeID) {
	const shown = 5
	if len(ids) == 0 {
		return
	}
	note := fmt.Sprintf("nodes %s: %.40q", what, ids[:min(len(ids), shown)])
	if len(ids) > shown {
		note += fmt.Sprintf(" and %d more", len(ids)-shown)
	}
	g.plan.Notes = append(g.plan.Notes, note)
}

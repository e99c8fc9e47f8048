package radio

import (
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/testbed/mobility"
)

// Graph is the ground truth at one instant.
type Graph = mobility.Graph

// LinkState says whether a link exists.
type LinkState uint8

// The states of a link.
const (
	Natural LinkState = iota // as range or the fixed graph has it
	Up                       // at any distance
	Down
)

// Link overrides one direction of a radio link.
type Link struct {
	From, To int
	State    LinkState
	Loss     *float64       // nil keeps the Config's
	Delay    *time.Duration // likewise
}

// Wire is a switched network with no airtime. A node has one wired interface,
// which reaches all the nodes that share a Wire with it.
type Wire struct {
	Nodes []int
	Loss  float64
	Delay time.Duration
}

// Cut is a partition, of wires too.
type Cut struct {
	Group  []int // for each node; frames do not pass between groups
	OneWay bool  // frames still pass from a higher group to a lower one
}

// hop is one direction of a link that exists.
type hop struct {
	to    int
	loss  float64
	delay time.Duration
}

type numberedCut struct {
	id int
	Cut
}

// nodeLinks holds the links that leave a node.
type nodeLinks struct {
	edges     []int // of a fixed graph
	overrides []Link
	wires     []hop
	hops      []hop // worked out on demand, and good for one version
	version   uint64
}

// topology knows who hears whom.
type topology struct {
	cfg   Config
	salt  uint64
	nodes []nodeLinks
	off   []bool
	cuts  []numberedCut

	field *mobility.Field // nil in a fixed graph
	index mobility.Index
	step  time.Duration
	near  []int // scratch for hops

	version      uint64 // rises whenever a link may have changed
	graph        Graph
	graphVersion uint64
}

func newTopology(cfg Config, plan *mobility.Plan, salt uint64) topology {
	n := len(plan.Names)
	t := topology{cfg: cfg, salt: salt, nodes: make([]nodeLinks, n), off: make([]bool, n), version: 1}
	if !plan.Fixed() {
		t.field = mobility.NewField(plan)
		points, _ := t.field.Positions(0)
		t.index.Reset(points, cfg.Range)
	}
	for _, e := range plan.Edges {
		t.nodes[e.From].edges = append(t.nodes[e.From].edges, e.To)
		if !e.OneWay {
			t.nodes[e.To].edges = append(t.nodes[e.To].edges, e.From)
		}
	}
	for i := range t.nodes {
		slices.Sort(t.nodes[i].edges)
		t.nodes[i].edges = slices.Compact(t.nodes[i].edges)
	}
	return t
}

// SetLink replaces any earlier override of the same direction.
func (t *topology) SetLink(l Link) {
	n := &t.nodes[l.From]
	n.overrides = append(slices.DeleteFunc(n.overrides, func(old Link) bool { return old.To == l.To }), l)
	t.version++
}

// AddWire joins nodes by wire. Nodes that are joined already keep their first wire.
func (t *topology) AddWire(w Wire) {
	for _, from := range w.Nodes {
		n := &t.nodes[from]
		for _, to := range w.Nodes {
			if to != from && !leadsTo(n.wires, to) {
				n.wires = append(n.wires, hop{to, w.Loss, w.Delay})
			}
		}
	}
	t.version++
}

// OnWire returns the nodes that a node's wire reaches both ways.
func (t *topology) OnWire(node int) (reached []int) {
	for _, h := range t.nodes[node].wires {
		if t.open(node, h.to) && t.open(h.to, node) {
			reached = append(reached, h.to)
		}
	}
	return reached
}

// Partition adds a cut, which stands beside any others until its id is healed.
func (t *topology) Partition(id int, c Cut) {
	t.cuts = append(t.cuts, numberedCut{id, c})
	t.version++
}

// Heal removes the cuts with the given id.
func (t *topology) Heal(id int) {
	t.cuts = slices.DeleteFunc(t.cuts, func(c numberedCut) bool { return c.id == id })
	t.version++
}

// Position returns where the medium has a node, or false in a fixed graph.
func (t *topology) Position(now time.Duration, node int) (mobility.Point, bool) {
	if t.field == nil {
		return mobility.Point{}, false
	}
	return t.field.Position(node, now.Truncate(Step)), true
}

// Graph returns the links that work both ways, by radio or wire, in order of
// index. A node that is off has none. The result stays valid, and is shared
// between calls until something changes.
func (t *topology) Graph(now time.Duration) Graph {
	if t.move(now); t.graphVersion == t.version {
		return t.graph
	}
	heardBy := t.HeardBy(now)
	t.graph, t.graphVersion = make(Graph, len(heardBy)), t.version
	for from, all := range heardBy {
		t.graph[from] = slices.DeleteFunc(slices.Clone(all), func(to int) bool {
			_, back := slices.BinarySearch(heardBy[to], from)
			return !back
		})
	}
	return t.graph
}

// HeardBy is like Graph, but lists all who hear each node, over one-way links too.
func (t *topology) HeardBy(now time.Duration) Graph {
	g := make(Graph, len(t.nodes))
	for from := range g {
		radio, wires := t.hops(now, from), t.nodes[from].wires
		all := make([]int, 0, len(radio)+len(wires))
		for _, hops := range [][]hop{radio, wires} {
			for _, h := range hops {
				if h.loss < 1 && t.open(from, h.to) {
					all = append(all, h.to)
				}
			}
		}
		slices.Sort(all)
		g[from] = slices.Compact(all)
	}
	return g
}

func (t *topology) move(now time.Duration) {
	if step := now.Truncate(Step); t.field != nil && step != t.step {
		t.step = step
		if points, moved := t.field.Positions(step); moved {
			t.index.Reset(points, t.cfg.Range)
			t.version++
		}
	}
}

// hops returns who hears a node's radio now.
func (t *topology) hops(now time.Duration, from int) []hop {
	n := &t.nodes[from]
	if t.move(now); n.version == t.version {
		return n.hops
	}
	near := n.edges
	if t.field != nil {
		t.near = t.index.Near(t.near[:0], from)
		near = t.near
	}
	n.hops, n.version = n.hops[:0], t.version
	for _, to := range near {
		if t.open(from, to) && !t.deaf(from, to) {
			n.hops = append(n.hops, hop{to, t.cfg.Loss, t.cfg.Delay})
		}
	}
	for _, l := range n.overrides {
		n.hops = t.override(n.hops, l)
	}
	return n.hops
}

func (t *topology) override(hops []hop, l Link) []hop {
	i := slices.IndexFunc(hops, func(h hop) bool { return h.to == l.To })
	if i < 0 && l.State == Up && t.open(l.From, l.To) {
		i, hops = len(hops), append(hops, hop{l.To, t.cfg.Loss, t.cfg.Delay})
	}
	if i < 0 {
		return hops
	}
	if l.State == Down {
		return slices.Delete(hops, i, i+1)
	}
	if l.Loss != nil {
		hops[i].loss = *l.Loss
	}
	if l.Delay != nil {
		hops[i].delay = *l.Delay
	}
	return hops
}

// reaches reports whether a node's radio can be heard by another now.
func (t *topology) reaches(now time.Duration, from, to int) bool {
	return slices.ContainsFunc(t.hops(now, from), func(h hop) bool { return h.to == to && h.loss < 1 })
}

func leadsTo(hops []hop, to int) bool {
	return slices.ContainsFunc(hops, func(h hop) bool { return h.to == to })
}

// open reports whether both nodes are on and no cut lies between them.
func (t *topology) open(from, to int) bool {
	for i := range t.cuts {
		c := &t.cuts[i]
		if a, b := c.Group[from], c.Group[to]; a < b || a > b && !c.OneWay {
			return false
		}
	}
	return !t.off[from] && !t.off[to]
}

// deaf reports whether this is the dead direction of a pair that Config.OneWay
// picks. A pair is the same for the whole run, wherever its nodes meet.
func (t *topology) deaf(from, to int) bool {
	if t.cfg.OneWay == 0 {
		return false
	}
	pair := rand.NewPCG(t.salt, uint64(min(from, to))<<32|uint64(max(from, to)))
	draw := pair.Uint64()
	return float64(draw>>11) < t.cfg.OneWay*(1<<53) && (draw&1 == 0) == (from < to)
}

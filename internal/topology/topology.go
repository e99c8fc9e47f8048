// Package topology draws up the graph of a running mesh from one query of its
// built-in values, and writes it in the formats of other tools.
package topology

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"manetd/client"
	"manetd/internal/device"
	"manetd/internal/node"
	"manetd/internal/query"
)

const (
	leastQuality = 0.01                  // keeps the cost of a link finite
	timePerNode  = 40 * time.Millisecond // for the answers of a large mesh to cross a busy radio
)

// Gather asks the mesh. It is called on the node's loop, as are done and cancel.
func Gather(n *node.Node, done func(client.Topology, error)) (cancel func(), err error) {
	keys := []string{"neighbors", "backbone", "version", "uptime", "position", "battery", "mains", "time_bound_us"}
	timeout := query.DefaultTimeout + timePerNode*time.Duration(len(n.Wave.Members()))
	return n.Query.Ask(query.Request{Keys: keys, Timeout: timeout}, func(r *query.Result, err error) {
		if err != nil {
			done(client.Topology{}, err)
			return
		}
		t := assemble(r)
		t.Self = n.Env.Name
		for _, v := range n.Lease.Voters() {
			if i, found := find(t.Nodes, v.Name); found {
				t.Nodes[i].Voter = true
			}
		}
		done(t, nil)
	})
}

func find(nodes []client.TopologyNode, name string) (int, bool) {
	return slices.BinarySearchFunc(nodes, name, func(n client.TopologyNode, name string) int { return cmp.Compare(n.Name, name) })
}

// assemble trusts no value to have its usual form, since a user's own can hide a built-in one.
func assemble(r *query.Result) client.Topology {
	var t client.Topology
	for _, name := range slices.Compact(r.Nodes()) {
		t.Nodes = append(t.Nodes, client.TopologyNode{Name: name, Answered: !slices.Contains(r.Missing, name)})
	}
	heard := map[[2]string]float64{} // from, to
	for _, row := range r.Rows {
		value := func(key string) json.RawMessage { return row.Values[slices.Index(r.Keys, key)].JSON }
		i, _ := find(t.Nodes, row.Node)
		describe(&t.Nodes[i], value)
		for near, quality := range orZero[map[string]float64](value("neighbors")) {
			if _, known := find(t.Nodes, near); known && near != row.Node {
				heard[[2]string{near, row.Node}] = min(max(quality, leastQuality), 1)
			}
		}
	}
	t.Links = pair(heard)
	return t
}

func describe(n *client.TopologyNode, value func(key string) json.RawMessage) {
	n.Backbone, n.Version = orZero[bool](value("backbone")), orZero[string](value("version"))
	n.UptimeS, n.TimeBoundUS = orZero[*int64](value("uptime")), orZero[*int64](value("time_bound_us"))
	if percent := orZero[*float64](value("battery")); percent != nil && *percent >= 0 && *percent <= 100 {
		n.Battery = &client.Battery{Percent: *percent, Mains: orZero[bool](value("mains"))}
	}
	p := orZero[struct{ Lat, Lon *float64 }](value("position"))
	if p.Lat != nil && p.Lon != nil && (device.Point{Lat: *p.Lat, Lon: *p.Lon}).Check() == nil {
		n.Position = &client.Position{Lat: *p.Lat, Lon: *p.Lon}
	}
}

func orZero[T any](text json.RawMessage) T {
	var value T
	if json.Unmarshal(text, &value) != nil {
		return *new(T)
	}
	return value
}

// pair makes one link of each two directions.
func pair(heard map[[2]string]float64) []client.TopologyLink {
	byEnds := map[[2]string]client.TopologyLink{}
	for ends := range heard {
		a, b := min(ends[0], ends[1]), max(ends[0], ends[1])
		forward, reverse := heard[[2]string{a, b}], heard[[2]string{b, a}]
		byEnds[[2]string{a, b}] = client.TopologyLink{Source: a, Target: b, Forward: cmp.Or(forward, reverse), Reverse: cmp.Or(reverse, forward)}
	}
	links := slices.AppendSeq([]client.TopologyLink{}, maps.Values(byEnds))
	slices.SortFunc(links, func(a, b client.TopologyLink) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target))
	})
	return links
}

package topology_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/device"
	"manetd/internal/node"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/topology"
)

func gather(t *testing.T, net *simtest.Net, from string) (found client.Topology) {
	t.Helper()
	net.Do(from, func(n *node.Node) {
		_, err := topology.Gather(n, func(got client.Topology, err error) {
			if found = got; err != nil {
				t.Error(err)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
	net.Within(10*time.Second, "the mesh answers", func() bool { return found.Self == from })
	return found
}

func ends(t client.Topology) (links []string) {
	for _, l := range t.Links {
		links = append(links, l.Source+"-"+l.Target)
	}
	return links
}

func TestGraphIsTheMeshsOwn(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d b-d a>d", simtest.Voters("b"))
	net.Settle()
	net.Do("c", func(n *node.Node) {
		n.Device.Battery.Set(device.API, device.Battery{Percent: 40}, 0)
		n.Device.Position.Set(device.API, device.Point{Lat: 47, Lon: 8}, 0)
	})
	net.Within(time.Minute, "clocks agree", func() bool {
		return net.All(func(n *node.Node) bool { return n.Clock.Read(n.Env.Now()).Synchronized })
	})
	found := gather(t, net, "a")
	if got := fmt.Sprint(ends(found)); got != "[a-b b-c b-d c-d]" {
		t.Errorf("links: %s", got)
	}
	a, b, c := found.Nodes[0], found.Nodes[1], found.Nodes[2]
	if a.Voter || !b.Voter || !b.Backbone || a.Battery != nil || a.Position != nil || c.Battery.Percent != 40 || c.Position.Lat != 47 || c.TimeBoundUS == nil {
		t.Errorf("nodes: %+v", found.Nodes)
	}

	net.Crash("d")
	if found = gather(t, net, "a"); found.Nodes[3].Answered || !found.Nodes[2].Answered {
		t.Errorf("just after d crashed: %+v", found.Nodes)
	}
}

func TestValuesThatHideBuiltInOnesAreLeftOut(t *testing.T) {
	net := simtest.New(t, "a-b b-c")
	net.Settle()
	for name, values := range map[string]map[string]string{
		"a": {"neighbors": `"many"`, "position": `{"room":"kitchen"}`, "battery": `"full"`, "backbone": `3`},
		"c": {"neighbors": `{"b":-4,"c":1,"<nobody>":1}`, "position": `{"lat":900,"lon":0}`, "battery": `1e9`},
	} {
		for key, value := range values {
			net.Do(name, func(n *node.Node) {
				if _, err := n.Query.Set(key, json.RawMessage(value), 0); err != nil {
					t.Error(err)
				}
			})
		}
	}
	found := gather(t, net, "b")
	if fmt.Sprint(ends(found)) != "[a-b b-c]" || found.Links[0].Forward != found.Links[0].Reverse || found.Links[1].Forward != 0.01 {
		t.Errorf("links: %+v", found.Links)
	}
	if len(found.Nodes) != 3 || slices.ContainsFunc(found.Nodes, func(n client.TopologyNode) bool { return n.Position != nil || n.Battery != nil }) {
		t.Errorf("nodes: %+v", found.Nodes)
	}
}

func TestExportsReadBack(t *testing.T) {
	nodes := []client.TopologyNode{{Name: "10.0.0.1", Voter: true}, {Name: "drone-2:a", Backbone: true}, {Name: "node"}}
	for _, links := range [][]client.TopologyLink{nil, {{Source: "10.0.0.1", Target: "drone-2:a", Forward: 0.5, Reverse: 0.8}}} {
		for _, write := range []func(io.Writer, client.Topology) error{topology.WriteNetJSON, topology.WriteDOT} {
			var file bytes.Buffer
			if err := write(&file, client.Topology{Nodes: nodes, Links: links}); err != nil {
				t.Fatal(err)
			}
			plan, err := mobility.Parse("mesh", file.Bytes())
			if err != nil {
				t.Fatalf("%v in\n%s", err, &file)
			}
			edges := slices.Repeat([]mobility.Edge{{From: 0, To: 1, ETX: 2.5}}, len(links))
			if fmt.Sprint(plan.Names) != "[10.0.0.1 drone-2:a node]" || !slices.Equal(plan.Edges, edges) || len(plan.Notes) > 0 {
				t.Errorf("got %+v from\n%s", plan, &file)
			}
		}
	}
}

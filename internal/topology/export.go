package topology

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"

	"manetd/client"
	"manetd/internal/build"
)

// networkGraph is NetJSON's NetworkGraph.
type networkGraph struct {
	Type     string      `json:"type"`
	Protocol string      `json:"protocol"`
	Version  string      `json:"version"`
	Metric   string      `json:"metric"`
	RouterID string      `json:"router_id"`
	Nodes    []graphNode `json:"nodes"`
	Links    []graphLink `json:"links"`
}

type graphNode struct {
	ID         string              `json:"id"`
	Properties client.TopologyNode `json:"properties"`
}

type graphLink struct {
	Source     string             `json:"source"`
	Target     string             `json:"target"`
	Cost       float64            `json:"cost"`
	Properties map[string]float64 `json:"properties"`
}

func cost(l client.TopologyLink) float64 { return math.Round(l.ETX()*1000) / 1000 }

// WriteNetJSON writes a NetworkGraph whose costs are ETX.
func WriteNetJSON(w io.Writer, t client.Topology) error {
	g := networkGraph{Type: "NetworkGraph", Protocol: "manetd", Version: build.Version(), Metric: "ETX", RouterID: t.Self, Links: []graphLink{}}
	for _, n := range t.Nodes {
		g.Nodes = append(g.Nodes, graphNode{n.Name, n})
	}
	for _, l := range t.Links {
		g.Links = append(g.Links, graphLink{l.Source, l.Target, cost(l), map[string]float64{"forward": l.Forward, "reverse": l.Reverse}})
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(g)
}

// WriteDOT writes a graph for Graphviz. Voters are boxes, the backbone is filled,
// and a node that did not answer is dashed.
func WriteDOT(w io.Writer, t client.Topology) error {
	var text strings.Builder
	text.WriteString("graph mesh {\n  layout=neato; overlap=false;\n")
	for _, n := range t.Nodes {
		shape, style := "ellipse", "solid"
		if n.Voter {
			shape = "box"
		}
		if n.Backbone {
			style = "filled"
		} else if !n.Answered {
			style = "dashed"
		}
		fmt.Fprintf(&text, "  %q [shape=%s, style=%s];\n", n.Name, shape, style)
	}
	for _, l := range t.Links {
		fmt.Fprintf(&text, "  %q -- %q [etx=%v, label=\"%.0f%%\"];\n", l.Source, l.Target, cost(l), 100*min(l.Forward, l.Reverse))
	}
	text.WriteString("}\n")
	_, err := io.WriteString(w, text.String())
	return err
}

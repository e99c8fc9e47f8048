package client

import "context"

// Topology is the mesh as its nodes in reach describe it.
type Topology struct {
	Self  string         `json:"self"`           // the node that asked
	Nodes []TopologyNode `json:"nodes"`          // by name
	Links []TopologyLink `json:"links"`          // those that work both ways, by source and then target
	Gone  []string       `json:"gone,omitempty"` // nodes that are known, and out of reach
}

// TopologyNode is one node. What it does not know, or did not say, is left out.
type TopologyNode struct {
	Name     string    `json:"name"`
	Answered bool      `json:"answered"` // else its links are those that its neighbours told of
	Voter    bool      `json:"voter"`
	Backbone bool      `json:"backbone"`
	Version  string    `json:"version,omitempty"`
	UptimeS  *int64    `json:"uptime_s,omitempty"`
	Position *Position `json:"position,omitempty"`
	Battery  *Battery  `json:"battery,omitempty"`
	// TimeBoundUS is the error bound of its mesh time, or nil while it is not synchronized.
	TimeBoundUS *int64 `json:"time_bound_us,omitempty"`
}

// TopologyLink joins two nodes, of which Source has the lesser name. A quality is
// the share of hellos that arrive. If one end gave none, the other's stands for both.
type TopologyLink struct {
	Source  string  `json:"source"`
	Target  string  `json:"target"`
	Forward float64 `json:"forward"` // the quality from Source to Target
	Reverse float64 `json:"reverse"`
}

// ETX returns how often a frame must be sent, on average, until it is acknowledged.
func (l TopologyLink) ETX() float64 { return 1 / (l.Forward * l.Reverse) }

// Topology asks every node in reach about itself and its links. It costs the air one query.
func (c *Client) Topology(ctx context.Context) (Topology, error) {
	return get[Topology](ctx, c, "/v1/topology")
}

package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Status is what a node sees of itself and its mesh.
type Status struct {
	Name       string      `json:"name"`
	Version    string      `json:"version"`
	UptimeMS   int64       `json:"uptime_ms"`
	Interfaces []Interface `json:"interfaces"`
	Neighbors  []Neighbor  `json:"neighbors"` // those whose link works both ways
	Members    []Member    `json:"members"`   // in reach now, this node included
	Root       string      `json:"root"`
	Backbone   bool        `json:"backbone"` // this node relays
	LocksReady bool        `json:"locks_ready"`
	Tokens     []string    `json:"tokens,omitempty"` // a lock's name for each of its tokens that is here
	Problems   []Problem   `json:"problems"`

	// Stations are those alive on this node's wired network, if it is one.
	Stations []string `json:"stations,omitempty"`

	Position *PositionReading `json:"position,omitempty"` // nil while unknown
	Battery  *BatteryReading  `json:"battery,omitempty"`  // likewise
}

// Interface is a network interface that the daemon was told to use.
type Interface struct {
	Name    string `json:"name"`
	Wired   bool   `json:"wired"`
	Address string `json:"address,omitempty"`
	Fault   string `json:"fault,omitempty"` // why it is not in use
}

// Neighbor is a node in range.
type Neighbor struct {
	Name        string  `json:"name"`
	TwoWay      bool    `json:"two_way"` // else it is heard but does not hear
	Quality     float64 `json:"quality"` // the share of its latest hellos that arrived
	Backbone    bool    `json:"backbone"`
	Interface   string  `json:"interface"`
	Address     string  `json:"address"`
	RoundTripMS float64 `json:"round_trip_ms,omitempty"`
	HeardMS     int64   `json:"heard_ms"` // ago
}

// Member is a node in reach.
type Member struct {
	Name string `json:"name"`
	ID   string `json:"id"`             // new at each start
	Hops int    `json:"hops,omitempty"` // zero for this node, and where no route is known
	Via  string `json:"via,omitempty"`
	Self bool   `json:"self,omitempty"`
}

// GoneMember is a node that was a member, and has not been forgotten.
type GoneMember struct {
	Name   string `json:"name"`
	SeenMS int64  `json:"seen_ms,omitempty"` // ago; zero if before this daemon started
}

// Members is every node that this one knows of.
type Members struct {
	Members []Member     `json:"members"`
	Gone    []GoneMember `json:"gone"`
}

// Backbone is a node's place among those that relay.
type Backbone struct {
	Algorithm string   `json:"algorithm"`
	Role      string   `json:"role"`
	Relays    bool     `json:"relays"`
	Root      string   `json:"root"`
	Layer     int      `json:"layer"`
	Parent    string   `json:"parent,omitempty"`
	Neighbors []string `json:"neighbors"` // those that relay
}

// Pong is the answer to a ping.
type Pong struct {
	Node        string  `json:"node"`
	Hops        int     `json:"hops"`
	RoundTripMS float64 `json:"round_trip_ms"`
}

// Problem is something wrong that a person can mend.
type Problem struct {
	Code   string `json:"code"` // stable across releases
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

// Diagnosis is all that a node finds wrong.
type Diagnosis struct {
	Name     string    `json:"name"`
	Problems []Problem `json:"problems"`
}

// Status returns a summary of the node.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "/v1/status")
}

// Neighbors returns the nodes in range by name, those with one-way links included.
func (c *Client) Neighbors(ctx context.Context) ([]Neighbor, error) {
	return get[[]Neighbor](ctx, c, "/v1/neighbors")
}

// Members returns the nodes in reach, and those that have gone.
func (c *Client) Members(ctx context.Context) (Members, error) {
	return get[Members](ctx, c, "/v1/members")
}

// Forget takes a node that has gone off this node's list.
func (c *Client) Forget(ctx context.Context, node string) error {
	if err := checkPathName("node", node); err != nil {
		return err
	}
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/members/" + node})
}

// Backbone returns the node's place in the backbone.
func (c *Client) Backbone(ctx context.Context) (Backbone, error) {
	return get[Backbone](ctx, c, "/v1/backbone")
}

// Ping measures the way to a node. A zero timeout means the daemon's default.
func (c *Client) Ping(ctx context.Context, node string, timeout time.Duration) (Pong, error) {
	if err := checkPathName("node", node); err != nil {
		return Pong{}, err
	}
	query := url.Values{}
	if timeout != 0 {
		query.Set("timeout", timeout.String())
	}
	return call[Pong](ctx, c, request{method: http.MethodPost, path: "/v1/members/" + node + "/ping", query: query})
}

// Doctor returns what is wrong with the node and its mesh.
func (c *Client) Doctor(ctx context.Context) (Diagnosis, error) {
	return get[Diagnosis](ctx, c, "/v1/doctor")
}

package client

import (
	"context"
	"net/http"
)

// Voters is the cluster as one node sees it.
type Voters struct {
	Cluster  string  `json:"cluster,omitempty"` // its id, once founded
	View     uint64  `json:"view"`
	Voters   []Voter `json:"voters"`
	NotReady string  `json:"not_ready,omitempty"` // why this node cannot take leased locks now
}

// Voter is one of the nodes that agree on leases.
type Voter struct {
	Name      string `json:"name"`
	Leader    bool   `json:"leader"`
	Reachable bool   `json:"reachable"`
}

// Voters returns the voters.
func (c *Client) Voters(ctx context.Context) (Voters, error) {
	return get[Voters](ctx, c, "/v1/voters")
}

// AddVoter makes a member a voter, in place of any dead voter of the same name.
func (c *Client) AddVoter(ctx context.Context, node string) error {
	return c.changeVoter(ctx, http.MethodPut, node)
}

// RemoveVoter makes a voter an ordinary node. It need not be in reach.
func (c *Client) RemoveVoter(ctx context.Context, node string) error {
	return c.changeVoter(ctx, http.MethodDelete, node)
}

func (c *Client) changeVoter(ctx context.Context, method, node string) error {
	if err := checkPathName("node", node); err != nil {
		return err
	}
	return c.send(ctx, request{method: method, path: "/v1/voters/" + node})
}

// RecoverVoters makes this node the only voter of a new cluster. If a majority
// of the old voters is in fact still at work, both clusters grant the same slots.
func (c *Client) RecoverVoters(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/v1/voters/recover", query: confirmed()})
}

// Leave prepares this node for a power-off. Its holders of leased slots are told
// to stop, and once they have, its tokens and roles are handed over.
func (c *Client) Leave(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/v1/leave"})
}

// CancelLeave lets a node that has left take locks again. It waits up to two
// seconds for the node's new lease.
func (c *Client) CancelLeave(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/leave"})
}

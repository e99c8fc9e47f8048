package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// Metrics returns a page in Prometheus's text format: this node's, or, fetched
// over the mesh, that of the node that is named.
func (c *Client) Metrics(ctx context.Context, node string) (string, error) {
	query := url.Values{}
	if node != "" {
		query.Set("node", node)
	}
	body, err := c.open(ctx, request{method: http.MethodGet, path: "/metrics", query: query})
	if err != nil {
		return "", err
	}
	defer body.Close()
	page, err := io.ReadAll(body)
	return string(page), err
}

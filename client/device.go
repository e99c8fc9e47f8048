package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Position is a place, in degrees north and east.
type Position struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// Battery is the state of a node's power.
type Battery struct {
	Percent float64 `json:"percent"`
	Mains   bool    `json:"mains"` // it is on outside power
}

// Provenance says how a node knows its position or battery.
type Provenance struct {
	Source string `json:"source"` // config, sysfs, gpsd or api
	AgeMS  int64  `json:"age_ms"`
}

// PositionReading is where a node believes it is.
type PositionReading struct {
	Position
	Provenance
}

// BatteryReading is what a node knows of its battery.
type BatteryReading struct {
	Battery
	Provenance
}

// SetPosition tells the node where it is, in place of gpsd and its configuration,
// until ttl has passed. Zero means the daemon's default of 30 s.
func (c *Client) SetPosition(ctx context.Context, p Position, ttl time.Duration) error {
	return putReading(ctx, c, "/v1/position", p, ttl)
}

// SetBattery tells the node its charge, in place of what the kernel says, until
// ttl has passed. Zero means the daemon's default of 5 minutes.
func (c *Client) SetBattery(ctx context.Context, b Battery, ttl time.Duration) error {
	return putReading(ctx, c, "/v1/battery", b, ttl)
}

// ClearPosition withdraws what SetPosition said.
func (c *Client) ClearPosition(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/position"})
}

// ClearBattery withdraws what SetBattery said.
func (c *Client) ClearBattery(ctx context.Context) error {
	return c.send(ctx, request{method: http.MethodDelete, path: "/v1/battery"})
}

func putReading[T Position | Battery](ctx context.Context, c *Client, path string, value T, ttl time.Duration) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	query := url.Values{}
	if ttl != 0 {
		query.Set("ttl", ttl.String())
	}
	return c.send(ctx, request{method: http.MethodPut, path: path, query: query, body: body})
}

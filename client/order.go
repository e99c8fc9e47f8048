package client

import (
	"context"
	"net/http"
	"time"
)

// EventEpoch marks a line of a subscription after which ordered messages are of
// a new epoch. Subscribers may differ in how much of the old one they saw.
const EventEpoch = "epoch"

// Place is where an ordered message stands. Every subscriber that gets a
// message gets it at the same place.
type Place struct {
	Epoch  uint64 `json:"epoch,omitempty"`
	Number uint64 `json:"number,omitempty"` // from 1 in each epoch of a topic
}

// PublishOrdered sends data to the subscribers of a topic, in the one order that
// they all see. The timeout is for getting a number; zero means the daemon's
// default. After an error with status 503 the message was not sent. After any
// other its place is unknown.
func (c *Client) PublishOrdered(ctx context.Context, topic string, data []byte, timeout time.Duration) (Place, error) {
	if err := checkPathName("topic", topic); err != nil {
		return Place{}, err
	}
	query := PublishOptions{Timeout: timeout}.query()
	query.Set("ordered", "true")
	return call[Place](ctx, c, request{method: http.MethodPost, path: "/v1/topics/" + topic, query: query, body: data})
}

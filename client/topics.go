package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// MaxPayload is the most data in one message.
const MaxPayload = 64 << 10

// EventGap marks a line of a subscription that stands for lost messages.
const EventGap = "gap"

// Why a subscription has a gap.
const (
	GapLost       = "lost"        // the mesh could not repair a loss from one sender
	GapSlowReader = "slow_reader" // this subscriber fell behind
)

// Message is a line of a subscription: a message, or else an Event with no Data.
type Message struct {
	From   string `json:"from,omitempty"`
	Data   []byte `json:"data,omitzero"`
	Direct bool   `json:"direct,omitempty"` // it was sent to this node alone
	Event  string `json:"event,omitempty"`
	Reason string `json:"reason,omitempty"`
	Place         // of an ordered message
	AreaDelivery
}

// PublishOptions narrows a broadcast. The zero value sends to every node.
type PublishOptions struct {
	To      string        // one node, whose receipt is awaited
	Timeout time.Duration // for that receipt; zero means the daemon's default
	Via     string        // ViaDFS or ViaSF, in place of the backbone
	Within  *Area         // only the nodes inside, and those without a position
	For     time.Duration // for which a message to an area also reaches newcomers
}

func (o PublishOptions) query() url.Values {
	query := url.Values{}
	if o.To != "" {
		query.Set("to", o.To)
	}
	if o.Timeout != 0 {
		query.Set("timeout", o.Timeout.String())
	}
	if o.Via != "" {
		query.Set("via", o.Via)
	}
	if o.Within != nil {
		query.Set("within", o.Within.String())
	}
	if o.For != 0 {
		query.Set("for", o.For.String())
	}
	return query
}

// Publish sends data to the subscribers of a topic. It returns once the message
// is on the air, which takes longer when senders outrun the radio, or, with To,
// once it has arrived.
func (c *Client) Publish(ctx context.Context, topic string, data []byte, o PublishOptions) error {
	if err := checkPathName("topic", topic); err != nil {
		return err
	}
	return c.send(ctx, request{method: http.MethodPost, path: "/v1/topics/" + topic, query: o.query(), body: data})
}

// Subscribe returns once the subscription is live. The stream has each message
// once and in its sender's order, this node's own included, or tells of the gap.
func (c *Client) Subscribe(ctx context.Context, topic string) (*Stream[Message], error) {
	if err := checkPathName("topic", topic); err != nil {
		return nil, err
	}
	return stream[Message](ctx, c, request{method: http.MethodGet, path: "/v1/topics/" + topic})
}

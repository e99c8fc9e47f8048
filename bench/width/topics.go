package width

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"manetd/client"
)

func topicFeatures() []feature {
	open := feature{name: "subscribe", call: func(ctx context.Context, m *mesh) error {
		stream, err := m.near.Client.Subscribe(ctx, "t")
		if err != nil {
			return err
		}
		return stream.Close()
	}}
	return slices.Concat([]feature{open}, publications("1 B", 1), publications("64 KiB", client.MaxPayload), locationFeatures())
}

func publications(size string, bytes int) []feature {
	data := make([]byte, bytes)
	rand.Read(data)
	toAll := func(ctx context.Context, m *mesh) error {
		return m.near.Client.Publish(ctx, "t", data, client.PublishOptions{})
	}
	toFar := func(ctx context.Context, m *mesh) error {
		return m.near.Client.Publish(ctx, "t", data, client.PublishOptions{To: m.far.Name})
	}
	ordered := func(ctx context.Context, m *mesh) error {
		return errorOf(m.near.Client.PublishOrdered(ctx, "t", data, 0))
	}
	publish := func(how, flag, query string, subscribers int, call job) feature {
		return feature{
			name: "publish " + size + how, cli: "publish t " + flag, http: "POST /v1/topics/t" + query, body: data,
			call: call, setUp: subscribe(subscribers, bytes), awaits: subscribers,
		}
	}
	return []feature{
		publish(", 1 subscriber", "", "", 1, toAll),
		publish(", 100 subscribers", "", "", 100, toAll),
		publish(" to far alone", "--to FAR", "?to=FAR", 1, toFar),
		publish(" in order", "--ordered", "?ordered=true", 1, ordered),
	}
}

// subscribe puts subscribers on the far node, which expect messages of a size.
func subscribe(subscribers, size int) job {
	return func(ctx context.Context, m *mesh) error {
		m.arrivals = make(chan error)
		for range subscribers {
			stream, err := m.far.Client.Subscribe(ctx, "t")
			if err != nil {
				return err
			}
			go listen(ctx, stream, size, m.arrivals)
		}
		return nil
	}
}

func listen(ctx context.Context, stream *client.Stream[client.Message], size int, arrivals chan<- error) {
	defer stream.Close()
	for ctx.Err() == nil {
		message, err := stream.Next()
		if message.Event == client.EventEpoch {
			continue
		}
		if err == nil && len(message.Data) != size {
			err = fmt.Errorf("a subscriber got %d of %d bytes, and the event %q", len(message.Data), size, message.Event)
		}
		select {
		case arrivals <- err:
		case <-ctx.Done():
		}
	}
}

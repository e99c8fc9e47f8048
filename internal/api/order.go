package api

import (
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/broadcast"
	"manetd/internal/node"
	"manetd/internal/token"
)

func (s *Server) publishOrdered(w http.ResponseWriter, r *http.Request, topic string, data []byte, timeout time.Duration) error {
	for key := range r.URL.Query() {
		if key != "ordered" && key != "timeout" {
			return refuse(http.StatusBadRequest, "an ordered message goes to every node by the backbone: leave out ordered, or the other options")
		}
	}
	place, err := await(r.Context(), s, func(n *node.Node, done func(token.Place, error)) { n.Order.Publish(topic, data, timeout, done) })
	switch {
	case errors.Is(err, token.ErrBusy) || errors.Is(err, broadcast.ErrBusy):
		return refuse(http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, token.ErrNotSent):
		return refuse(http.StatusServiceUnavailable, "%v", err)
	case err != nil:
		return refuse(http.StatusGatewayTimeout, "%v", err)
	}
	return reply(w, client.Place(place))
}

func subscribeOrdered(n *node.Node, topic string, push func(client.Message)) (cancel func()) {
	return n.Order.Subscribe(topic, func(e token.Event) {
		m := client.Message{From: e.From, Data: e.Data, Place: client.Place(e.Place)}
		switch {
		case e.Gap && e.From != "":
			return // the plain subscription tells of a sender's gap
		case e.Gap:
			m.Event, m.Reason = client.EventGap, client.GapLost
		case e.NewEpoch:
			m.Event = client.EventEpoch
		}
		push(m)
	})
}

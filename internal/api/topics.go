package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/broadcast"
	"manetd/internal/node"
	"manetd/internal/token"
)

const (
	// subscriberBuffer is how many bytes of messages wait for one reader.
	subscriberBuffer = 1 << 20
	// lineCost is what a waiting message costs besides its data.
	lineCost = 128
)

func (s *Server) topicRoutes() {
	s.handle("POST /v1/topics/{topic}", s.publish)
	s.handle("GET /v1/topics/{topic}", s.subscribe)
}

func (s *Server) publish(w http.ResponseWriter, r *http.Request) error {
	topic, err := pathName(r, "topic")
	p := readParams(r, "ordered", "to", "timeout", "via", "within", "for")
	to, timeout := p.name("to", "node"), p.duration("timeout", 5*time.Second, 10*time.Minute)
	ordered, where := p.flag("ordered"), readLocation(p)
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	data, err := readBody(w, r, broadcast.MaxPayload)
	if err != nil {
		return err
	}
	if ordered {
		return s.publishOrdered(w, r, topic, data, p.duration("timeout", token.DefaultTimeout, 10*time.Minute))
	}
	_, err = await(r.Context(), s, func(n *node.Node, done func(struct{}, error)) {
		sent := func(err error) { done(struct{}{}, err) }
		switch {
		case to != "":
			n.Broadcast.PublishTo(to, topic, data, timeout, sent)
		case where.via != nil:
			n.Geo.Publish(*where.via, topic, data, sent)
		case where.within != nil:
			sent(where.publishWithin(n, topic, data))
		default:
			n.Broadcast.Publish(topic, data, sent)
		}
	})
	switch {
	case errors.Is(err, broadcast.ErrBusy):
		return refuse(http.StatusTooManyRequests, "%v", err)
	case errors.Is(err, broadcast.ErrNoSuchNode):
		return notInReach(to)
	case err != nil:
		return callFailure(to, timeout, err)
	}
	return reply(w, struct{}{})
}

func (s *Server) subscribe(w http.ResponseWriter, r *http.Request) error {
	topic, err := pathName(r, "topic")
	p := readParams(r, "ordered")
	onlyOrdered := p.flag("ordered")
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	lines := newFeed(subscriberBuffer, share(client.Message{Event: client.EventGap, Reason: client.GapSlowReader}))
	lines.encode = func(line sharedLine) ([]byte, error) { return line() }
	push := func(m client.Message) {
		if onlyOrdered && m.Event == "" && m.Number == 0 {
			return
		}
		if m.Event == "" && m.Data == nil {
			m.Data = []byte{} // an empty message still has its data field
		}
		lines.push(s.latest.of(m), lineCost+len(m.Data))
	}
	var cancels []func()
	s.Do(func(n *node.Node) {
		cancels = append(cancels, n.Broadcast.Subscribe(topic, func(e broadcast.Event) { push(messageOf(e)) }))
		cancels = append(cancels, subscribeOrdered(n, topic, push), subscribeArea(n, topic, push))
	})
	defer s.Do(func(*node.Node) {
		for _, cancel := range cancels {
			cancel()
		}
	})
	lines.serve(r.Context(), w)
	return nil
}

func messageOf(e broadcast.Event) client.Message {
	if e.Gap {
		return client.Message{From: e.From, Event: client.EventGap, Reason: client.GapLost}
	}
	return client.Message{From: e.From, Data: e.Data, Direct: e.Direct}
}

package broadcast

import (
	"errors"
	"fmt"
	"time"

	"manetd/internal/proto"
)

// ErrNoSuchNode says that no member has the name that a message was meant for.
var ErrNoSuchNode = errors.New("not in reach: `manetd members` lists the nodes that are")

// Event is the next thing that a subscriber learns.
type Event struct {
	From   string
	Data   []byte // not to be changed
	Gap    bool   // no data: some of From's messages, perhaps on this topic, are lost
	Direct bool   // it was sent to this node alone
}

// Subscribe has receive called for each message on a topic from now on.
func (s *Service) Subscribe(topic string, receive func(Event)) (cancel func()) {
	return s.subscribers.Add(topic, receive)
}

func encodeTopic(topic string, data []byte) (w proto.Writer, err error) {
	if len(data) > MaxPayload {
		return nil, ErrTooLarge
	}
	w.Text(topic)
	w.Raw(data)
	return w, proto.CheckName("topic", topic)
}

// Publish sends data to every node's subscribers of a topic. It calls done as
// Send does.
func (s *Service) Publish(topic string, data []byte, done func(error)) {
	w, err := encodeTopic(topic, data)
	if err != nil {
		s.env.Finish(done, err)
		return
	}
	s.Send(kindTopic, w, done)
}

// PublishTo sends data to one node's subscribers of a topic, and calls done
// with nil once it has arrived there.
func (s *Service) PublishTo(node, topic string, data []byte, timeout time.Duration, done func(error)) {
	body, err := encodeTopic(topic, data)
	named := s.links.Wave.Named(node)
	if err == nil && len(named) == 0 {
		err = fmt.Errorf("node %q is %w", node, ErrNoSuchNode)
	}
	if err != nil {
		s.env.Finish(done, err)
		return
	}
	var w proto.Writer
	w.Text(s.env.Name)
	w.Raw(body)
	class := proto.Normal
	if len(w) > maxChunk {
		class = proto.Bulk
	}
	s.links.Route.Call(named[0].ID(), kindDirectTo, w, class, timeout, func(_ []byte, err error) {
		if err != nil {
			err = fmt.Errorf("the message may not have reached %s: %w", node, err)
		}
		done(err)
	})
}

func (s *Service) serveDirect(_ proto.NodeID, body []byte, reply func([]byte)) error {
	r := proto.NewReader(body)
	from, topic := r.Name(), r.Name()
	if r.Err() == nil {
		s.subscribers.Notify(topic, Event{From: from, Data: r.Rest(), Direct: true})
		reply(nil)
	}
	return r.Err()
}

func (s *Service) receiveTopic(m Message) {
	if m.Gap {
		for _, topic := range s.subscribers.Topics() {
			s.subscribers.Notify(topic, Event{From: m.From, Gap: true})
		}
		return
	}
	r := proto.NewReader(m.Body)
	s.subscribers.Notify(r.Text(), Event{From: m.From, Data: r.Rest()})
	s.links.Link.CountError(r.Err())
}

package route

import (
	"time"

	"manetd/internal/proto"
)

// Pong is the answer to a ping.
type Pong struct {
	Hops      int // that the ping took on its way out
	RoundTrip time.Duration
}

// Ping measures the way to a node.
func (s *Service) Ping(to proto.NodeID, timeout time.Duration, done func(Pong, error)) {
	began := s.env.Now()
	s.Call(to, kindPing, nil, proto.Normal, timeout, func(reply []byte, err error) {
		done(Pong{Hops: proto.NewReader(reply).Count(maxHops), RoundTrip: s.env.Since(began)}, err)
	})
}

func (s *Service) servePing(_ proto.NodeID, _ []byte, reply func([]byte)) error {
	var w proto.Writer
	w.Count(s.arrived)
	reply(w)
	return nil
}

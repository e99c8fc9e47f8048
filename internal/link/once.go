package link

import "manetd/internal/proto"

// SendOnce sends a message of one frame to a neighbour, and leaves retries to
// the radio. It saves the acknowledgement for a caller that mends losses itself.
// It sends nothing and returns false unless a unicast frame has come from that
// neighbour since our last retry, which shows that the kernel knows its address.
func (s *Service) SendOnce(to proto.NodeID, kind proto.Kind, body []byte) bool {
	p := s.peers.Get(to)
	if p == nil || !p.trusted || !p.direct || len(body) > MaxMessage-addressSize {
		return false
	}
	s.post(p, s.whole(kind, body), false)
	return true
}

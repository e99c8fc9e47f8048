package link

import "manetd/internal/proto"

// SendLightly sends a message of one frame to a neighbour, with no acknowledgement:
// as SendOnce does where it can, and otherwise by multicast, with no retry at all.
func (s *Service) SendLightly(to proto.NodeID, kind proto.Kind, body []byte) {
	if p := s.peers.Get(to); p != nil && p.trusted && len(body) <= MaxMessage-addressSize {
		s.post(p, s.whole(kind, body), !p.direct)
	}
}

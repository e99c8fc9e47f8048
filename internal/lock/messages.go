package lock

import "maps"

// MessageType is one of an algorithm's messages.
type MessageType struct{ Algorithm, Name string }

// Messages returns how many of each type this node has sent to others. One counts
// once, however many hops it takes or nodes it reaches. Hand-offs are in Stats.
func (s *Service) Messages() map[MessageType]uint64 { return maps.Clone(s.sent) }

func (s *Site) count(body []byte) {
	if len(body) > 0 && s.names[body[0]] != "" {
		s.desk.s.sent[MessageType{s.Def.Algorithm, s.names[body[0]]}]++
	}
}

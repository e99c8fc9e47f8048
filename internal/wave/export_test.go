package wave

import "manetd/internal/proto"

// Want acts as if a pulse from a neighbour had named a list of members.
func (s *Service) Want(hash uint64, via proto.NodeID) { s.catchUp(pulse{hash: hash}, via) }

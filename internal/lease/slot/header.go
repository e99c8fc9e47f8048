package slot

import (
	"manetd/internal/lease"
	"manetd/internal/proto"
)

// stamp starts a message with this node's cluster and its place in the log.
func (s *Service) stamp() proto.Writer {
	w := make(proto.Writer, 0, 48)
	w.Uint32(uint32(s.lease.Cluster()))
	w.Uint(s.lease.Index())
	return w
}

// stamped reads what stamp wrote, and reports whether the sender is of this cluster.
func (s *Service) stamped(from proto.NodeID, r *proto.Reader) bool {
	cluster, index := lease.ClusterID(r.Uint32()), r.Uint()
	ours := r.Err() == nil && cluster != 0 && s.lease.Saw(from, cluster, index)
	s.settle()
	return ours
}

// Header starts a message about this lock.
func (l *Lock) Header() proto.Writer {
	w := l.s.stamp()
	l.id.write(&w)
	return w
}

// ReadHeader returns the lock that a message is about, or nil if this node does
// not know it or the message is of another cluster.
func (s *Service) ReadHeader(from proto.NodeID, r *proto.Reader) *Lock {
	ours := s.stamped(from, r)
	// A roaming lock must work on nodes that have met no voter since they booted.
	// The random tag in its id keeps other clusters out.
	if l := s.byID[readID(r)]; l != nil && (ours || l.Mode == Roaming) {
		return l
	}
	return nil
}

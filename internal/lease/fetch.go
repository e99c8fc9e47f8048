package lease

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	maxAskers    = 32
	maxFetches   = 8 // in a row; the next sign of lagging starts again
	foreignRetry = 3 * time.Second
)

// asker is a node that wants what follows its index.
type asker struct {
	node    proto.NodeID
	cluster ClusterID
	index   uint64
	stray   bool // it would change to any cluster
	at      proto.Time
}

// Saw takes the cluster and index from another node's message, and reports
// whether the cluster is this node's. If the sender is ahead, the replica
// catches up, and Events.Advanced follows.
func (s *Service) Saw(from proto.NodeID, cluster ClusterID, index uint64) bool {
	l := &s.log
	switch {
	case cluster == 0:
		return false
	case s.table != nil && cluster != s.table.cluster:
		s.sawForeign(from, cluster)
		return false
	case index > s.Index() && s.halted == nil:
		l.target, l.source = max(l.target, index), from
		if l.timer.Due() == proto.Never {
			// The entries may just be on their way by a longer path.
			l.fetches = 0
			l.timer.After(s.env.Between(15*time.Millisecond, 50*time.Millisecond))
		}
	}
	return s.table != nil
}

// sawForeign asks whether another cluster is the successor of this one.
func (s *Service) sawForeign(from proto.NodeID, cluster ClusterID) {
	s.stats.Foreign++
	if slices.Contains(s.table.retired, cluster) {
		return
	}
	l := &s.log
	l.foreign, l.foreignAt = cluster, s.env.Now()
	if l.foreignAsked == 0 || s.env.Since(l.foreignAsked) >= foreignRetry {
		l.foreignAsked = s.env.Now()
		s.ask(s.towards(from), s.stray())
	}
}

func (s *Service) towards(node proto.NodeID) proto.NodeID {
	if hop, ok := s.links.Route.NextHop(node); ok {
		return hop
	}
	return node
}

// fetch asks for what is missing: mostly of a neighbour, so that a crowd of
// lagging nodes does not converge on the leader.
func (s *Service) fetch() {
	l := &s.log
	if s.Index() >= l.target || l.fetches >= maxFetches || s.halted != nil {
		l.target = 0
		return
	}
	l.fetches++
	switch {
	case l.fetches%3 != 0:
		s.ask(s.towards(l.source), false)
	case s.towards(l.source) == l.source && s.leader.node != 0 && !s.crowded():
		s.ask(s.leader.node, false) // that neighbour may have no replica to give
	default:
		s.ask(l.source, false)
	}
	l.timer.After(s.env.Between(100*time.Millisecond, 200*time.Millisecond)*time.Duration(1+l.fetches) + time.Duration(s.crowd())*time.Millisecond)
}

func (s *Service) ask(node proto.NodeID, stray bool) {
	w := s.header()
	w.Uint(s.Index())
	w.Bool(stray)
	s.stats.Fetches++
	s.send(node, kindFetch, w)
}

func (s *Service) onFetch(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	a := asker{node: from, cluster: ClusterID(r.Uint32()), index: r.Uint(), stray: r.Bool(), at: s.env.Now()}
	if r.Err() != nil || s.serve(a) {
		return r.Err()
	}
	// This node may be about to catch up itself.
	askers := slices.DeleteFunc(s.log.askers, func(old asker) bool { return old.node == from })
	s.log.askers = append(askers[max(len(askers)+1-maxAskers, 0):], a)
	return nil
}

// serve reports whether it had anything for the asker.
func (s *Service) serve(a asker) bool {
	if !s.working() {
		return false
	}
	t := s.table
	if a.cluster == t.cluster {
		if a.index >= t.index {
			return false
		}
		if entries, ok := s.log.after(a.index); ok {
			s.send(a.node, kindNews, s.encodeNews(nil, entries))
			return true
		}
	} else if a.cluster != 0 && !a.stray && !slices.Contains(t.retired, a.cluster) {
		return false
	}
	s.send(a.node, kindNews, s.encodeNews(s.snapshot(), nil))
	return true
}

package route

import (
	"time"

	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

const (
	maxPaths    = 8192
	movingLife  = 10 * time.Second // of a path, while our own links come and go
	stillLife   = 5 * time.Minute
	compareFor  = 100 * time.Millisecond // a longer path does not replace one this young
	pruneEvery  = time.Minute
	weakPenalty = 2 // hops that a poor link, or a step off the backbone, counts for
)

// path is the way that a node's messages last came.
type path struct {
	via        proto.NodeID
	hops       int16
	lastResort bool // via was off the backbone even then
	at         proto.Time
}

type table struct {
	paths proto.Table[path]
	prune *proto.Timer
}

// learn takes note of a way to a node. Later copies of a flood count only if
// they came by a shorter way.
func (s *Service) learn(dst, via proto.NodeID, hops int, first bool) {
	old, known := s.paths.Lookup(dst)
	if known && !first && int16(hops) >= old.hops && s.env.Since(old.at) < compareFor {
		return
	}
	n := s.links.Neighbors.Get(via)
	if n == nil || !n.TwoWay || !known && s.paths.Len() >= maxPaths {
		return
	}
	if !n.Good() || via != dst && !s.forwards(n) {
		hops += weakPenalty
	}
	if known && int16(hops) > old.hops && s.env.Since(old.at) < compareFor && s.links.Neighbors.Up(old.via) {
		return
	}
	s.paths.Set(dst, path{via: via, hops: int16(hops), lastResort: !s.forwards(n), at: s.env.Now()})
	s.prune.Within(pruneEvery)
	s.found(dst)
}

// way returns the next hop and the distance to a node, or zero. It never turns
// back to the neighbour that a message came from.
func (s *Service) way(dst, from proto.NodeID) (next proto.NodeID, hops int) {
	near := s.links.Neighbors
	direct := near.Get(dst)
	if direct != nil && direct.Good() {
		return dst, 1
	}
	p, known := s.paths.Lookup(dst)
	known = known && p.via != from && near.Up(p.via) && (p.lastResort || p.via == dst || s.forwards(near.Get(p.via))) && s.env.Since(p.at) < s.pathLife()
	if known && p.hops <= 2 && near.Get(p.via).Linked(dst) && s.forwards(near.Get(p.via)) {
		return p.via, 2
	}
	if n := near.Best(func(n *neighbors.Neighbor) bool { return n.ID != from && n.Good() && s.forwards(n) && n.Linked(dst) }); n != nil {
		return n.ID, 2
	}
	if direct != nil && direct.TwoWay {
		return dst, 1
	}
	if known {
		return p.via, int(p.hops)
	}
	return 0, 0
}

// lostHop returns the next hop of a path that is still young, if it is now two hops away.
func (s *Service) lostHop(dst proto.NodeID) proto.NodeID {
	p := s.paths.Get(dst)
	if _, hops := s.way(p.via, 0); hops != 2 || p.via == dst || s.env.Since(p.at) > s.pathLife() {
		return 0
	}
	return p.via
}

func (s *Service) forwards(n *neighbors.Neighbor) bool { return n.Relay || !s.links.OverBackbone }

func (s *Service) pathLife() time.Duration {
	if s.links.Neighbors.Changing() {
		return movingLife
	}
	return stillLife
}

// NextHop returns the neighbour through which a node is reached, if one is known.
func (s *Service) NextHop(to proto.NodeID) (proto.NodeID, bool) {
	next, _ := s.way(to, 0)
	return next, next != 0
}

// Hops returns the length of the way to a node, if one is known.
func (s *Service) Hops(to proto.NodeID) (int, bool) {
	if to == s.env.ID {
		return 0, true
	}
	next, hops := s.way(to, 0)
	return hops, next != 0
}

func (s *Service) forgetOld() {
	s.paths.DeleteFunc(func(p path) bool { return s.env.Since(p.at) > stillLife })
	s.forgetCallers()
	if s.paths.Len()+len(s.callers) > 0 {
		s.prune.After(pruneEvery)
	}
}

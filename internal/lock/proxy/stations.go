package proxy

import (
	"cmp"
	"maps"
	"slices"

	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

var kindBeacon = proto.NewKind(150, "station", "beacon")

// Stations is what a node knows of the fixed stations, for all its locks. A station
// marks its hellos, which is how a mobile learns whose cell it is in.
type Stations struct {
	env       *proto.Env
	link      *link.Service
	neighbors *neighbors.Service
	wave      *wave.Service

	alive []proto.NodeID        // on this node's wired network; empty on a mobile
	heard map[proto.NodeID]bool // the neighbours that are stations
}

// NewStations returns the service of a mobile. Set makes it a station's.
func NewStations(env *proto.Env, links *link.Service, near *neighbors.Service, members *wave.Service) *Stations {
	s := &Stations{env: env, link: links, neighbors: near, wave: members, heard: map[proto.NodeID]bool{}}
	near.Ride(func() {
		if len(s.alive) > 0 {
			links.Multicast(kindBeacon, nil)
		}
	})
	near.OnHello(func(n *neighbors.Neighbor) { delete(s.heard, n.ID) })
	links.Handle(kindBeacon, func(from proto.NodeID, _ []byte) error {
		maps.DeleteFunc(s.heard, func(id proto.NodeID, _ bool) bool { return near.Get(id) == nil })
		s.heard[from] = true
		return nil
	})
	return s
}

// Set takes the stations that the host finds alive on its wired network, this
// one included. With none, this node is a mobile.
func (s *Stations) Set(alive []proto.NodeID) {
	s.alive = slices.Compact(slices.Sorted(slices.Values(alive)))
}

// Count returns how many stations the host finds alive.
func (s *Stations) Count() int { return len(s.alive) }

// Members returns those of them that the mesh lists too, in order of name.
func (s *Stations) Members() []wave.Member {
	var members []wave.Member
	for _, id := range s.alive {
		if m, listed := s.wave.Member(id); listed {
			members = append(members, m)
		}
	}
	slices.SortStableFunc(members, func(a, b wave.Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// Names returns the names of Members.
func (s *Stations) Names() (names []string) {
	for _, m := range s.Members() {
		names = append(names, m.Name)
	}
	return names
}

// Strangers returns the stations that the mesh hears by wire and the host has not found.
func (s *Stations) Strangers() []link.Peer {
	var strangers []link.Peer
	for _, n := range s.neighbors.All() {
		peer, _ := s.link.Peer(n.ID)
		if s.heard[n.ID] && n.TwoWay && s.link.Wired(peer.Interface) && !slices.Contains(s.alive, n.ID) {
			strangers = append(strangers, peer)
		}
	}
	return strangers
}

// cell returns the station that serves this node, or 0. It keeps to the present
// one for as long as that link is good.
func (s *Stations) cell(present proto.NodeID) proto.NodeID {
	if len(s.alive) > 0 {
		return s.env.ID
	}
	serves := func(n *neighbors.Neighbor) bool { return n != nil && s.heard[n.ID] && n.Good() }
	if serves(s.neighbors.Get(present)) {
		return present
	}
	if n := s.neighbors.Best(serves); n != nil {
		return n.ID
	}
	return 0
}

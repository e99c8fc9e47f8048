package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"manetd/client"
	"manetd/internal/build"
	"manetd/internal/link"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/roster"
	"manetd/internal/route"
)

func (s *Server) meshRoutes() {
	s.handle("GET /v1/status", plain(s.status))
	s.handle("GET /v1/doctor", plain(s.doctor))
	s.handle("GET /v1/neighbors", view(s, neighborsOf))
	s.handle("GET /v1/members", view(s, s.members))
	s.handle("GET /v1/backbone", view(s, backboneOf))
	s.handle("DELETE /v1/members/{node}", plain(s.forget))
	s.handle("POST /v1/members/{node}/ping", s.ping)
}

// view answers with what a function makes of the node's state.
func view[T any](s *Server, f func(*node.Node) T) handler {
	return plain(func(w http.ResponseWriter, _ *http.Request) error { return reply(w, read(s, f)) })
}

func (s *Server) status(w http.ResponseWriter, _ *http.Request) error {
	status := read(s, func(n *node.Node) client.Status {
		return client.Status{
			Name:       n.Env.Name,
			UptimeMS:   n.Env.Since(n.Env.Started).Milliseconds(),
			Neighbors:  slices.DeleteFunc(neighborsOf(n), func(near client.Neighbor) bool { return !near.TwoWay }),
			Members:    membersOf(n),
			Root:       nameOf(n, n.Wave.Root()),
			Backbone:   n.Neighbors.Relaying(),
			Stations:   n.Stations.Names(),
			LocksReady: n.Locks.Ready(),
			Tokens:     n.Locks.Tokens(),
			Position:   positionOf(n),
			Battery:    batteryOf(n),
		}
	})
	status.Version, status.Interfaces, status.Problems = build.Version(), s.Host.Interfaces(), s.problems()
	return reply(w, status)
}

func (s *Server) doctor(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, client.Diagnosis{Name: s.Config.Name, Problems: s.problems()})
}

func (s *Server) problems() []client.Problem {
	problems := []client.Problem{}
	for _, p := range s.Host.Problems() {
		problems = append(problems, client.Problem(p))
	}
	return problems
}

// nameOf is empty for the zero ID.
func nameOf(n *node.Node, id proto.NodeID) string {
	if id == 0 {
		return ""
	}
	return n.Wave.NameOf(id)
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func neighborsOf(n *node.Node) []client.Neighbor {
	list := []client.Neighbor{}
	add := func(peer link.Peer) {
		entry := client.Neighbor{
			Name:        cmp.Or(peer.Name, nameOf(n, peer.ID)),
			Address:     peer.Addr.String(),
			RoundTripMS: milliseconds(peer.RoundTrip),
			HeardMS:     n.Env.Since(peer.Heard).Milliseconds(),
		}
		if near := n.Neighbors.Get(peer.ID); near != nil {
			entry.TwoWay, entry.Quality, entry.Backbone = near.TwoWay, near.Quality, near.Relay
		}
		for _, i := range n.Link.Interfaces() {
			if i.Index == peer.Interface {
				entry.Interface = i.Name
			}
		}
		list = append(list, entry)
	}
	for _, near := range n.Neighbors.All() {
		if peer, ok := n.Link.Peer(near.ID); ok && near.TwoWay {
			add(peer)
		}
	}
	for _, peer := range n.Neighbors.OneWay() {
		add(peer)
	}
	slices.SortStableFunc(list, func(a, b client.Neighbor) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func membersOf(n *node.Node) []client.Member {
	list := []client.Member{}
	for _, m := range n.Wave.Members() {
		entry := client.Member{Name: m.Name, ID: m.ID().String(), Self: m.Boot == n.Env.Boot}
		if via, ok := n.Route.NextHop(m.ID()); ok && !entry.Self {
			entry.Via = nameOf(n, via)
			entry.Hops, _ = n.Route.Hops(m.ID())
		}
		list = append(list, entry)
	}
	slices.SortStableFunc(list, func(a, b client.Member) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func (s *Server) members(n *node.Node) client.Members {
	all := client.Members{Members: membersOf(n), Gone: []client.GoneMember{}}
	for _, d := range s.Roster.Gone() {
		entry := client.GoneMember{Name: d.Name}
		if d.Seen != 0 {
			entry.SeenMS = max(n.Env.Since(d.Seen).Milliseconds(), 1)
		}
		all.Gone = append(all.Gone, entry)
	}
	return all
}

func backboneOf(n *node.Node) client.Backbone {
	b := client.Backbone{
		Algorithm: n.Backbone.Name(),
		Role:      n.Backbone.Role().String(),
		Relays:    n.Neighbors.Relaying(),
		Root:      nameOf(n, n.Wave.Root()),
		Layer:     n.Backbone.Layer(),
		Parent:    nameOf(n, n.Backbone.Parent()),
		Neighbors: []string{},
	}
	for _, near := range neighborsOf(n) {
		if near.TwoWay && near.Backbone {
			b.Neighbors = append(b.Neighbors, near.Name)
		}
	}
	return b
}

func (s *Server) forget(w http.ResponseWriter, r *http.Request) error {
	name, err := pathName(r, "node")
	if err != nil {
		return err
	}
	switch err := read(s, func(*node.Node) error { return s.Roster.Forget(name) }); {
	case errors.Is(err, roster.ErrPresent):
		return refuse(http.StatusConflict, "cannot forget %s: %v", name, err)
	case err != nil:
		return refuse(http.StatusNotFound, "cannot forget %s: %v", name, err)
	}
	return reply(w, client.GoneMember{Name: name})
}

// findMember returns the address of the latest member to join under a name.
func findMember(n *node.Node, name string) (proto.NodeID, error) {
	named := n.Wave.Named(name)
	if len(named) == 0 {
		return 0, notInReach(name)
	}
	return named[0].ID(), nil
}

func notInReach(name string) error {
	return refuse(http.StatusNotFound, "node %s is not in reach: 'manetd members' lists those that are", name)
}

// callFailure gives the failure of a call to a node its status. Any other error passes.
func callFailure(name string, timeout time.Duration, err error) error {
	switch {
	case errors.Is(err, route.ErrTimeout):
		return refuse(http.StatusGatewayTimeout, "node %s did not answer within %v: it may have just gone, or need a longer timeout", name, timeout)
	case errors.Is(err, route.ErrBusy):
		return refuse(http.StatusTooManyRequests, "%v: wait for some to end", err)
	case errors.Is(err, route.ErrUnsupported):
		return refuse(http.StatusBadGateway, "node %s: %v: upgrade it", name, err)
	}
	return err
}

func (s *Server) ping(w http.ResponseWriter, r *http.Request) error {
	name, err := pathName(r, "node")
	p := readParams(r, "timeout")
	timeout := p.duration("timeout", 2*time.Second, time.Minute)
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	pong, err := await(r.Context(), s, func(n *node.Node, done func(route.Pong, error)) {
		if to, err := findMember(n, name); err != nil {
			done(route.Pong{}, err)
		} else {
			n.Route.Ping(to, timeout, done)
		}
	})
	if err != nil {
		return callFailure(name, timeout, err)
	}
	return reply(w, client.Pong{Node: name, Hops: pong.Hops, RoundTripMS: milliseconds(pong.RoundTrip)})
}

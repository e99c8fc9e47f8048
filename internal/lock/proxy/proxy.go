// Package proxy is the lock of Patnaik, Ramakrishna and Muralidharan,
// "Distributed algorithms for mobile hosts".
//
// Fixed stations run Raymond's tree algorithm over their wired network, on behalf
// of the mobiles in their radio cells. Only the proxies at level d are in the tree,
// each for 2^(d-1) stations. A proxy queues its mobiles and lends them the token.
// A mobile that is in no cell uses the mesh's root as its proxy.
//
// Cost to a mobile: a request and the token's return, and one message for each
// change of cell and each five seconds while it waits.
package proxy

import (
	"fmt"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

// MaxLevel is the highest d.
const MaxLevel = 4

const (
	// A mobile heard of this lately is lent the token without a search.
	justHeard = 100 * time.Millisecond
	// searchLimit is how long a proxy waits for its stations' answers.
	searchLimit = 100 * time.Millisecond
)

// Name returns the algorithm's name at a level: proxy, proxy-2 and so on. The level
// is part of a lock's definition because all stations must agree on it.
func Name(level int) string {
	if level == 1 {
		return "proxy"
	}
	return fmt.Sprint("proxy-", level)
}

// Algorithms returns the proxy lock at each level, for the node that s belongs to.
func (s *Stations) Algorithms() (all []lock.Algorithm) {
	names := messageNames()
	for level := 1; level <= MaxLevel; level++ {
		all = append(all, lock.Algorithm{
			Name:     Name(level),
			Can:      lock.Abilities{Sticky: true},
			Messages: names,
			New: func(site *lock.Site) lock.Scheduler {
				return &scheduler{raymond: raymond{Site: site, timer: site.NewTimer(nil)}, stations: s, level: level}
			},
		})
	}
	return all
}

// scheduler plays mobile, station and proxy, as far as its node is each.
type scheduler struct {
	raymond
	stations *Stations
	level    int
	own      request
}

// placement is what a proxy knows of a mobile in its queue.
type placement struct {
	proxy     proto.NodeID // of the region that it is in now
	heard     proto.Time
	confirmed bool // it has been told that it is queued

	searched proto.Time     // when the search for it began, or 0
	awaited  []proto.NodeID // the stations yet to answer
	found    bool
}

// regions groups the stations under their proxies. Each level up joins two groups,
// and the first station of a group is its proxy.
func (s *scheduler) regions() [][]proto.NodeID {
	var ids []proto.NodeID
	for _, m := range s.stations.Members() {
		if s.Live(m.ID()) {
			ids = append(ids, m.ID())
		}
	}
	return slices.Collect(slices.Chunk(ids, 1<<(s.level-1)))
}

func (s *scheduler) tree() (proxies tree) {
	for _, region := range s.regions() {
		proxies = append(proxies, region[0])
	}
	return proxies
}

// region returns the stations that share a proxy with this one, the proxy first.
// A node that is no known station stands alone.
func (s *scheduler) region(station proto.NodeID) []proto.NodeID {
	for _, region := range s.regions() {
		if slices.Contains(region, station) {
			return region
		}
	}
	return []proto.NodeID{station}
}

func (s *scheduler) Step() {
	s.timer.Stop()
	s.stepMobile()
	proxies := s.tree()
	s.assignPrivilege(proxies, s.search)
	s.makeRequest(proxies)
	for _, w := range s.queue {
		if m := w.mobile; m != nil && !m.confirmed {
			m.confirmed = true
			s.Send(w.node, message(msgQueued))
		}
	}
}

// search finds out whether a mobile is still connected. Moves within a region are
// not reported, so all its stations are asked. If none hears the mobile, it may
// still be in reach over other mobiles.
func (s *scheduler) search(w waiter) slot.Answer {
	m := w.mobile
	if m.searched == 0 {
		if s.Env.Since(m.heard) < justHeard || s.hears(w.node) {
			return slot.Yes
		}
		m.searched = s.Env.Now()
		m.awaited = slices.DeleteFunc(s.region(m.proxy), func(id proto.NodeID) bool { return id == s.Env.ID })
		for _, station := range m.awaited {
			s.Send(station, message(msgSearch, w.node))
		}
	}
	if rest := searchLimit - s.Env.Since(m.searched); !m.found && len(m.awaited) > 0 && rest > 0 {
		s.timer.Within(rest)
		return slot.Asking
	}
	answer := s.Accepts(w.node, !m.found)
	if answer == slot.No {
		s.Send(w.node, message(msgSkipped))
	}
	return answer
}

// hears reports whether a mobile is in this node's cell, and has missed no hello.
func (s *scheduler) hears(mobile proto.NodeID) bool {
	n := s.Neighbor(mobile)
	return n != nil && s.Env.Now() <= n.Due()
}

// placementOf returns nil unless the node is queued here as a mobile.
func (s *scheduler) placementOf(node proto.NodeID) *placement {
	if i := s.place(node, true); i >= 0 {
		return s.queue[i].mobile
	}
	return nil
}

// onWant queues a mobile, or confirms the place that it has.
func (s *scheduler) onWant(mobile proto.NodeID) {
	if mobile == s.Env.ID {
		return
	}
	s.enqueue(waiter{node: mobile, mobile: &placement{proxy: s.Env.ID}})
	if m := s.placementOf(mobile); m != nil {
		m.heard, m.confirmed = s.Env.Now(), false
	}
}

func (s *scheduler) Receive(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	switch kind := r.Byte(); kind {
	case msgRequest, msgSeek, msgTrail:
		s.receive(s.tree(), from, kind, r)
	case msgQueued, msgSkipped, msgSetProxy:
		s.receiveAsMobile(from, kind, r)
	case msgWant, msgEntered, msgSearch:
		s.receiveAsStation(from, kind, r)
	case msgWantFor, msgMoved, msgFound:
		s.receiveAsProxy(from, kind, r)
	}
	return r.Err()
}

func (s *scheduler) receiveAsStation(from proto.NodeID, kind byte, r *proto.Reader) {
	proxy := s.region(s.Env.ID)[0]
	switch kind {
	case msgWant:
		if proxy == s.Env.ID || s.placementOf(from) != nil {
			s.onWant(from)
		} else {
			s.Send(proxy, message(msgWantFor, from))
		}
	case msgEntered:
		if keeper, theirs := r.Node(), r.Node(); r.Err() == nil && theirs != proxy {
			s.Send(from, message(msgSetProxy, proxy))
			s.Send(keeper, message(msgMoved, from, proxy))
		}
	case msgSearch:
		if mobile := r.Node(); r.Err() == nil {
			w := message(msgFound, mobile)
			w.Bool(mobile == s.Env.ID || s.hears(mobile))
			s.Send(from, w)
		}
	}
}

func (s *scheduler) receiveAsProxy(from proto.NodeID, kind byte, r *proto.Reader) {
	mobile := r.Node()
	switch m := s.placementOf(mobile); {
	case r.Err() != nil:
	case kind == msgWantFor:
		s.onWant(mobile)
	case m == nil:
	case kind == msgMoved:
		if proxy := r.Node(); r.Err() == nil {
			m.proxy = proxy
		}
	default:
		m.found = r.Bool() || m.found
		m.awaited = slices.DeleteFunc(m.awaited, func(id proto.NodeID) bool { return id == from })
	}
}

func message(kind byte, nodes ...proto.NodeID) proto.Writer {
	w := proto.Writer{kind}
	for _, node := range nodes {
		w.Node(node)
	}
	return w
}

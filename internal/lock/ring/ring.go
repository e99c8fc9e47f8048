// Package ring is the self-stabilizing lock of Chen, "Design and Analysis of
// Distributed Primitives for Mobile Ad Hoc Networks", chapter V.
//
// In each phase a token walks the mesh by the LR rule, and gives every member one
// turn, in the order in which the last phase's token met them. Nodes join when a
// client waits, and leave when a turn finds none. From any state the ring comes
// back to one turn at a time. Grants never rest on that: they need the slot's token.
//
// Cost: a walk of the mesh for each phase, and nothing when the ring is empty.
package ring

import (
	"slices"
	"time"

	"manetd/internal/lock"
	"manetd/internal/proto"
)

const (
	// hopsPerNode makes the paper's L. A token that has taken that many hops for each
	// node of the mesh is routed to the members that it has yet to reach.
	hopsPerNode = 3
	// reportEvery is well below regenerateAfter, so that a long hold costs no token.
	reportEvery = 400 * time.Millisecond
	// A waiter that no token has visited joins again, after a time that doubles between these.
	firstRejoin = time.Second
	lastRejoin  = 4 * time.Second
)

// Algorithm returns the ring lock.
func Algorithm() lock.Algorithm {
	return lock.Algorithm{
		Name:     "ring",
		Can:      lock.Abilities{Sticky: true},
		Messages: map[byte]string{msgToken: "token", msgJoin: "join", msgProgress: "progress", msgDone: "done"},
		New: func(site *lock.Site) lock.Scheduler {
			return &scheduler{Site: site, timer: site.NewTimer(nil)}
		},
	}
}

type scheduler struct {
	*lock.Site
	root   proto.NodeID
	origin origin
	timer  *proto.Timer

	phase  phase      // the last in which this node joined or had its turn
	joined bool       // a token has visited it since it last asked to join
	joinAt proto.Time // when it next asks, if a client waits
	rejoin time.Duration

	kept    *token // during this node's turn
	turn    lock.Turn
	counted proto.Time // up to when the turn is in kept.quiet
}

func (s *scheduler) Step() {
	s.timer.Stop()
	if root := s.Links.Wave.Root(); root != s.root {
		s.root = root
		s.leave()
	}
	s.stepOrigin()
	if s.kept != nil {
		s.stepTurn()
	}
	if s.kept != nil || s.Waiting() == 0 || s.root == 0 {
		return
	}
	if s.Env.Now() >= s.joinAt {
		s.joined, s.rejoin = false, min(max(2*s.rejoin, firstRejoin), lastRejoin)
		s.joinAt = s.Env.Now().Add(s.rejoin + s.Patience())
		s.Send(s.root, []byte{msgJoin})
	}
	s.timer.Within(s.joinAt.Sub(s.Env.Now()))
}

func (s *scheduler) stay(p phase) {
	s.phase, s.joined, s.rejoin, s.joinAt = p, true, firstRejoin, s.Env.Now().Add(firstRejoin)
}

func (s *scheduler) leave() { s.joined, s.rejoin, s.joinAt = false, 0, 0 }

func (s *scheduler) stepTurn() {
	t := s.kept
	t.quiet, s.counted = t.quiet+s.Env.Since(s.counted), s.Env.Now()
	if t.quiet >= reportEvery {
		t.quiet = 0
		w := proto.Writer{msgProgress}
		w.Count(int(t.phase))
		s.Send(t.origin, w)
	}
	if !s.turn.Over(s.Site) {
		s.timer.Within(reportEvery - t.quiet)
		return
	}
	// It stays for one more phase, since a busy client asks again in a moment.
	if s.kept = nil; t.origin == s.root {
		s.stay(s.phase)
	}
	t.ring = without(t.ring, s.Env.ID)
	s.forward(t)
}

func (s *scheduler) onToken(t *token) {
	self := s.Env.ID
	s.Learn(0, t.slot)
	newcomer := slices.Contains(t.newcomers, self)
	if (newcomer || slices.Contains(t.ring, self)) && !slices.Contains(t.route, self) {
		t.route = append(t.route, self)
	}
	if newcomer {
		// A member takes no phase from a token, which may be a late copy of an old one.
		if t.newcomers = without(t.newcomers, self); !s.joined {
			s.stay(t.phase)
		} else if s.phase != t.phase {
			t.drop(self)
		}
	}
	s.skipTheGone(t)
	if t.awaited() == self {
		s.visit(t)
	} else {
		s.forward(t)
	}
}

// visit deals with a token whose ring has this node first.
func (s *scheduler) visit(t *token) {
	switch {
	case s.kept != nil:
		return // a copy must not pass the turn under way
	case t.phase == s.phase && s.joined:
		t.ring = without(t.ring, s.Env.ID)
	case t.phase != s.phase+1:
		// One of the two is out of step. If it is the token, its origin ignores it.
		// If it is this node, it joins anew.
		t.drop(s.Env.ID)
	case s.Waiting() == 0:
		s.phase = t.phase
		s.leave()
		t.drop(s.Env.ID)
	default:
		s.stay(t.phase)
		s.kept, s.counted = t, s.Env.Now()
		return
	}
	s.forward(t)
}

func (s *scheduler) skipTheGone(t *token) {
	for node := t.awaited(); node != 0 && node != s.Env.ID && !s.InReach(node); node = t.awaited() {
		t.drop(node)
	}
}

// forward is the paper's LR_L. Every token ends: each hop either counts towards L,
// or goes to a node that takes itself off the token's lists.
func (s *scheduler) forward(t *token) {
	s.skipTheGone(t)
	t.slot = s.Where(0)
	next := t.awaited()
	if next == 0 {
		t.visits = nil
		s.Send(t.origin, t.encode(msgDone))
		return
	}
	near := slices.DeleteFunc(s.Neighbors(), func(id proto.NodeID) bool { return !s.Neighbor(id).Good() })
	if len(near) > 0 && t.hops < hopsPerNode*len(s.Links.Wave.Members()) {
		t.hops++
		t.visits.Visit(s.Env.ID)
		next = t.visits.Next(near)
	}
	s.Send(next, t.encode(msgToken)) // routed, so that it outlives a link that has just failed
}

func (s *scheduler) Receive(from proto.NodeID, body []byte) error {
	r, o := proto.NewReader(body), &s.origin
	switch r.Byte() {
	case msgToken:
		if t := readToken(r); r.Err() == nil && t.origin == s.Links.Wave.Root() {
			s.onToken(t)
		}
	case msgDone:
		if t := readToken(r); r.Err() == nil && t.phase == o.phase && o.running() {
			s.Learn(0, t.slot)
			o.startPhase(t.route)
		}
	case msgJoin:
		o.join(from)
	case msgProgress:
		if p := readPhase(r); r.Err() == nil && p == o.phase && o.running() {
			o.silent, o.heard = 0, s.Env.Now()
		}
	}
	return r.Err()
}

func (*scheduler) Arrived(int, proto.NodeID, []byte) {}

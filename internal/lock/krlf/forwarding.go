// Package krlf has the k-token algorithms after Cao, "Distributed Services for
// Mobile Ad Hoc Networks": KRL, which finds tokens by link reversal, and a form
// of KRLF in which an idle token moves only to a node that is known to wait.
//
// Both only choose who goes next. They assume nothing of the network: a waiter
// repeats its request until it is served. Cost: nothing while nobody waits.
package krlf

import (
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

const (
	// A client that asks again this soon after letting go is eager. Its node keeps a
	// place in each token's queue without being asked, which saves the request.
	eagerWithin = 50 * time.Millisecond
	// A token serves an eager node again and again for one quantum, since a hand-off
	// takes longer than a short hold. Between two holds it lingers for a quick client.
	quantum = 8 * time.Millisecond
	linger  = 2 * time.Millisecond
	// After a visit shorter than brisk, the way matters more than the order.
	brisk = 20 * time.Millisecond
	// A waiter not heard of for this long is asked before a token is sent after it.
	stale = 600 * time.Millisecond
)

// Forwarding returns the default algorithm, for one node. A request goes straight
// to where a token was last seen and follows its hand-offs from there. Each token
// carries its queue, and says where it is when it comes to rest.
func Forwarding() lock.Algorithm {
	budget := &budget{}
	return lock.Algorithm{
		Name:     lock.DefaultAlgorithm,
		Can:      lock.Abilities{Slots: true, Sticky: true, Roaming: true, Priority: true, GivenSlot: true, Concurrent: true},
		Messages: map[byte]string{msgRequest: "request", msgQueued: "queued", msgPosition: "position"},
		New: func(site *lock.Site) lock.Scheduler {
			return &forwarding{Site: site, budget: budget, tracks: make([]track, site.Def.Slots), timer: site.NewTimer(nil)}
		},
	}
}

type forwarding struct {
	*lock.Site
	budget *budget
	tracks []track
	timer  *proto.Timer

	released proto.Time // when a client here last let go
	waiting  int        // clients, at the last step
	eager    bool
	pause    time.Duration // between a release and the next request, lately
	members  int
}

// track is what one node knows of one token.
type track struct {
	queue queue // while the token is elsewhere: the requests that came ahead of it
	ask   ask

	here, holding           bool // at the last step
	arrived, released, left proto.Time
	turn                    bool // it came for this node, which has not used it yet

	untold    bool // it has come here since its position was last announced
	announced proto.Time
	sought    bool // others were waiting for it then
}

func (f *forwarding) Step() {
	f.timer.Stop()
	f.observe()
	for n := range f.tracks {
		if t := &f.tracks[n]; t.turn || !t.queue.hasOthers(f.Env.ID) {
			// A sticky token may come a moment before the news that its slot is free.
			t.turn = !f.admit(n) && t.turn && f.Has(n) && !f.Open(n) && f.Waiting() > 0
		}
	}
	for n := range f.tracks {
		f.serve(n)
	}
	for n := range f.tracks {
		if f.Free(n) && len(f.tracks[n].queue.waiters) == 0 && f.borrow(n) {
			f.serve(n)
		}
		f.announce(n)
	}
	f.askForTokens()
	f.waiting = f.Waiting()
}

// observe notes what has changed since the last step.
func (f *forwarding) observe() {
	for n := range f.tracks {
		t := &f.tracks[n]
		if t.holding && !f.Holding(n) {
			f.released, t.released = f.Env.Now(), f.Env.Now()
		}
		if t.here && !f.Has(n) || !f.Has(n) && t.queue.olderThan(f.Env.Now().Add(-time.Second)) {
			t.queue = queue{} // its waiters ask again
		}
		t.here, t.holding = f.Has(n), f.Holding(n)
	}
	if f.Waiting() > f.waiting {
		pause := f.idleFor()
		if f.eager = pause < eagerWithin; f.eager {
			f.pause += (min(pause, 2*linger) - f.pause) / 8
		}
	}
}

// idleFor returns how long no client here has held a slot. A client's next
// request can overtake its release, so one that finds a holder counts as prompt.
func (f *forwarding) idleFor() time.Duration {
	if slices.ContainsFunc(f.tracks, func(t track) bool { return t.holding }) {
		return 0
	}
	if f.released == 0 {
		return eagerWithin
	}
	return f.Env.Since(f.released)
}

func (f *forwarding) admit(n int) bool {
	if !f.Admit(n) {
		return false
	}
	f.tracks[n].holding = true
	f.tracks[n].queue.remove(f.Env.ID)
	return true
}

// expected reports whether an eager client is about to ask again.
func (f *forwarding) expected() bool { return f.eager && f.Able() && f.idleFor() < eagerWithin }

// serve gives a token that is free to the next in its queue.
func (f *forwarding) serve(n int) {
	t := &f.tracks[n]
	if !f.Has(n) {
		return
	}
	want, wanted := f.Demand(n)
	if wanted {
		t.queue.add(f.self(want))
	} else {
		t.queue.remove(f.Env.ID)
	}
	if !f.Free(n) || len(t.queue.waiters) == 0 {
		return
	}
	visit := f.Env.Since(t.arrived)
	if visit < quantum && f.expected() && t.released >= t.arrived && want.Priority >= t.queue.highest() {
		if rest := linger - f.Env.Since(t.released); !f.admit(n) && rest > 0 && f.pause < linger*3/2 {
			f.timer.Within(rest)
			return
		}
	}
	for f.Free(n) && len(t.queue.waiters) > 0 {
		i := t.queue.next(func(node proto.NodeID) int { return f.distance(node, visit) })
		next := t.queue.waiters[i]
		if next.node == f.Env.ID || !f.Movable(n) {
			if f.Admit(n) { // a pinned token can still serve its own node
				t.holding = true
				t.queue.take(t.queue.index(f.Env.ID))
			}
			return
		}
		switch f.Accepts(next.node, f.silent(next)) {
		case slot.Asking:
			return
		case slot.No:
			t.queue.remove(next.node)
		case slot.Yes:
			t.queue.take(i)
			f.give(n, next.node)
		}
	}
}

// silent reports whether a waiter may have gone since it was last heard of.
func (f *forwarding) silent(w waiter) bool {
	peer, _ := f.Links.Link.Peer(w.node)
	return f.Env.Since(max(w.heard, peer.Heard)) > stale
}

func (f *forwarding) self(want lock.Want) waiter {
	return waiter{node: f.Env.ID, priority: want.Priority, given: want.Given, heard: f.Env.Now()}
}

// distance ranks a waiter by how soon the token would reach it. All rank alike
// after a long visit, so that they are served in order of arrival.
func (f *forwarding) distance(node proto.NodeID, visit time.Duration) int {
	const far = 3
	if visit >= brisk || node == f.Env.ID {
		return far
	}
	if hops, known := f.Links.Route.Hops(node); known {
		return min(hops, far)
	}
	return far
}

func (f *forwarding) give(n int, to proto.NodeID) {
	t := &f.tracks[n]
	want, wanted := f.Demand(n)
	if wanted || f.expected() && len(t.queue.waiters) > 0 {
		t.queue.add(f.self(want))
		t.ask = ask{at: f.Env.Now(), priority: want.Priority, epoch: f.Where(n).Epoch(), wait: queuedWait + f.Patience()}
	}
	f.Give(n, to, t.queue.encode(f.Env.Now()))
	t.queue, t.here, t.left = queue{}, false, f.Env.Now()
}

// borrow moves a waiter to token n from another token here that cannot serve it now.
func (f *forwarding) borrow(n int) bool {
	for m := range f.tracks {
		if !f.Has(m) || f.Free(m) {
			continue
		}
		busy := &f.tracks[m].queue
		if i := busy.nextFor(func(w waiter) bool { return !w.given && w.node != f.Env.ID }); i >= 0 {
			f.tracks[n].queue.add(busy.take(i))
			return true
		}
	}
	return false
}

func (f *forwarding) Arrived(n int, _ proto.NodeID, payload []byte) {
	t := &f.tracks[n]
	early := t.queue.waiters
	t.queue = decodeQueue(payload, f.Env.Now())
	for _, w := range early {
		t.queue.add(w)
	}
	if t.ask.at == 0 && !f.eager { // it stands in for the one that this node asked for
		f.forgetAsks()
	}
	t.ask, t.arrived, t.here, t.turn, t.untold = ask{}, f.Env.Now(), true, true, true
	if f.announceIn(n) <= announceAfter && !f.budget.spent(f.Env.Now()) && len(t.queue.waiters) == 0 {
		f.WillTell()
	}
}

// The messages, by their first byte.
const (
	msgRequest byte = iota + 1
	msgQueued
	msgPosition
)

func (f *forwarding) Receive(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	switch kind, n := r.Byte(), r.Count(len(f.tracks)-1); kind {
	case msgRequest:
		if q := readRequest(r, n, f.Env.Now()); r.Err() == nil {
			f.onRequest(q)
		}
	case msgQueued:
		if fence := r.Uint(); r.Err() == nil {
			f.onQueued(n, slot.Position{Node: from, Fence: fence})
		}
	case msgPosition:
		if fence, alone := r.Uint(), r.Bool(); r.Err() == nil {
			f.onPosition(n, slot.Position{Node: from, Fence: fence}, alone)
		}
	}
	return r.Err()
}

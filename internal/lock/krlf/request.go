package krlf

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

const (
	firstWait  = 80 * time.Millisecond   // before a request is repeated
	queuedWait = 1500 * time.Millisecond // once it is known to be in the queue
	lastWait   = 4 * time.Second
	// widenEvery is how long a waiter gives one token before it also asks another.
	// One that others are waiting for is not idle, so it is asked much later.
	widenEvery = 8 * time.Millisecond
	widenLate  = 150 * time.Millisecond
	// maxChase is how many hand-offs a request follows before it is flooded.
	maxChase = 6
	// justLeft is how long a token may be in flight, and so miss a flood.
	justLeft = 10 * time.Millisecond
)

// ask is this node's request for one token.
type ask struct {
	at       proto.Time // when it was last sent or confirmed; 0 if there is none
	wait     time.Duration
	priority int
	epoch    uint64
	doubted  bool // its repeat has not been confirmed
}

type request struct {
	waiter
	slot    int
	fence   uint64 // that the token had, or will have, at the addressee
	chase   int    // hand-offs that it may still follow; 0 in a flood
	confirm bool
}

func (q request) encode() []byte {
	w := proto.Writer{msgRequest}
	w.Count(q.slot)
	q.write(&w)
	w.Uint(q.fence)
	w.Count(q.chase)
	w.Bool(q.confirm)
	return w
}

func readRequest(r *proto.Reader, n int, now proto.Time) request {
	return request{slot: n, waiter: readWaiter(r, now), fence: r.Uint(), chase: r.Count(maxChase), confirm: r.Bool()}
}

func (f *forwarding) forgetAsks() {
	for n := range f.tracks {
		f.tracks[n].ask = ask{}
	}
}

// askForTokens asks for one token for each waiter, the nearest first, and for
// more the longer they wait. So no token stays idle while somebody waits.
func (f *forwarding) askForTokens() {
	members := len(f.Links.Wave.Members())
	grown := members > f.members
	f.members = members
	count := f.Waiting()
	if count == 0 {
		if !f.expected() {
			f.forgetAsks()
		}
		return
	}
	var unasked []int
	var longest time.Duration
	open, here := 0, 0
	for n := range f.tracks {
		want, wanted := f.Demand(n)
		a := &f.tracks[n].ask
		if !wanted {
			continue
		}
		longest = max(longest, f.Env.Since(want.Since))
		if f.Has(n) {
			here++
			continue
		}
		if a.epoch != f.Where(n).Epoch() || a.priority != want.Priority || a.doubted && grown {
			*a = ask{}
		}
		switch {
		case a.at == 0 && !want.Given:
			unasked = append(unasked, n)
			continue
		case a.at == 0 || f.Env.Since(a.at) >= a.wait:
			f.request(n, want)
		}
		f.timer.Within(a.wait - f.Env.Since(a.at))
		if f.Open(n) {
			open++
		}
	}
	slices.SortStableFunc(unasked, func(a, b int) int { return cmp.Compare(f.cost(a), f.cost(b)) })
	for _, n := range unasked {
		if open >= count*int(1+longest/widenEvery) {
			f.timer.Within(widenEvery)
			return
		}
		if open+here >= count && f.sought(n) && longest < widenLate {
			f.timer.Within(widenLate - longest)
			continue
		}
		want, _ := f.Demand(n)
		f.request(n, want)
		f.timer.Within(firstWait)
		open++
	}
}

// cost ranks the tokens that this node might ask for.
func (f *forwarding) cost(n int) int {
	const unknown, sought, closed = 1 << 8, 1 << 9, 1 << 10
	if !f.Open(n) {
		return closed
	}
	if f.sought(n) {
		return sought + int((uint32(f.Env.ID)+uint32(n))%uint32(len(f.tracks))) // spreads the waiters
	}
	if hops, known := f.Links.Route.Hops(f.Where(n).Node); known {
		return hops
	}
	return unknown
}

// request sends or repeats a request. A repeat wants a confirmation, and the
// repeat after an unconfirmed one is flooded. So is a request for a token in great
// demand, which would outrun it.
func (f *forwarding) request(n int, want lock.Want) {
	t, where := &f.tracks[n], f.Where(n)
	a := &t.ask
	racing := f.sought(n) && f.Env.Since(t.left) > justLeft
	lost := a.doubted || racing || where.Node == 0 || !f.Live(where.Node)
	q := request{waiter: f.self(want), slot: n, fence: where.Fence, confirm: a.at != 0 || lost}
	if lost {
		f.Flood(q.encode())
	} else {
		q.chase = maxChase
		f.pass(where.Node, q)
	}
	wait := firstWait
	switch {
	case a.doubted && f.Def.Mode == lock.Roaming:
		wait = min(2*a.wait, lastWait)
	case a.doubted:
		wait = min(2*a.wait, queuedWait/2)
	case q.confirm:
		wait = 2 * firstWait
	}
	*a = ask{at: f.Env.Now(), wait: wait + f.Patience(), priority: want.Priority, epoch: where.Epoch(), doubted: q.confirm}
}

func (f *forwarding) onRequest(q request) {
	t, where := &f.tracks[q.slot], f.Where(q.slot)
	switch {
	case q.node == f.Env.ID && q.chase == 0:
	case f.Has(q.slot):
		t.queue.add(q.waiter)
		if q.confirm && q.node != f.Env.ID {
			w := proto.Writer{msgQueued}
			w.Count(q.slot)
			w.Uint(where.Fence)
			f.Send(q.node, w)
		}
	case q.chase == 0:
		if f.Env.Since(t.left) < justLeft && where.Node != 0 && where.Node != q.node {
			q.fence, q.chase = where.Fence, maxChase
			f.pass(where.Node, q)
		}
	case where.Node == 0 || where.Fence <= q.fence:
		t.queue.add(q.waiter) // the token is on its way here
	case q.chase == 1:
		q.chase = 0
		f.Flood(q.encode())
	case where.Node != q.node || q.confirm:
		q.fence = where.Fence
		q.chase--
		f.pass(where.Node, q)
	}
}

// pass sends a request on. Only a repeat is worth acknowledging at each hop.
func (f *forwarding) pass(to proto.NodeID, q request) {
	if q.confirm {
		f.Send(to, q.encode())
	} else {
		f.Try(to, q.encode())
	}
}

func (f *forwarding) onQueued(n int, where slot.Position) {
	f.Learn(n, where)
	if a := &f.tracks[n].ask; a.at != 0 {
		want, _ := f.Demand(n)
		a.at, a.doubted = f.Env.Now(), false
		a.wait = min(max(f.Env.Since(want.Since)/2, queuedWait), lastWait) + f.Patience()
	}
}

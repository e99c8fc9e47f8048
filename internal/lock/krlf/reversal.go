package krlf

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

const (
	// A node that has raised itself quickRaises times without meeting a token
	// waits ever longer before the next, up to slowestRaise, and reverses all its links.
	quickRaises  = 16
	slowestRaise = 2 * time.Second
	// renewEvery is how often a request is repeated, and it lapses after three.
	renewEvery = time.Second
	// settling is how long the news that goes with a token may lag behind it: its
	// receiver's new height, or that its sticky slot is free.
	settling = 200 * time.Millisecond
)

// The messages of KRL, by their first byte. Each carries its sender's height.
const (
	krlRequest byte = iota + 1
	krlLinkInfo
	krlToken
	krlTokenAndRequest // so that the request cannot overtake the token
)

// Reversal returns KRL. Heights make the mesh a graph without cycles that leads
// to the tokens. Requests go down it and tokens come back up, a hop at a time.
func Reversal() lock.Algorithm {
	return lock.Algorithm{
		Name:     "krl",
		Can:      lock.Abilities{Slots: true, Sticky: true, Roaming: true},
		Messages: map[byte]string{krlRequest: "request", krlLinkInfo: "link_info"},
		New:      func(site *lock.Site) lock.Scheduler { return newReversal(site) },
	}
}

type reversal struct {
	*lock.Site
	height   height
	heights  map[proto.NodeID]height
	lowering map[proto.NodeID]proto.Time // when a neighbour was sent a token, until it confirms its new height
	queue    queue                       // this node and the neighbours that have asked it

	next      proto.NodeID // the neighbour that has our request, or 0
	requested proto.Time
	arrived   proto.Time
	raises    int
	raised    proto.Time
	declined  proto.Time // when a neighbour last said that it takes no part
	timer     *proto.Timer
}

func newReversal(site *lock.Site) *reversal {
	return &reversal{
		Site: site, height: height{node: site.Env.ID}, timer: site.NewTimer(nil),
		heights: map[proto.NodeID]height{}, lowering: map[proto.NodeID]proto.Time{},
	}
}

func (k *reversal) heightOf(node proto.NodeID) height {
	if h, known := k.heights[node]; known {
		return h
	}
	return height{node: node}
}

// around returns the heights of the neighbours that take part.
func (k *reversal) around() []height {
	var around []height
	for _, node := range k.Neighbors() {
		if h := k.heightOf(node); h.h1 != summit {
			around = append(around, h)
		}
	}
	return around
}

// tokens counts those here that requests should come to. One whose slot is owned
// or out of service may stay so for ever, so it counts only if no other is better.
func (k *reversal) tokens() (count int) {
	anyOpen := false
	for n := range k.Def.Slots {
		anyOpen = anyOpen || k.Open(n)
	}
	for n := range k.Def.Slots {
		if k.Has(n) && (k.Open(n) || !anyOpen || k.Env.Since(k.arrived) < settling) {
			count++
		}
	}
	return count
}

func (k *reversal) Step() {
	k.timer.Stop()
	k.prune()
	for n := range k.Def.Slots {
		k.giveTokenToNext(n)
	}
	around := k.around()
	switch {
	case len(around) == 0:
	case k.tokens() > 0:
		k.next, k.raises = 0, 0
		if len(k.queue.waiters) > 0 {
			k.timer.Within(settling)
		}
		if slices.MaxFunc(around, height.compare).below(k.height) {
			k.setHeight(k.height.lowered(around))
		}
	case len(k.queue.waiters) == 0:
		k.next = 0 // a sink that nobody asks stays as it is, so a part without a token falls quiet
	case k.height.below(slices.MinFunc(around, height.compare)):
		k.raiseHeight(around)
	default:
		k.forwardRequest(around)
	}
}

// prune drops the requests whose link has failed or reversed, and keeps this
// node's own in step with its clients.
func (k *reversal) prune() {
	maps.DeleteFunc(k.heights, func(node proto.NodeID, h height) bool {
		return k.Links.Neighbors.Get(node) == nil || h.h1 == summit && k.Env.Since(k.declined) > slowestRaise
	})
	maps.DeleteFunc(k.lowering, func(_ proto.NodeID, at proto.Time) bool { return k.Env.Since(at) > settling })
	k.queue.waiters = slices.DeleteFunc(k.queue.waiters, func(w waiter) bool {
		if w.node == k.Env.ID {
			return k.Waiting() == 0
		}
		return k.Neighbor(w.node) == nil || k.heightOf(w.node).below(k.height) || k.Env.Since(w.heard) > 3*renewEvery
	})
	if k.Waiting() > 0 {
		k.queue.add(waiter{node: k.Env.ID})
	}
}

func (k *reversal) giveTokenToNext(n int) {
	for k.Free(n) && len(k.queue.waiters) > 0 {
		next := k.queue.waiters[0].node
		if next == k.Env.ID || !k.Movable(n) {
			if k.Admit(n) {
				k.queue.remove(k.Env.ID)
				k.prune()
			}
			return
		}
		if k.Accepts(next, false) == slot.Asking {
			return
		}
		k.queue.remove(next)
		k.sendToken(n, next)
	}
}

func (k *reversal) sendToken(n int, to proto.NodeID) bool {
	kind := krlToken
	if k.tokens() == 1 && len(k.queue.waiters) > 0 {
		kind = krlTokenAndRequest
	}
	if !k.Give(n, to, k.height.encode(kind)) {
		return false
	}
	k.heights[to], k.lowering[to] = k.height.under(to), k.Env.Now()
	if kind == krlTokenAndRequest {
		k.next, k.requested = to, k.Env.Now()
	}
	return true
}

func (k *reversal) request(to proto.NodeID) {
	k.next, k.requested = to, k.Env.Now()
	k.Tell(to, k.height.encode(krlRequest))
}

func (k *reversal) forwardRequest(around []height) {
	valid := slices.ContainsFunc(around, func(h height) bool { return h.node == k.next && h.below(k.height) })
	if !valid {
		k.request(slices.MinFunc(around, height.compare).node)
	} else if k.Env.Since(k.requested) >= renewEvery {
		k.request(k.next)
	}
	k.timer.Within(renewEvery / 4) // also to notice a failed link
}

func (k *reversal) raiseHeight(around []height) {
	if k.Env.Since(k.raised) > 2*slowestRaise {
		k.raises = 0
	}
	if k.raises >= quickRaises {
		pause := min(time.Millisecond<<min(k.raises-quickRaises, 16), slowestRaise)
		if rest := pause - k.Env.Since(k.raised); rest > 0 {
			k.timer.Within(rest)
			return
		}
		// Parts that were apart can differ by any height, too much to climb at this pace.
		around = []height{slices.MaxFunc(around, height.compare)}
	}
	k.raises, k.raised = k.raises+1, k.Env.Now()
	k.setHeight(k.height.raised(around))
	k.Wake()
}

// setHeight tells all neighbours at once. Those whose requests it turns away must
// hear of it, so they are also told reliably.
func (k *reversal) setHeight(h height) {
	k.height, k.next = h, 0
	k.Multicast(h.encode(krlLinkInfo))
	for _, w := range k.queue.waiters {
		if w.node != k.Env.ID && k.heightOf(w.node).below(h) {
			k.Tell(w.node, h.encode(krlLinkInfo))
		}
	}
}

func (k *reversal) Arrived(_ int, from proto.NodeID, payload []byte) {
	k.next, k.raises, k.arrived = 0, 0, k.Env.Now()
	kind, h, err := decodeHeight(payload, from)
	if err != nil {
		return // no neighbour's scheduler sent it
	}
	k.heights[from] = h
	delete(k.lowering, from)
	if under := h.under(k.Env.ID); under.below(k.height) {
		k.setHeight(under)
	}
	k.Tell(from, k.height.encode(krlLinkInfo))
	if kind == krlTokenAndRequest {
		k.queue.add(waiter{node: from, heard: k.Env.Now()})
	}
}

func (k *reversal) Receive(from proto.NodeID, body []byte) error {
	kind, h, err := decodeHeight(body, from)
	if err != nil {
		return err
	}
	if at, ok := k.lowering[from]; ok && k.Env.Since(at) < settling && k.heightOf(from).below(h) {
		return nil // it was sent before the token arrived
	}
	delete(k.lowering, from)
	if k.heights[from] = h; h.h1 == summit {
		k.declined = k.Env.Now()
	}
	switch {
	case kind != krlRequest:
	case k.Def.Mode == lock.Roaming && !k.Able():
		k.Tell(from, height{h1: summit}.encode(krlLinkInfo)) // it cannot pass a token on
	case k.height.below(h):
		k.queue.add(waiter{node: from, heard: k.Env.Now()})
	default:
		k.Tell(from, k.height.encode(krlLinkInfo)) // the sender missed a change of height
	}
	return nil
}

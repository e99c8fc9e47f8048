package proxy

import (
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	// A request is repeated after a time that doubles between these.
	firstRepeat = 500 * time.Millisecond
	lastRepeat  = 4 * time.Second
)

// The messages, by their first byte.
const (
	// Between the nodes of the tree.
	msgRequest byte = iota + 1
	msgSeek         // to everybody: the token's trail is broken
	msgTrail        // the answer of a node that has the token, or is not in the tree
	// Between a mobile and a station, and from there to a proxy.
	msgWant
	msgQueued
	msgSkipped
	msgEntered
	msgSetProxy
	// Between stations.
	msgWantFor
	msgMoved
	msgSearch
	msgFound
)

func messageNames() map[byte]string {
	return map[byte]string{
		msgRequest: "request", msgSeek: "seek", msgTrail: "trail",
		msgWant: "want", msgQueued: "queued", msgSkipped: "skipped", msgEntered: "entered", msgSetProxy: "set_proxy",
		msgWantFor: "want_for", msgMoved: "moved", msgSearch: "search", msgFound: "found",
	}
}

// tree is a binary tree, in which node i is the parent of 2i+1 and 2i+2.
type tree []proto.NodeID

// toward returns the next node on the way between two others. If either is not in
// the tree, the way is direct.
func (t tree) toward(from, to proto.NodeID) proto.NodeID {
	i, j := slices.Index(t, from), slices.Index(t, to)
	if i < 0 || j < 0 {
		return to
	}
	for ; j > i; j = (j - 1) / 2 {
		if (j-1)/2 == i {
			return t[j]
		}
	}
	return t[(i-1)/2]
}

// waiter is this node, a neighbour in the tree, or a mobile.
type waiter struct {
	node   proto.NodeID
	mobile *placement // nil unless the token is only lent to it
}

// raymond is Raymond's algorithm at one node. Its holder variable is not kept but
// worked out, as the way to where the token was last seen. So the tree may change
// and the token be minted anywhere, and nothing needs repair.
type raymond struct {
	*lock.Site
	queue []waiter
	timer *proto.Timer

	lent    slot.Position // where this node last lent the token
	asked   proto.NodeID  // who has this node's request, or everybody; 0 if it has made none
	askedAt proto.Time
	repeat  time.Duration
}

// everybody is asked when the node that last had the token is unknown or gone.
const everybody = ^proto.NodeID(0)

// place finds a node in the queue. It may be there twice: as a mobile, and for others.
func (r *raymond) place(node proto.NodeID, mobile bool) int {
	return slices.IndexFunc(r.queue, func(w waiter) bool { return w.node == node && (w.mobile != nil) == mobile })
}

// enqueue adds a waiter, unless it has a place already.
func (r *raymond) enqueue(w waiter) {
	if r.place(w.node, w.mobile != nil) < 0 && len(r.queue) < wave.MaxMembers {
		r.queue = append(r.queue, w)
	}
}

// assignPrivilege serves the head of the queue. It asks present whether a mobile is still there.
func (r *raymond) assignPrivilege(t tree, present func(waiter) slot.Answer) {
	r.queue = slices.DeleteFunc(r.queue, func(w waiter) bool {
		return !r.Live(w.node) || w.node == r.Env.ID && r.Waiting() == 0
	})
	for r.Free(0) && len(r.queue) > 0 {
		next := r.queue[0]
		if next.node == r.Env.ID {
			r.queue = r.queue[1:]
			r.Admit(0)
			continue
		}
		if !r.Movable(0) {
			return
		}
		answer := slot.Yes
		if next.mobile != nil {
			answer = present(next)
		} else if !r.InReach(next.node) {
			answer = r.Accepts(next.node, true)
		}
		if answer == slot.Asking {
			return
		}
		if r.queue = r.queue[1:]; answer == slot.Yes {
			r.pass(t, next)
		}
	}
}

// pass hands the token on, with the requests that follow it and so cannot overtake
// it. A node outside the tree passes on those that strayed to it, or under load it
// would stay on the token's way for good.
func (r *raymond) pass(t tree, to waiter) {
	loan := to.mobile != nil
	var requests []proto.NodeID
	var kept []waiter
	for _, w := range r.queue {
		if loan || w.mobile != nil || w.node == r.Env.ID || slices.Contains(t, r.Env.ID) {
			kept = append(kept, w)
		} else {
			requests = append(requests, w.node)
		}
	}
	if !loan && len(kept) > 0 {
		requests = append(requests, r.Env.ID)
	}
	var payload proto.Writer
	payload.Bool(loan) // the paper's PASSPRIV
	payload.Nodes(requests)
	if !r.Give(0, to.node, payload) {
		return
	}
	r.queue, r.asked, r.askedAt, r.repeat = kept, to.node, r.Env.Now(), 2*firstRepeat
	if loan {
		r.lent, r.repeat = r.Where(0), lastRepeat // it comes back unasked
	}
}

// makeRequest asks for the token on behalf of the whole queue.
func (r *raymond) makeRequest(t tree) {
	where := r.Where(0)
	if r.Has(0) || len(r.queue) == 0 && where != r.lent {
		r.asked = 0
	}
	if r.Has(0) || len(r.queue) == 0 {
		return
	}
	holder, w := everybody, proto.Writer{msgSeek}
	if where.Node != 0 && r.InReach(where.Node) {
		holder, w = t.toward(r.Env.ID, where.Node), proto.Writer{msgRequest}
	}
	if holder != r.asked || r.Env.Since(r.askedAt) >= r.repeat+r.Patience() {
		if r.repeat = min(2*r.repeat, lastRepeat); holder != r.asked {
			r.repeat = firstRepeat
		}
		r.asked, r.askedAt = holder, r.Env.Now()
		if where.Write(&w); holder == everybody {
			r.Flood(w)
		} else {
			r.Send(holder, w)
		}
	}
	r.timer.Within(r.repeat + r.Patience() - r.Env.Since(r.askedAt))
}

func (r *raymond) Arrived(_ int, from proto.NodeID, payload []byte) {
	r.asked = 0
	p := proto.NewReader(payload)
	if loan := p.Bool(); loan {
		rest := r.queue
		r.queue = []waiter{{node: r.Env.ID}, {node: from}}
		for _, w := range rest {
			r.enqueue(w)
		}
	}
	for _, node := range p.Nodes(wave.MaxMembers) {
		r.enqueue(waiter{node: node})
	}
}

// receive takes the messages of the tree.
func (r *raymond) receive(t tree, from proto.NodeID, kind byte, body *proto.Reader) {
	theirs := slot.ReadPosition(body)
	if body.Err() != nil {
		return
	}
	r.Learn(0, theirs)
	ours := r.Where(0)
	switch {
	case kind == msgTrail:
	case kind == msgSeek:
		if r.Has(0) {
			r.sendTrail(from)
		}
	case ours.Node == from && ours.Fence > theirs.Fence:
		// The request crossed the token, or its sender has lost track.
		r.sendTrail(from)
	case r.Has(0) || ours.Node == 0 || slices.Contains(t, r.Env.ID):
		r.enqueue(waiter{node: from})
	default:
		r.sendTrail(from)
	}
}

func (r *raymond) sendTrail(to proto.NodeID) {
	w := proto.Writer{msgTrail}
	r.Where(0).Write(&w)
	r.Send(to, w)
}

// Raymond returns the algorithm that the paper starts from: every node is in the
// tree, and all its messages go by radio. It is there to be compared with.
func Raymond() lock.Algorithm {
	return lock.Algorithm{
		Name:     "raymond",
		Messages: messageNames(),
		New:      func(site *lock.Site) lock.Scheduler { return &plain{raymond{Site: site, timer: site.NewTimer(nil)}} },
	}
}

type plain struct{ raymond }

func (p *plain) tree() tree {
	return slices.DeleteFunc(p.Nodes(), func(node proto.NodeID) bool { return !p.InReach(node) })
}

func (p *plain) Step() {
	p.timer.Stop()
	if p.Waiting() > 0 {
		p.enqueue(waiter{node: p.Env.ID})
	}
	t := p.tree()
	p.assignPrivilege(t, nil)
	p.makeRequest(t)
}

func (p *plain) Receive(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	if kind := r.Byte(); kind >= msgRequest && kind <= msgTrail {
		p.receive(p.tree(), from, kind, r)
	}
	return r.Err()
}

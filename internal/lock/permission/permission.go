// Package permission is the lock of Singhani and Wasson, "Dealing with Mobile
// Ad-Hoc Networks with Optimized Permission Based Mutual Exclusion Algorithm".
//
// A node goes next when every node in its information set has replied. A reply
// takes its sender out of that set until it asks in turn, so only the nodes that
// compete exchange messages. Silence is never a reply: a node that does not answer
// is asked again until its lease has ended.
//
// Cost: 2(Φ-1) messages and a Hold for each entry among Φ competing nodes.
package permission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

const (
	// A request is repeated when no reply has come for a time that doubles between these.
	firstTimeout = 400 * time.Millisecond
	lastTimeout  = 4 * time.Second
	// longestHold is the most that a Hold delays a repeat, since a holder may let go early.
	longestHold = 10 * time.Second
	// maxListed is how many addressees fit in a flooded request.
	maxListed = 256
)

// The messages, by their first byte.
const (
	msgRequest byte = iota + 1
	msgReply
	msgHold
)

// Algorithm returns the permission lock.
func Algorithm() lock.Algorithm {
	return lock.Algorithm{
		Name:     "permission",
		Can:      lock.Abilities{Sticky: true},
		Messages: map[byte]string{msgRequest: "request", msgReply: "reply", msgHold: "hold"},
		New: func(site *lock.Site) lock.Scheduler {
			return &scheduler{Site: site, permits: map[proto.NodeID]bool{}, ahead: map[proto.NodeID]request{}, timer: site.NewTimer(nil)}
		},
	}
}

// request is ordered by its Lamport time, and then by its node.
type request struct {
	stamp uint64
	node  proto.NodeID
}

func (q request) compare(o request) int {
	return cmp.Or(cmp.Compare(q.stamp, o.stamp), cmp.Compare(q.node, o.node))
}

// hold is what a Hold message said.
type hold struct {
	from  proto.NodeID
	left  time.Duration // 0 if the holder does not know
	until proto.Time    // the holder is not asked again before
}

type scheduler struct {
	*lock.Site
	clock uint64
	// permits has the nodes that replied and have not asked since. All others make
	// the information set, so of any two nodes at least one must ask the other.
	permits map[proto.NodeID]bool
	// ahead has the requests that this node replied to, until their nodes reply in turn.
	ahead    map[proto.NodeID]request
	deferred []request // in order
	timer    *proto.Timer
	attempt
}

// attempt is this node's present request. Its stamp is 0 if there is none.
type attempt struct {
	own     request
	asked   map[proto.NodeID]bool
	missing []proto.NodeID
	heard   proto.Time // of the last reply or repeat
	chased  proto.Time // when it last asked for a reply that seemed lost, or began
	timeout time.Duration
	hold    hold

	entered bool // every reply has come
	turn    lock.Turn
	leaveBy proto.Time // as the client expects; 0 if it did not say
	told    request    // the waiter that has been sent a Hold
}

func (p *scheduler) Step() {
	p.timer.Stop()
	maps.DeleteFunc(p.permits, func(node proto.NodeID, _ bool) bool { return !p.Live(node) })
	maps.DeleteFunc(p.ahead, func(node proto.NodeID, _ request) bool { return !p.Live(node) })
	p.deferred = slices.DeleteFunc(p.deferred, func(q request) bool { return !p.Live(q.node) })
	if p.own.stamp == 0 {
		if p.Waiting() == 0 {
			return
		}
		p.clock++
		p.attempt = attempt{own: request{p.clock, p.Env.ID}, asked: map[proto.NodeID]bool{}, timeout: firstTimeout}
		p.heard, p.chased = p.Env.Now(), p.Env.Now()
	}
	if !p.entered && p.Waiting() > 0 {
		if p.entered = p.collect(); !p.entered {
			return
		}
	}
	if want, _ := p.Demand(0); !p.turn.Admitted() && want.Expect > 0 {
		p.leaveBy = p.Env.Now().Add(want.Expect)
	}
	if p.turn.Over(p.Site) {
		p.leave()
		p.Wake()
	} else if p.turn.Admitted() {
		p.sendHold()
	}
}

// collect asks the information set, and reports whether it is empty.
func (p *scheduler) collect() bool {
	p.missing = slices.DeleteFunc(p.Nodes(), func(node proto.NodeID) bool { return node == p.Env.ID || p.permits[node] })
	if len(p.missing) == 0 {
		return true
	}
	if p.Env.Since(p.heard) >= p.timeout+p.Patience() {
		first := p.firstAhead()
		maps.DeleteFunc(p.asked, func(node proto.NodeID, _ bool) bool {
			_, queued := p.ahead[node]
			return (!queued || node == first.node) && (node != p.hold.from || p.Env.Now() >= p.hold.until)
		})
		p.heard, p.timeout = p.Env.Now(), min(2*p.timeout, lastTimeout)
	}
	var far []proto.NodeID
	for _, node := range p.missing {
		if p.asked[node] || !p.InReach(node) {
			continue
		}
		p.asked[node] = true
		if _, known := p.Links.Route.Hops(node); known {
			p.Send(node, p.encodeRequest(nil))
		} else {
			far = append(far, node)
		}
	}
	// The router would flood once for each of them.
	for addressees := range slices.Chunk(far, maxListed) {
		p.Flood(p.encodeRequest(addressees))
	}
	p.timer.At(p.heard.Add(p.timeout + p.Patience()))
	return false
}

// firstAhead returns the earliest request that this node waits behind. The others
// cannot have replied yet, and asking them all again would swamp a busy mesh.
func (p *scheduler) firstAhead() (first request) {
	for _, q := range p.ahead {
		if first.stamp == 0 || q.compare(first) < 0 {
			first = q
		}
	}
	return first
}

func (p *scheduler) onReply(from proto.NodeID) {
	q, queued := p.ahead[from]
	delete(p.ahead, from)
	p.permits[from], p.heard = true, p.Env.Now()
	// Replies come in the order of the queue, so one that is passed over was lost.
	if first := p.firstAhead(); queued && first.stamp != 0 && first.compare(q) < 0 && p.Env.Since(p.chased) >= firstTimeout+p.Patience() {
		p.chased = p.Env.Now()
		delete(p.asked, first.node)
	}
}

func (p *scheduler) encodeRequest(addressees []proto.NodeID) []byte {
	w := proto.Writer{msgRequest}
	w.Uint(p.own.stamp)
	w.Nodes(addressees)
	return w
}

// sendHold tells the first waiter, and no other, how long it has to wait.
func (p *scheduler) sendHold() {
	if len(p.deferred) == 0 || p.deferred[0] == p.told {
		return
	}
	p.told = p.deferred[0]
	w := proto.Writer{msgHold}
	w.Uint(p.told.stamp)
	w.Millis(min(p.leaveBy.Sub(p.Env.Now()), 24*time.Hour))
	p.Send(p.told.node, w)
}

// leave sends the deferred replies. The first waiter is about to need the token,
// so it goes along.
func (p *scheduler) leave() {
	if len(p.deferred) > 0 && p.Free(0) && p.InReach(p.deferred[0].node) {
		p.Give(0, p.deferred[0].node, nil)
	}
	for _, q := range p.deferred {
		p.reply(q)
	}
	p.attempt, p.deferred = attempt{}, nil
}

func (p *scheduler) reply(q request) {
	p.ahead[q.node] = q
	if p.permits[q.node] {
		delete(p.permits, q.node)
		delete(p.asked, q.node)
	}
	w := proto.Writer{msgReply}
	w.Uint(q.stamp)
	p.Where(0).Write(&w)
	p.Send(q.node, w)
}

func (p *scheduler) Receive(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	kind, stamp := r.Byte(), r.Uint()
	current := stamp != 0 && stamp == p.own.stamp
	switch kind {
	case msgRequest:
		if addressees := r.Nodes(maxListed); r.Err() == nil && (len(addressees) == 0 || slices.Contains(addressees, p.Env.ID)) {
			p.onRequest(request{stamp, from})
		}
	case msgReply:
		if where := slot.ReadPosition(r); r.Err() == nil && current {
			p.Learn(0, where)
			p.onReply(from)
		}
	case msgHold:
		if left := r.Millis(); r.Err() == nil && current {
			p.hold = hold{from, left, p.Env.Now().Add(min(left, longestHold))}
		}
	}
	return r.Err()
}

func (p *scheduler) onRequest(q request) {
	p.clock = max(p.clock, q.stamp)
	if i := slices.IndexFunc(p.deferred, func(d request) bool { return d.node == q.node }); i >= 0 {
		if q.stamp < p.deferred[i].stamp {
			return // it was overtaken by the node's next request
		}
		p.deferred = slices.Delete(p.deferred, i, i+1)
	}
	if p.own.stamp == 0 || !p.entered && q.compare(p.own) < 0 {
		p.reply(q)
		return
	}
	delete(p.ahead, q.node)
	i, _ := slices.BinarySearchFunc(p.deferred, q, request.compare)
	if p.deferred = slices.Insert(p.deferred, i, q); q == p.told {
		p.told = request{} // its Hold was lost or has run out
	}
}

// Arrived ends a Hold: the reply that went with the token may have been lost.
func (p *scheduler) Arrived(int, proto.NodeID, []byte) {
	p.hold, p.heard, p.timeout = hold{}, p.Env.Now(), firstTimeout
}

func (p *scheduler) Reason() string {
	if p.hold.left > 0 && slices.Contains(p.missing, p.hold.from) && p.InReach(p.hold.from) {
		return fmt.Sprintf("held by %s, which expected to need %v more", p.Links.Wave.NameOf(p.hold.from), p.hold.left.Round(100*time.Millisecond))
	}
	if slices.ContainsFunc(p.missing, func(node proto.NodeID) bool { return !p.InReach(node) }) {
		return "a node that must give its permission is out of reach: it no longer counts once its lease has ended"
	}
	return ""
}

package slot

import (
	"time"

	"manetd/internal/proto"
)

var (
	kindHandOff = proto.NewKind(70, "lock", "hand-off")
	kindTaken   = proto.NewKind(71, "lock", "hand-off-ack")
)

const (
	firstRetry = 40 * time.Millisecond
	lastRetry  = time.Second
)

// handOff is a token on its way. It is never taken back: the sender repeats it
// until it is acknowledged, its addressee has expired or the token is replaced.
type handOff struct {
	to      uint64 // a session, or for a roaming lock a keeper
	node    proto.NodeID
	name    string // finds a keeper again after it has rebooted
	view    uint64
	payload []byte

	retry *proto.Timer
	wait  time.Duration
}

func (s *Service) startHandOffs() {
	s.links.Route.Handle(kindHandOff, s.onHandOff)
	s.links.Route.Handle(kindTaken, s.onTaken)
}

// Give hands slot n's token to another node, along with an algorithm's payload.
// It does nothing and returns false unless the token is Movable and the node Accepts.
func (l *Lock) Give(n int, to proto.NodeID, payload []byte) bool {
	if !l.Movable(n) || l.Accepts(to, false) != Yes {
		return false
	}
	s, t := l.s, &l.tokens[n]
	out := &handOff{to: uint64(s.session(to)), node: to, view: s.lease.View(), payload: payload}
	if l.Mode == Roaming {
		out.to, out.name = s.peers.answers[to].keeper, s.peers.answers[to].name
	}
	t.discard()
	t.fence++
	t.out = out
	l.Learn(n, Position{to, t.fence})
	s.stats.Sent++
	if l.Mode != Roaming || s.fault == SendBeforeSync {
		l.send(n, out)
	} else {
		l.Sync(func() { l.send(n, out) })
	}
	return true
}

func (l *Lock) send(n int, out *handOff) {
	s, t := l.s, &l.tokens[n]
	if t.out != out {
		return
	}
	w := l.Header()
	w.Count(n)
	w.Uint(t.fence)
	w.Uint(out.to)
	w.Uint(out.view)
	w.Bytes(out.payload)
	switch {
	case l.Mode != Roaming && out.wait == 0:
		s.links.Route.Try(out.node, kindHandOff, w, proto.Urgent)
	case l.Mode != Roaming || out.wait < lastRetry && out.node != 0:
		s.links.Route.Send(out.node, kindHandOff, w, proto.Urgent)
	default:
		for _, member := range s.links.Wave.Named(out.name) {
			s.links.Route.Send(member.Boot.ID(), kindHandOff, w, proto.Urgent)
		}
	}
	if out.retry == nil {
		out.retry = s.env.NewTimer(func() {
			s.stats.Retries++
			l.send(n, out)
		})
	}
	out.wait = min(max(2*out.wait, firstRetry), lastRetry)
	s.Spend(1)
	out.retry.After(s.env.Between(out.wait, out.wait*5/4) + 2*s.Backlog())
}

// resumeSending repeats the hand-offs that were read from disk.
func (l *Lock) resumeSending() {
	for n := range l.tokens {
		if out := l.tokens[n].out; out != nil {
			l.s.env.After(0, func() { l.send(n, out) })
		}
	}
}

func (t *token) stopSending() {
	if t.out != nil && t.out.retry != nil {
		t.out.retry.Stop()
	}
	t.out = nil
}

func (s *Service) onHandOff(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	l := s.ReadHeader(from, r)
	n, fence, to, view, payload := r.Count(MaxSlots), r.Uint(), r.Uint(), r.Uint(), r.Bytes()
	if r.Err() != nil || l == nil || n >= l.Slots || !l.addressedHere(to) {
		return r.Err()
	}
	t := &l.tokens[n]
	switch {
	case l.Mode != Roaming && epochOf(fence) > l.places[n].epoch:
		return nil // the replica is catching up, and the sender will repeat it
	case l.Retired(n, fence):
	case fence <= t.fence && (s.fault != AcceptTwice || t.here()):
	case l.Mode != Roaming && view < s.report.sworn && s.fault != AcceptOldView:
		// The leader has this node's word that it has no such token.
	default:
		t.discard()
		t.state, t.fence, t.cleared, t.used = idle, fence, view, s.env.Now()
		l.Learn(n, Position{s.env.ID, fence})
		s.stats.Received++
		l.review()
		if told := s.events.Arrived(l, n, from, payload); told && l.Mode != Roaming {
			return nil // if that does not reach the sender, its repeat is acknowledged
		}
	}
	acknowledge := func() {
		w := l.Header()
		w.Count(n)
		w.Uint(fence)
		s.links.Route.Try(from, kindTaken, w, proto.Urgent)
	}
	if l.Mode != Roaming {
		acknowledge()
	} else if s.DiskError() == nil {
		l.Sync(acknowledge)
	}
	return nil
}

func (s *Service) onTaken(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	l := s.ReadHeader(from, r)
	n, fence := r.Count(MaxSlots), r.Uint()
	if r.Err() == nil && l != nil && n < l.Slots && l.Sending(n) && l.tokens[n].fence == fence {
		l.tokens[n].stopSending()
		s.touch(l.Name)
	}
	return r.Err()
}

// Reached takes a node's own word that it has slot n's token, which acknowledges
// the hand-off that brought it there. It reports whether the position was news.
func (l *Lock) Reached(n int, p Position) bool {
	if t := &l.tokens[n]; l.Mode != Roaming && t.out != nil && p.Fence >= t.fence {
		t.stopSending()
	}
	return l.Learn(n, p)
}

package slot

import (
	"maps"
	"time"

	"manetd/internal/lease"
	"manetd/internal/proto"
)

var kindOffer = proto.NewKind(72, "lock", "offer")

const (
	offerTimeout = 250 * time.Millisecond
	answerLasts  = 250 * time.Millisecond
)

// Answer says whether a node can be handed a token.
type Answer uint8

// The answers. Events.Stirred tells when a node that was asked has answered.
const (
	No Answer = iota
	Asking
	Yes
)

// peers is what this node knows of those that it might hand a token to.
type peers struct {
	sessions map[proto.NodeID]lease.SessionID
	last     lease.SessionID // the newest in sessions; each view sets it to 0
	answers  map[proto.NodeID]offer
}

type offer struct {
	answer Answer
	until  proto.Time
	keeper uint64 // 0 unless it can keep roaming tokens
	name   string
}

func (s *Service) startPeers() {
	s.peers.answers = map[proto.NodeID]offer{}
	s.links.Route.Serve(kindOffer, s.onOffer)
}

// session returns a node's session if this replica shows it live, and else 0.
func (s *Service) session(node proto.NodeID) lease.SessionID {
	p := &s.peers
	if last := s.lease.LastSession(); p.last != last {
		p.last, p.sessions = last, map[proto.NodeID]lease.SessionID{}
		for _, session := range s.lease.Sessions() {
			p.sessions[session.Node()] = session.ID
		}
	}
	return p.sessions[node]
}

// Live reports whether a node may have tokens of this lock: it has a session, or
// the lock is roaming and needs none.
func (l *Lock) Live(node proto.NodeID) bool { return l.Mode == Roaming || l.s.session(node) != 0 }

// Accepts says whether a token can be handed to a node now. A token that goes
// after a node that has gone is lost for a lease, and a roaming one until the
// node is back. So the node is first asked, if verify is set or the lock is roaming.
func (l *Lock) Accepts(node proto.NodeID, verify bool) Answer {
	s := l.s
	known, ok := s.peers.answers[node]
	ok = ok && known.until > s.env.Now()
	switch {
	case node == s.env.ID || !l.Live(node) || ok && known.answer == No:
		return No
	case l.Mode != Roaming && !verify:
		return Yes
	case !ok || known.answer == Yes && l.Mode == Roaming && known.name == "":
		s.offer(node, l.Mode == Roaming)
		return Asking
	case known.answer == Yes && l.Mode == Roaming && known.keeper == 0:
		return No
	}
	return known.answer
}

func (s *Service) offer(node proto.NodeID, roaming bool) {
	maps.DeleteFunc(s.peers.answers, func(_ proto.NodeID, o offer) bool { return o.until <= s.env.Now() })
	s.peers.answers[node] = offer{answer: Asking, until: proto.Never}
	var w proto.Writer
	w.Bool(roaming)
	s.links.Route.Call(node, kindOffer, w, proto.Urgent, offerTimeout+s.Backlog(), func(reply []byte, err error) {
		r := proto.NewReader(reply)
		willing := r.Bool()
		o := offer{until: s.env.Now().Add(answerLasts)}
		if roaming {
			o.keeper, o.name = r.Uint64(), r.Name()
		}
		if err == nil && r.Err() == nil && willing {
			o.answer = Yes
		}
		s.peers.answers[node] = o
		s.events.Stirred()
	})
}

func (s *Service) onOffer(_ proto.NodeID, body []byte, reply func([]byte)) error {
	r := proto.NewReader(body)
	roaming := r.Bool()
	answer := func(keeper uint64) {
		var w proto.Writer
		w.Bool(!s.leaving)
		if roaming {
			w.Uint64(keeper)
			w.Text(s.env.Name)
		}
		reply(w)
	}
	switch {
	case r.Err() != nil:
	case roaming && s.Able(Roaming) == nil:
		s.identify(func() { answer(s.vault.keeper) })
	default:
		answer(0)
	}
	return r.Err()
}

package token

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	firstAskWait = 250 * time.Millisecond
	asksTillLost = 4
	maxForwards  = 32
	claimWait    = 40 * time.Millisecond
)

// tracking is the latest that we know of a topic's token.
type tracking struct {
	known   epoch // the highest heard of
	step    uint64
	where   proto.NodeID // who got it at that step, or zero if it is gone
	had     bool         // we did, and may have passed it on since
	token   *token
	waiting []proto.NodeID // other senders, while the token is here or being made
	claim   *proto.Timer   // set while we are about to begin an epoch
}

// learn takes news of the token, if it is news. A higher epoch ends our token.
func (s *Service) learn(t *topic, e epoch, step uint64, where proto.NodeID) {
	s.highest = max(s.highest, e.count)
	if !e.after(t.known) && (e != t.known || step <= t.step) {
		return
	}
	t.known, t.step, t.where, t.had, t.asked = e, step, where, false, 0
	if t.token != nil {
		t.token, t.waiting = nil, nil // they ask again
		s.env.After(0, func() { s.proceed(t) })
	}
}

func (t *topic) wait(id, self proto.NodeID) {
	if id != self && !slices.Contains(t.waiting, id) && len(t.waiting) < wave.MaxMembers {
		t.waiting = append(t.waiting, id)
	}
}

func (s *Service) askWait() time.Duration { return firstAskWait + 8*s.links.Link.RoundTrip() }

// request asks for the token on behalf of a sender.
type request struct {
	sender   proto.NodeID
	known    epoch
	lost     bool // it goes to the root, to have the token of that epoch replaced
	forwards int
}

func (s *Service) ask(t *topic) {
	if len(t.queue) == 0 || t.token != nil {
		return
	}
	t.asked++
	t.retry.After(s.env.Between(s.askWait(), s.askWait()*5/4))
	s.forward(t, request{sender: s.env.ID, known: t.known, lost: t.asked > asksTillLost})
}

// forward sends a request after the token or, if the trail ends, to the root.
// Having one node make new tokens keeps senders from each making their own.
func (s *Service) forward(t *topic, q request) {
	to := t.where
	if q.lost = q.lost || to == 0 || to == s.env.ID || s.hasLeft(to); q.lost {
		to = s.links.Wave.Root()
	}
	if to == 0 || q.forwards >= maxForwards {
		return
	}
	var w proto.Writer
	w.Text(t.name)
	w.Node(q.sender)
	t.known.encode(&w)
	w.Bool(q.lost)
	w.Count(q.forwards + 1)
	s.links.Route.Send(to, kindRequest, w, proto.Normal)
}

func (s *Service) hasLeft(id proto.NodeID) bool {
	_, member := s.links.Wave.Member(id)
	_, reachable := s.links.Route.Hops(id)
	return !member && !reachable
}

func (s *Service) receiveRequest(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	name := r.Name()
	q := request{sender: r.Node(), known: decodeEpoch(r), lost: r.Bool(), forwards: r.Count(maxForwards)}
	if r.Err() != nil {
		return r.Err()
	}
	t := s.use(name)
	if t == nil {
		return nil
	}
	s.learn(t, q.known, 0, 0)
	switch {
	case t.token != nil || t.claim != nil:
		t.wait(q.sender, s.env.ID)
		s.proceed(t)
	case q.lost && (q.known == t.known || t.where == 0):
		t.wait(q.sender, s.env.ID)
		s.begin(t)
	default:
		if t.known.after(q.known) {
			s.tellKnown(t, q.sender)
		}
		q.lost = false
		s.forward(t, q)
	}
	return nil
}

// begin starts a new epoch here. First it floods a claim, which ends older
// tokens and draws out any higher epoch, such as one from across a merge.
func (s *Service) begin(t *topic) {
	old, waiting := t.token, t.waiting
	e := s.nextEpoch()
	s.learn(t, e, 0, s.env.ID)
	t.waiting = waiting
	var w proto.Writer
	w.Text(t.name)
	e.encode(&w)
	s.links.Flood.Send(kindClaim, w, flood.Options{})
	t.claim = s.env.After(claimWait+2*s.links.Link.RoundTrip(), func() {
		if t.claim = nil; t.known == e {
			s.stats.Epochs++
			t.token, t.had, t.served = &token{epoch: e, members: s.links.Wave.Hash()}, true, false
			switch {
			case old != nil && old.number > 0:
				t.token.before, t.token.beforeLast = old.epoch, old.number
			case old != nil:
				t.token.before, t.token.beforeLast = old.before, old.beforeLast
			}
		} else {
			t.waiting = nil
		}
		s.proceed(t)
	})
}

func (s *Service) receiveClaim(m flood.Message) (relay bool, err error) {
	r := proto.NewReader(m.Body)
	name, e := r.Name(), decodeEpoch(r)
	if r.Err() != nil {
		return false, r.Err()
	}
	t := s.use(name)
	if t != nil && t.known.after(e) {
		s.tellKnown(t, m.Origin)
		return false, nil
	}
	if t != nil {
		s.learn(t, e, 0, m.Origin)
	}
	return true, nil
}

func (s *Service) tellKnown(t *topic, to proto.NodeID) {
	var w proto.Writer
	w.Text(t.name)
	t.known.encode(&w)
	w.Uint(t.step)
	w.Node(t.where)
	s.links.Route.Send(to, kindKnown, w, proto.Normal)
}

func (s *Service) receiveKnown(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	t, e, step, where := s.topics[r.Text()], decodeEpoch(r), r.Uint(), r.Node()
	if r.Err() == nil && t != nil {
		s.learn(t, e, step, where)
	}
	return r.Err()
}

package token

import (
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/token/lr"
	"manetd/internal/wave"
)

const handOffTime = 800 * time.Millisecond

// token is the right to number a topic's messages.
type token struct {
	epoch   epoch
	step    uint64 // hand-offs so far
	number  uint64 // of the last message
	members uint64 // the hash of the members for which the epoch began
	idle    int    // hand-offs since the last message
	visits  lr.Visits

	// The epoch that this one took over from, so that subscribers can finish it.
	before     epoch
	beforeLast uint64
}

// Move tells of a hand-off, for checkers and reports.
type Move struct {
	Topic     string
	Epoch     uint64
	Step      uint64
	To        proto.NodeID
	Waiting   int            // senders known to wait
	Neighbors []proto.NodeID // among which the LR rule chose; nil if the token was fetched
}

// OnMove has f called as this node hands a token on.
func (s *Service) OnMove(f func(Move)) { s.onMove = append(s.onMove, f) }

func (k *token) encode(name string, waiting []proto.NodeID) (w proto.Writer) {
	w.Text(name)
	k.epoch.encode(&w)
	w.Uint(k.step)
	w.Uint(k.number)
	w.Uint64(k.members)
	w.Count(k.idle)
	k.before.encode(&w)
	w.Uint(k.beforeLast)
	w.Nodes(k.visits)
	w.Nodes(waiting)
	return w
}

func (s *Service) receiveToken(_ proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	name := r.Name()
	k := &token{epoch: decodeEpoch(r), step: r.Uint(), number: r.Uint(), members: r.Uint64(), idle: r.Count(1 << 20)}
	k.before, k.beforeLast, k.visits = decodeEpoch(r), r.Uint(), r.Nodes(2*wave.MaxMembers)
	waiting := r.Nodes(2 * wave.MaxMembers)
	// Without the topic's state we could not tell a token from its repeat.
	if r.Err() != nil || s.topics[name] == nil && k.epoch.count <= s.forgotten {
		return r.Err()
	}
	t := s.use(name)
	if t == nil || t.known.after(k.epoch) || t.known == k.epoch && (k.step < t.step || k.step == t.step && t.had) {
		return nil
	}
	s.learn(t, k.epoch, k.step, s.env.ID)
	t.token, t.had, t.served = k, true, false
	for _, id := range waiting {
		t.wait(id, s.env.ID)
	}
	s.proceed(t)
	return nil
}

// pass hands the token to the one sender that waits, or by the LR rule if there
// are more. With none, it stays here.
func (s *Service) pass(t *topic) {
	k := t.token
	// LR reaches every node in far fewer hops on any radio network, so those still waiting have gone.
	if k.idle > 8*len(s.links.Wave.Members())+16 {
		t.waiting, k.idle = nil, 0
	}
	if len(t.waiting) == 0 {
		if t.served = false; len(t.queue) > 0 {
			s.proceed(t)
		}
		return
	}
	waiting := t.waiting
	if len(t.queue) > 0 {
		waiting = append(waiting, s.env.ID)
	}
	k.visits.Visit(s.env.ID)
	k.visits = k.visits[max(len(k.visits)-wave.MaxMembers, 0):]
	k.step, k.idle = k.step+1, k.idle+1
	move := Move{Topic: t.name, Epoch: k.epoch.public(), Step: k.step, To: waiting[0], Waiting: len(waiting)}
	if len(waiting) > 1 {
		move.Neighbors = s.nextHops()
		if move.To = k.visits.Next(move.Neighbors); move.To == 0 {
			k.step, t.waiting = k.step-1, nil // we are alone
			s.pass(t)
			return
		}
	}
	t.token, t.waiting = nil, nil
	s.learn(t, k.epoch, k.step, move.To)
	for _, f := range s.onMove {
		f(move)
	}
	s.handOff(t, k, move, slices.DeleteFunc(waiting, func(id proto.NodeID) bool { return id == move.To }))
	if len(t.queue) > 0 {
		t.asked = 0
		t.retry.After(s.askWait())
	}
}

func (s *Service) nextHops() (ids []proto.NodeID) {
	for _, n := range s.links.Neighbors.All() {
		if n.TwoWay {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// handOff tries one addressee only. If that fails, the token may still have
// arrived, so only a new epoch can replace it.
func (s *Service) handOff(t *topic, k *token, move Move, waiting []proto.NodeID) {
	body := k.encode(t.name, waiting)
	byRoute := func() {
		s.links.Route.Call(move.To, kindToken, body, proto.Normal, handOffTime, func(_ []byte, err error) {
			if err != nil && t.known == k.epoch && t.step == k.step && t.where == move.To {
				t.where = 0
			}
		})
	}
	if move.Neighbors == nil {
		s.stats.Fetches++
		byRoute()
		return
	}
	s.stats.Circulations++
	s.links.Link.Send(move.To, kindToken, body, proto.Normal, func(ok bool) {
		if !ok {
			byRoute()
		}
	})
}

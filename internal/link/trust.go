package link

import (
	"time"

	"manetd/internal/proto"
)

// A seal shows who made a packet but not when. So a boot is trusted only once
// it has answered a fresh challenge, as in RFC 8967, and only from the counter
// that it names in the answer.
const (
	freshFor       = 500 * time.Millisecond
	crowded        = 20 // peers
	maxHeld        = 4  // frames of one stranger
	firstRetry     = 20 * time.Millisecond
	retryPerPeer   = 12 * time.Millisecond
	unhurriedRetry = 2200 * time.Millisecond // time for a frame to leave each side anyway
	slowestRetry   = 5 * time.Second
	challengeGap   = 2 * time.Millisecond // on average, over all strangers

	// Trust is renewed, or a recording let out slowly could stand in for a node
	// that has long gone.
	renewAfter = 10 * time.Minute
	trustFor   = renewAfter + time.Minute
)

type trust struct {
	trusted    bool
	answeredAt proto.Time
	floor      uint64 // lower counters are stale
	nonce      uint64 // of the open challenge, or zero
	challenges int
	retryAt    proto.Time
	nonceAt    proto.Time
	theirNonce uint64
	releasing  bool
	held       []heldFrame
}

type heldFrame struct {
	Frame
	content []byte
}

// hold keeps a stranger's frame for when its challenge is answered.
func (s *Service) hold(p *peer, f Frame, content []byte) {
	if len(p.held) == maxHeld {
		p.held = p.held[1:]
		s.Count(DropUnconfirmed)
	}
	p.held = append(p.held, heldFrame{f, content})
	s.each(content, func(kind proto.Kind, body []byte) error { return s.handshake(p, kind, body) })
	if !p.trusted {
		return
	}
	held := p.held
	p.held = nil
	for _, h := range held {
		if h.Counter < p.floor {
			s.Count(DropUnconfirmed)
			continue
		}
		p.releasing = true
		s.accept(p, h.Frame, h.content)
		p.releasing = false
	}
}

func (s *Service) challengeIfDue(p *peer, byMulticast bool) {
	now := s.env.Now()
	if p.trusted {
		age := now.Sub(p.answeredAt)
		if age < renewAfter {
			return
		}
		p.trusted = age < trustFor
	}
	if now < p.retryAt || s.challengesUntil > now.Add(256*challengeGap) {
		return
	}
	s.challengesUntil = max(s.challengesUntil, now).Add(challengeGap)
	// An answer that comes after its challenge was renewed proves too little.
	if p.nonce == 0 || now.Sub(p.nonceAt) > slowestRetry {
		p.nonce, p.nonceAt = s.env.Rand.Uint64()|1, now
	}
	p.retryAt = now.Add(min((firstRetry+time.Duration(s.peers.Len())*retryPerPeer)<<min(p.challenges, 10), slowestRetry))
	unhurried := p.challenges == 0 && byMulticast && len(p.waiting) == 0 && s.Unhurried != nil && s.Unhurried(p.id)
	p.challenges++
	var w proto.Writer
	w.Uint64(p.nonce)
	w.Bool(unhurried)
	if unhurried {
		p.retryAt = now.Add(unhurriedRetry)
	}
	s.greet(p, kindChallenge, w, unhurried, len(p.waiting) > 0)
}

// greet sends a handshake message by the cheapest way that is quick enough.
func (s *Service) greet(p *peer, kind proto.Kind, body []byte, unhurried, byUnicast bool) {
	switch {
	case unhurried:
		s.Mention(p.id, kind, body)
	case byUnicast:
		s.post(p, s.whole(kind, body), false)
	default:
		s.gather(p, s.whole(kind, body))
	}
}

// gather multicasts a handshake message after a wait that grows with the crowd.
// Nodes that all meet at once then send a few full frames each, not one for
// every pair.
func (s *Service) gather(p *peer, m message) {
	m.to = p.id
	if s.gathered = append(s.gathered, m); len(s.gathered) > 1 {
		return
	}
	wait := time.Duration(2+s.peers.Len()) * time.Millisecond
	s.env.After(s.env.Between(wait/2, wait*2), func() {
		s.multicast, s.gathered = append(s.multicast, s.gathered...), nil
	})
}

func (s *Service) handshake(p *peer, kind proto.Kind, body []byte) error {
	if p.releasing {
		return nil // read when the frame was held
	}
	r := proto.NewReader(body)
	switch kind {
	case kindChallenge:
		if nonce, unhurried := r.Uint64(), r.Bool(); r.Err() == nil {
			s.answer(p, nonce, unhurried)
		}
	case kindAnswer:
		nonce, floor, name := r.Uint64(), r.Uint(), r.Name()
		if r.Err() == nil && nonce == p.nonce && nonce != 0 && s.env.Since(p.nonceAt) <= 2*slowestRetry {
			p.trusted, p.answeredAt, p.floor, p.name = true, s.env.Now(), floor, name
			p.nonce, p.challenges, p.retryAt = 0, 0, 0
			tell(s.onProof, p.id)
		}
	case kindClash:
		if proto.BootID(r.Uint64()) == s.env.Boot {
			s.Clashed()
		}
	case kindName:
		if name := r.Name(); r.Err() == nil {
			p.name = name
		}
	}
	return r.Err()
}

// answer prefers unicast for a challenger in a hurry, which also has both kernels
// learn the other's hardware address before anything urgent needs it. If the
// challenge comes again, that may be what failed.
func (s *Service) answer(p *peer, nonce uint64, unhurried bool) {
	s.turnMarks()
	var w proto.Writer
	w.Uint64(nonce)
	w.Uint(s.marks[0])
	w.Text(s.env.Name)
	again := nonce == p.theirNonce
	p.theirNonce = nonce
	s.greet(p, kindAnswer, w, unhurried && !again, !again && s.peers.Len() <= crowded)
	if !p.trusted && !again && p.challenges > 2 {
		p.retryAt = 0 // it hears us at last
	}
}

func (s *Service) turnMarks() {
	age := s.env.Since(s.markedAt)
	if age < freshFor {
		return
	}
	s.marks, s.markedAt = [2]uint64{s.marks[1], s.counter + 1}, s.env.Now()
	if age > 3*freshFor {
		s.marks[0] = s.marks[1]
	}
}

// introduce adds our name to a frame while we hear nobody, so that those who
// hear us can say whose link works one way.
func (s *Service) introduce() {
	if s.peers.Len() == 0 {
		var w proto.Writer
		w.Text(s.env.Name)
		s.Multicast(kindName, w)
	}
}

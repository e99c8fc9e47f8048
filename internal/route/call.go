package route

import (
	"errors"
	"maps"
	"time"

	"manetd/internal/link"
	"manetd/internal/proto"
)

const (
	maxCalls      = 4096 // open at once, made or served for one caller
	maxCallers    = 4096
	maxReplyBytes = 8 << 20 // kept for repeats, over all callers
	firstCallWait = 120 * time.Millisecond
	maxCallWait   = 2 * time.Second
	callerLife    = 10 * time.Minute
	replyLife     = time.Minute
	byteTime      = 8 * time.Microsecond // allowed for each byte and hop
)

// Why a call can fail.
var (
	ErrTimeout     = errors.New("no answer in time")
	ErrUnsupported = errors.New("the node runs a release that lacks this request")
	ErrBusy        = errors.New("too many requests are open")
)

// Server answers a call, now or later, by calling reply once.
type Server func(from proto.NodeID, body []byte, reply func([]byte)) error

type calls struct {
	servers    [256]Server
	last       uint64
	oldest     uint64 // no call below it is open
	waiting    map[uint64]*call
	callers    map[proto.NodeID]*caller
	replyBytes int
}

type call struct {
	to    proto.NodeID
	timer *proto.Timer
	done  func([]byte, error)
}

// caller is what a server remembers so as to run each call once.
type caller struct {
	oldest  uint64
	at      proto.Time
	replies map[uint64]*reply
}

type reply struct {
	wire  []byte     // nil until the server has answered
	again proto.Time // no repeat before: the last copy may still be on its way
}

// Serve names the function that answers calls of a kind. It runs at most once
// for each call.
func (s *Service) Serve(kind proto.Kind, serve Server) { s.servers[kind] = serve }

// Call sends a request until it is answered or the timeout has passed, and
// calls done later. After ErrTimeout the request may or may not have run.
func (s *Service) Call(to proto.NodeID, kind proto.Kind, body []byte, class proto.Class, timeout time.Duration, done func(reply []byte, err error)) {
	if len(s.waiting) >= maxCalls {
		s.env.After(0, func() { done(nil, ErrBusy) })
		return
	}
	s.last++
	id, end := s.last, s.env.Now().Add(timeout)
	c := &call{to: to, done: done}
	s.waiting[id] = c
	for s.waiting[s.oldest] == nil {
		s.oldest++
	}
	w := proto.Writer{byte(kind), byte(class)}
	w.Uint(id)
	w.Uint(id - s.oldest)
	w.Raw(body)
	wait := firstCallWait
	send := func() {
		s.Send(to, kindCall, w, class)
		c.timer.At(min(s.env.Now().Add(wait+s.crossing(to, w)), end))
		wait = min(2*wait, maxCallWait)
	}
	c.timer = s.env.NewTimer(func() {
		if s.env.Now() < end {
			send()
			return
		}
		delete(s.waiting, id)
		done(nil, ErrTimeout)
	})
	send()
}

// crossing is a generous guess at how long a message takes to reach a node.
func (s *Service) crossing(to proto.NodeID, message []byte) time.Duration {
	hops, known := s.Hops(to)
	if !known {
		hops = 4
	}
	return time.Duration(hops) * (s.links.Link.RoundTrip() + time.Duration(len(message))*byteTime)
}

func (s *Service) receiveCall(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	kind, class, id, back := proto.Kind(r.Byte()), min(proto.Class(r.Byte()), proto.Bulk), r.Uint(), r.Uint()
	if r.Err() != nil || back > id {
		return proto.ErrMalformed
	}
	c := s.callerOf(from, id-back)
	if c == nil || id < c.oldest {
		return nil
	}
	send := func(kept *reply) {
		kept.again = s.env.Now().Add(s.crossing(from, kept.wire))
		s.Send(from, kindReply, kept.wire, class)
	}
	if kept := c.replies[id]; kept != nil {
		if kept.wire != nil && s.env.Now() >= kept.again {
			send(kept)
		}
		return nil
	}
	if len(c.replies) >= 2*maxCalls || s.replyBytes > maxReplyBytes && len(c.replies) > 0 {
		s.links.Link.Count(link.DropOverflow)
		return nil
	}
	kept := &reply{}
	c.replies[id] = kept
	answer := func(served bool, result []byte) {
		w := proto.Writer{byte(kind)}
		w.Bool(served)
		w.Uint(id)
		w.Raw(result)
		if c.replies[id] == kept && kept.wire == nil {
			kept.wire = w
			s.replyBytes += len(w)
			send(kept)
		}
	}
	if s.servers[kind] == nil {
		answer(false, nil)
		return link.ErrUnknownKind
	}
	return s.servers[kind](from, r.Rest(), func(result []byte) { answer(true, result) })
}

// callerOf also drops the replies that the caller no longer waits for.
func (s *Service) callerOf(id proto.NodeID, oldest uint64) *caller {
	c := s.callers[id]
	if c == nil {
		if len(s.callers) >= maxCallers {
			s.links.Link.Count(link.DropOverflow)
			return nil
		}
		c = &caller{replies: map[uint64]*reply{}}
		s.callers[id] = c
		s.prune.Within(pruneEvery)
	}
	c.at = s.env.Now()
	if oldest > c.oldest {
		c.oldest = oldest
		for id, kept := range c.replies {
			if id < oldest {
				s.replyBytes -= len(kept.wire)
				delete(c.replies, id)
			}
		}
	}
	return c
}

// forgetCallers frees old replies, and remembers for longer that they ran.
func (s *Service) forgetCallers() {
	maps.DeleteFunc(s.callers, func(_ proto.NodeID, c *caller) bool {
		if s.env.Since(c.at) > replyLife {
			for _, kept := range c.replies {
				s.replyBytes -= len(kept.wire)
				kept.wire = nil
			}
		}
		return s.env.Since(c.at) > callerLife
	})
}

func (s *Service) receiveReply(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	_, served, id := r.Byte(), r.Bool(), r.Uint()
	c := s.waiting[id]
	if r.Err() != nil || c == nil || c.to != from {
		return r.Err()
	}
	c.timer.Stop()
	delete(s.waiting, id)
	if served {
		c.done(r.Rest(), nil)
	} else {
		c.done(nil, ErrUnsupported)
	}
	return nil
}

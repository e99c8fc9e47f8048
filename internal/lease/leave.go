package lease

import (
	"errors"
	"time"
)

const (
	leaveTimeout = 2 * time.Second
	pollGap      = 20 * time.Millisecond
)

var errNotHeard = errors.New("the voters did not confirm that this node has left, so others may wait for its lease to end")

// Leave ends the session without waiting for its lease, and passes the lead to
// another voter. Call it only once no client acts on a grant. The node keeps its
// vote, and takes no new session until Resume. done is called later.
func (s *Service) Leave(done func(error)) {
	s.own.left = true
	s.abandon()
	s.own.resignAfter = 0
	s.leaderInReach(true)
	s.changed()
	inReach := s.lead != nil || s.leader.heard != 0 && s.env.Since(s.leader.heard) < Length
	s.poll(leaveTimeout, func(late bool) bool {
		switch {
		case !s.own.left:
			done(errors.New("the node was told to resume before it had left"))
		case s.own.listed != 0 && (late || !inReach):
			done(errNotHeard)
		case s.own.listed != 0, !late && s.lead != nil && s.lead.handOver():
			return false
		default:
			done(nil)
		}
		return true
	})
}

// Resume undoes Leave. done is called later: once the node has a lease again, or
// has waited for one in vain. It then goes on asking.
func (s *Service) Resume(done func()) {
	if s.own.left {
		s.own.left = false
		s.leaderInReach(true)
		s.changed()
	}
	s.poll(leaveTimeout, func(late bool) bool {
		if !late && s.readiness() == noLease {
			return false
		}
		done()
		return true
	})
}

// poll calls step now and then until it reports that it has finished, which it
// must once late is true. It serves operators' requests, which are rare.
func (s *Service) poll(timeout time.Duration, step func(late bool) bool) {
	deadline := s.env.Now().Add(timeout)
	var again func()
	again = func() {
		if !step(s.env.Now() >= deadline) {
			s.env.After(pollGap, again)
		}
	}
	s.env.After(0, again)
}

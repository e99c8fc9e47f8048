package slot

import (
	"time"

	"manetd/internal/lease"
	"manetd/internal/proto"
)

const (
	opRoom       = 512 // more than the longest op
	proposeRetry = 200 * time.Millisecond
)

// batch gathers the ops of one event into one command.
type batch struct {
	command proto.Writer
	done    []func(error)
}

// propose submits an op. done runs when the local locks show its outcome.
func (s *Service) propose(o op, done func(error)) {
	if len(s.batch.command) > lease.MaxCommand-opRoom {
		s.flush()
	}
	o.write(&s.batch.command)
	s.batch.done = append(s.batch.done, done)
	s.soon.Within(0)
}

func (s *Service) flush() {
	b := s.batch
	if len(b.done) == 0 {
		return
	}
	s.batch = batch{}
	s.stats.Proposals++
	s.lease.Propose(b.command, func(err error) {
		s.settle()
		for _, done := range b.done {
			done(err)
		}
	})
}

// pursue proposes an op that follows from a lock's state, unless it is under
// way. The lock is looked at again afterwards, so a failed op is repeated for as
// long as it still follows.
func (s *Service) pursue(name string, o op) {
	key := pursuit{name, o.kind, o.slot}
	if s.pursuing[key] || s.lease.Session() == 0 {
		return
	}
	s.pursuing[key] = true
	again := func() {
		delete(s.pursuing, key)
		s.touch(name)
	}
	s.propose(o, func(err error) {
		if err != nil {
			s.env.After(proposeRetry, again)
		} else {
			again()
		}
	})
}

type pursuit struct {
	name string
	kind opKind
	slot int
}

package slot

import (
	"time"

	"manetd/internal/proto"
)

const (
	messageTime = time.Millisecond // that a message is reckoned to keep the way busy
	maxBacklog  = 5 * time.Second
)

// pace reckons how long this node's lock messages queue. A node with many busy
// locks waits that much longer before it repeats one, or the repeats would fill
// the air and cause more of them.
type pace struct{ clearAt proto.Time }

// Spend notes that so many messages were sent.
func (s *Service) Spend(messages int) {
	s.pace.clearAt = s.env.Now().Add(min(s.Backlog()+time.Duration(messages)*messageTime, maxBacklog))
}

// Backlog returns how long the messages that were noted may take to get through.
func (s *Service) Backlog() time.Duration { return max(s.pace.clearAt.Sub(s.env.Now()), 0) }

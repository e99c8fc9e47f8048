package slot

import "manetd/internal/proto"

// The messages that a test can hold back.
var (
	KindHandOff = kindHandOff
	KindReport  = kindReport
	KindTaken   = kindTaken
)

// HoldBack keeps the messages of a kind from this node until deliver is called.
func (s *Service) HoldBack(kind proto.Kind) (deliver func()) {
	handler := map[proto.Kind]func(proto.NodeID, []byte) error{
		kindHandOff: s.onHandOff, kindReport: s.onReport, kindTaken: s.onTaken,
	}[kind]
	var held []func()
	s.links.Route.Handle(kind, func(from proto.NodeID, body []byte) error {
		held = append(held, func() { _ = handler(from, body) })
		return nil
	})
	return func() {
		s.links.Route.Handle(kind, handler)
		for _, receive := range held {
			receive()
		}
	}
}

// Wear brings slot n's count to just short of its end.
func (l *Lock) Wear(n int) { l.tokens[n].fence |= maxCount - 1 }

// Table returns the replicated state.
func (s *Service) Table() interface {
	Snapshot() []byte
	Restore([]byte) error
} {
	return &s.table
}

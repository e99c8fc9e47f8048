package lease

import (
	"time"

	"manetd/internal/proto"
)

// proposals are this session's commands that the replica has not yet applied.
// They are numbered from 1, and the leader takes them only in that order.
type proposals struct {
	pending []proposal
	applied uint64 // the number of the one before pending[0]
	sent    int    // how many of pending are on their way
	retries int
	timer   *proto.Timer
}

type proposal struct {
	command []byte
	done    func(error)
}

// Propose has every replica apply a command once, after this session's earlier
// ones and before its end, or not at all. It tries for as long as the session
// lasts. done may be nil; it is called later, after this replica's Apply.
func (s *Service) Propose(command []byte, done func(error)) {
	p := &s.proposals
	switch {
	case len(command) > MaxCommand:
		s.env.Finish(done, ErrTooLarge)
	case s.own.ID == 0:
		s.env.Finish(done, ErrNoSession)
	case len(p.pending) >= MaxPending:
		s.env.Finish(done, ErrBusy)
	default:
		p.pending = append(p.pending, proposal{command, done})
		if p.sent == len(p.pending)-1 {
			p.timer.Within(0)
		}
	}
}

// restart sends everything again, to a new leader.
func (p *proposals) restart() {
	p.sent, p.retries = 0, 0
	if len(p.pending) > 0 {
		p.timer.Within(0)
	}
}

// sendProposals sends what is new, up to a window of bytes, or else all again.
func (s *Service) sendProposals() {
	p := &s.proposals
	if len(p.pending) == 0 {
		return
	}
	fits, size := 1, len(p.pending[0].command)
	for fits < len(p.pending) && size+len(p.pending[fits].command) <= MaxCommand {
		size += len(p.pending[fits].command)
		fits++
	}
	if p.sent >= fits {
		p.sent = 0
		p.retries++
	}
	if s.leader.node != 0 && s.env.Since(s.leader.heard) < Length {
		w := s.header()
		w.Uint(uint64(s.own.ID))
		w.Uint(p.applied + uint64(p.sent))
		w.Count(fits - p.sent)
		for _, next := range p.pending[p.sent:fits] {
			w.Bytes(next.command)
		}
		s.send(s.leader.node, kindPropose, w)
	}
	p.sent = fits
	gap := 250*time.Millisecond<<min(p.retries, 2) + time.Duration(size)*30*time.Microsecond
	p.timer.After(s.env.Between(gap, gap*5/4))
}

// settleProposals finishes those that the replica has applied.
func (s *Service) settleProposals() {
	p := &s.proposals
	r := s.table.find(s.own.ID)
	if r == nil || r.applied <= p.applied {
		return
	}
	n := int(min(r.applied-p.applied, uint64(len(p.pending))))
	for _, applied := range p.pending[:n] {
		s.env.Finish(applied.done, nil)
	}
	clear(p.pending[:n])
	p.pending, p.applied, p.sent, p.retries = p.pending[n:], r.applied, max(p.sent-n, 0), 0
	if len(p.pending) == 0 {
		p.timer.Stop()
	} else if p.sent == 0 {
		p.timer.Within(0)
	}
}

func (s *Service) failProposals() {
	for _, lost := range s.proposals.pending {
		s.env.Finish(lost.done, ErrEnded)
	}
	s.proposals.timer.Stop()
	s.proposals = proposals{timer: s.proposals.timer}
}

func (s *Service) onPropose(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, id, before := readCluster(r), SessionID(r.Uint()), r.Uint()
	commands := make([][]byte, r.Count(MaxPending))
	for i := range commands {
		if commands[i] = r.Bytes(); len(commands[i]) > MaxCommand {
			r.Fail()
		}
	}
	if r.Err() != nil {
		return r.Err()
	}
	t := s.tenantOf(from, cluster, id)
	if t == nil || before > t.proposed {
		return nil
	}
	if before < s.table.find(id).applied {
		s.tell(from) // it missed the commit
	}
	for _, command := range commands[min(t.proposed-before, uint64(len(commands))):] {
		if !s.lead.command(id, command) {
			break
		}
		t.proposed++
	}
	return nil
}

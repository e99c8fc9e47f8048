package lease

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"manetd/internal/lease/consensus"
	"manetd/internal/proto"
)

// A log entry is a run of operations, each a code and its fields. They have no
// lengths, because none may be skipped.
const (
	opJoin        byte = iota + 1 // identity, the stamp of the request
	opEnd                         // sessions; starts a view
	opCommand                     // session, command
	opAddVoter                    // id, name
	opRemoveVoter                 // id
	opLevel                       // level
	opReopen                      // ends a forced recovery, and every session; starts a view
)

const maxLevel = 255

// apply carries out the entry that follows the table's last.
func (s *Service) apply(e consensus.Entry) {
	t := s.table
	if s.lead != nil && e.Term > s.lead.term {
		s.raft.StepDown()
	}
	t.index = e.Index
	s.log.keep(e)
	if e.Term > t.term {
		t.term = e.Term
		s.startView(nil)
	}
	for r := proto.NewReader(e.Data); r.More(); {
		if err := s.operate(r); err != nil {
			s.halt(fmt.Errorf("log entry %d: %w", e.Index, err))
			return
		}
	}
}

func (s *Service) operate(r *proto.Reader) error {
	t := s.table
	var act func()
	switch op := r.Byte(); op {
	case opJoin:
		who, stamp := readIdentity(r), r.Uint()
		act = func() { s.startSession(who, stamp) }
	case opEnd:
		ids := readSessions(r)
		act = func() { s.startView(ids) }
	case opCommand:
		from, command := SessionID(r.Uint()), r.Bytes()
		if r.Err() == nil {
			return s.runCommand(from, command)
		}
	case opAddVoter:
		added := seat{id: r.Uint64(), name: r.Name()}
		act = func() { s.setVoters(append(t.voters, added)) }
	case opRemoveVoter:
		id := r.Uint64()
		act = func() { s.setVoters(slices.DeleteFunc(t.voters, func(v seat) bool { return v.id == id })) }
	case opLevel:
		level := r.Count(maxLevel)
		act = func() { t.level = max(t.level, level) }
	case opReopen:
		act = s.reopen
	default:
		return fmt.Errorf("operation %d is unknown", op)
	}
	if r.Err() != nil {
		return errors.New("an operation cannot be read")
	}
	act()
	return nil
}

func writeSessions(w *proto.Writer, ids []SessionID) {
	w.Count(len(ids))
	var previous SessionID
	for _, id := range ids {
		w.Uint(uint64(id - previous))
		previous = id
	}
}

// readSessions reads ids that were written in rising order.
func readSessions(r *proto.Reader) []SessionID {
	ids := make([]SessionID, r.Len())
	var id SessionID
	for i := range ids {
		id += SessionID(r.Uint())
		ids[i] = id
	}
	return ids
}

func (s *Service) entry(from Session) Entry {
	t := s.table
	return Entry{Index: t.index, View: t.view, From: from, Level: t.level, epoch: &t.epoch}
}

func (s *Service) startSession(who Session, stamp uint64) {
	t := s.table
	t.lastSession++
	who.ID = t.lastSession
	t.sessions = append(t.sessions, record{Session: who, seen: s.env.Now()})
	if s.Leading() {
		s.lead.admit(t.sessions[len(t.sessions)-1])
	}
	if who.Boot == s.env.Boot {
		s.listed(who)
		// Whoever ends this session must first apply this entry, which was made
		// after the request left, and then wait a whole lease.
		s.extend(who.ID, s.stampTime(stamp), Length)
	}
}

// startView removes the sessions, given in rising order, and tells the machine.
func (s *Service) startView(ids []SessionID) {
	t := s.table
	s.settleProposals()
	var ended []Session
	t.sessions = slices.DeleteFunc(t.sessions, func(r record) bool {
		_, goes := slices.BinarySearch(ids, r.ID)
		if goes {
			ended = append(ended, r.Session)
		}
		return goes
	})
	t.view++
	s.stats.SessionsEnded += uint64(len(ended))
	for _, session := range ended {
		if s.Leading() {
			s.lead.dismiss(session)
		}
		if session.ID == s.own.listed {
			s.unlisted()
		}
	}
	s.machine.OnView(s.entry(Session{}), ended)
}

func (s *Service) reopen() {
	ids := make([]SessionID, len(s.table.sessions))
	for i, r := range s.table.sessions {
		ids[i] = r.ID
	}
	s.table.recovering = false
	s.startView(ids)
}

func (s *Service) runCommand(from SessionID, command []byte) error {
	r := s.table.find(from)
	if r == nil {
		return nil
	}
	r.applied++
	return s.machine.Apply(s.entry(r.Session), command)
}

func (s *Service) setVoters(voters []seat) {
	slices.SortFunc(voters, func(a, b seat) int { return cmp.Compare(a.name, b.name) })
	s.table.voters = voters
	s.forgetPromises()
	s.env.Log.Info("the voters have changed", "voters", s.table.voterNames())
}

// restore replaces the table and the machine's state.
func (s *Service) restore(t *table, machine []byte) {
	s.raft.StepDown()
	old := s.table
	if old != nil && old.cluster != t.cluster {
		s.abandon()
		s.own.listed, s.leader, s.log.target = 0, leaderNews{}, 0
		s.own.voucher, s.voting.highest, s.voting.promisedTerm = voucher{}, 0, 0
	}
	if old == nil || old.cluster != t.cluster {
		s.adopted = s.env.Now()
		s.env.Log.Info("joined a cluster", "cluster", t.cluster, "voters", t.voterNames())
	}
	s.table = t
	s.log.reset()
	s.forgetPromises()
	s.stats.Snapshots++
	if s.own.listed != 0 && t.find(s.own.listed) == nil {
		s.unlisted()
	}
	if err := s.machine.Restore(machine); err != nil {
		s.halt(fmt.Errorf("the snapshot at entry %d: %w", t.index, err))
		return
	}
	for _, r := range t.sessions {
		if r.Boot == s.env.Boot && r.ID != s.own.listed && !t.recovering {
			s.listed(r.Session)
		}
	}
}

// halt stops the replica at something that it cannot understand. Going on
// without it could make this node disagree about who holds a lock.
func (s *Service) halt(cause error) {
	s.halted = cause
	s.env.Log.Error("this node takes no more locks until it is upgraded", "cause", cause)
	s.raft.StepDown()
	s.abandon()
	s.changed()
}

package lease

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

// sweepGap lets sessions that end at nearly one time share a view.
const sweepGap = 50 * time.Millisecond

// tenant is a session as the leader sees it.
type tenant struct {
	until    proto.Time // no lease from this leader runs past it
	ending   bool       // its end is proposed, so it is never renewed again
	proposed uint64     // how many of its commands are in the log or on their way
}

// renewal is a request that waits for the voters' promises.
type renewal struct {
	from    proto.NodeID
	session SessionID
	stamp   uint64
	heard   proto.Time
}

// admit starts watching a session. Its node took a lease from the entry that
// started it, before this replica saw that entry.
func (l *leadership) admit(r record) {
	t := &tenant{proposed: r.applied}
	l.tenants[r.ID], l.byBoot[r.Boot] = t, r.ID
	l.cover(t, r.seen, Length)
}

func (l *leadership) dismiss(session Session) {
	delete(l.tenants, session.ID)
	delete(l.byBoot, session.Boot)
}

// cover keeps a session alive through a lease that counts from before heard.
func (l *leadership) cover(t *tenant, heard proto.Time, length time.Duration) {
	wait := stretch(length)
	if l.cfg.Fault == EarlyExpiry {
		wait = length / 3
	}
	t.until = max(t.until, heard.Add(wait))
	if at := max(t.until, l.quiet); at < l.sweep.Due() {
		l.sweep.At(at)
	}
}

// grace keeps every session for a while longer.
func (l *leadership) grace() {
	if l.cfg.Fault == NoTakeoverWait {
		return
	}
	for _, t := range l.tenants {
		t.until = max(t.until, l.env.Now().Add(takeoverGrace))
	}
}

// renewable reports whether a session may be given more time.
func (l *leadership) renewable(t *tenant) bool {
	return t != nil && !l.table.recovering && (!t.ending || l.cfg.Fault == RenewExpiring)
}

// expire proposes the end of the sessions whose leases have surely run out. It
// never runs before quiet.
func (l *leadership) expire() {
	if l.table.recovering {
		if !l.sealed {
			l.sealed = true
			l.enqueue([]byte{opReopen}, 0)
		}
		return
	}
	var due []SessionID
	next := proto.Never
	for _, r := range l.table.sessions {
		switch t := l.tenants[r.ID]; {
		case t.ending:
		case t.until <= l.env.Now():
			due = append(due, r.ID)
		default:
			next = min(next, t.until)
		}
	}
	l.sweep.At(max(next, l.env.Now().Add(sweepGap)))
	if len(due) > 0 {
		l.endSessions(due)
	}
}

func (l *leadership) endSessions(ids []SessionID) {
	for _, id := range ids {
		l.tenants[id].ending = true
	}
	op := proto.Writer{opEnd}
	writeSessions(&op, ids)
	l.enqueue(op, 0)
}

// serves reports whether this node leads the cluster that a request is for. If
// not, it tells the sender what it knows.
func (s *Service) serves(from proto.NodeID, cluster ClusterID) bool {
	if !s.Saw(from, cluster, 0) {
		if slices.Contains(s.replica().retired, cluster) {
			s.tell(from)
		}
		return false
	}
	if !s.Leading() && from != s.env.ID && s.leader.node != 0 {
		s.tell(from)
	}
	return s.Leading()
}

// tenantOf returns the session that a request is for, if this leader has it.
func (s *Service) tenantOf(from proto.NodeID, cluster ClusterID, id SessionID) *tenant {
	if !s.serves(from, cluster) {
		return nil
	}
	t := s.lead.tenants[id]
	if t == nil {
		s.tell(from) // its replica will show it the end
	}
	return t
}

func (s *Service) onJoin(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, who, stamp := readCluster(r), readIdentity(r), r.Uint()
	if r.Err() != nil || !s.serves(from, cluster) {
		return r.Err()
	}
	if s.lead.byBoot[who.Boot] != 0 {
		s.tell(from) // it missed the commit
	}
	s.lead.join(who, stamp)
	return nil
}

func (l *leadership) join(who Session, stamp uint64) {
	if _, known := l.byBoot[who.Boot]; known || l.table.recovering || len(l.byBoot) >= MaxSessions {
		return
	}
	l.byBoot[who.Boot] = 0
	op := proto.Writer{opJoin}
	writeIdentity(&op, who)
	op.Uint(stamp)
	l.enqueue(op, joinWait+time.Duration(min(len(l.byBoot), 1000))*200*time.Microsecond)
}

func (s *Service) onResign(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, id := readCluster(r), SessionID(r.Uint())
	if r.Err() != nil {
		return r.Err()
	}
	if t := s.tenantOf(from, cluster, id); t != nil && !t.ending {
		s.lead.endSessions([]SessionID{id})
	}
	return nil
}

func (s *Service) onRenew(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster := readCluster(r)
	request := renewal{from: from, session: SessionID(r.Uint()), stamp: r.Uint(), heard: s.env.Now()}
	if r.Err() != nil || s.tenantOf(from, cluster, request.session) == nil {
		return r.Err()
	}
	if l := s.lead; !l.answer(request) {
		l.waiting = slices.DeleteFunc(l.waiting, func(old renewal) bool { return old.session == request.session })
		l.waiting = append(l.waiting, request)
		l.confirm()
	}
	return nil
}

// answer reports whether the request is dealt with.
func (l *leadership) answer(r renewal) bool {
	t := l.tenants[r.session]
	if !l.renewable(t) {
		return true
	}
	length := l.longest(r.heard)
	if length < shortestGrant {
		return false
	}
	l.cover(t, r.heard, length)
	w := l.header()
	w.Uint(l.term)
	w.Uint(l.table.index)
	w.Uint(uint64(r.session))
	w.Uint(r.stamp)
	w.Millis(length)
	l.send(r.from, kindGrant, w)
	return true
}

func (l *leadership) answerWaiting() { l.waiting = slices.DeleteFunc(l.waiting, l.answer) }

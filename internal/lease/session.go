package lease

import (
	"time"

	"manetd/internal/proto"
)

// idleTries is how often a node that holds nothing asks a leader that it does
// not hear. A whole partition that kept asking would fill the air with searches.
const idleTries = 2

// ownSession is this node's session and lease.
type ownSession struct {
	Session            // zero if there is none
	listed  SessionID  // what the table has for this boot: the same, or one that was given up
	since   uint64     // an index at which the table had it
	expiry  proto.Time // of the lease
	// abandoned is the last session that was given up in each cluster. The table
	// may go on listing it for a while, but it is never taken up again.
	abandoned map[ClusterID]SessionID
	// resignAfter is when no client can still be acting on such a session.
	resignAfter proto.Time

	hold    bool
	left    bool
	tries   int // requests since the last answer
	unheard int // requests since the leader was last heard
	timer   *proto.Timer
	lapse   *proto.Timer

	voucher voucher
	pulses  pulseMarks
}

// Session returns this node's session, or zero.
func (s *Service) Session() SessionID { return s.own.ID }

// LeaseExpiry returns until when the session is sure to live, or zero. The time
// may have passed while the session goes on.
func (s *Service) LeaseExpiry() proto.Time { return s.own.expiry }

// Hold says whether anything depends on this node's lease just now. If so, the
// lease is renewed earlier and with more persistence.
func (s *Service) Hold(hold bool) {
	if s.own.hold != hold {
		s.own.hold = hold
		s.leaderInReach(hold && s.own.tries > 0)
	}
}

// A stamp names the instant before a request left. It is rounded down, which
// only shortens the lease that is counted from it.
func (s *Service) stamp() uint64 { return uint64(s.env.Since(s.env.Started).Milliseconds()) }

func (s *Service) stampTime(stamp uint64) proto.Time {
	return s.env.Started.Add(time.Duration(min(stamp, s.stamp())) * time.Millisecond)
}

// listed takes up the session that the table shows for this boot.
func (s *Service) listed(session Session) {
	o := &s.own
	o.listed, o.tries = session.ID, 0
	if o.left || session.ID <= o.abandoned[s.table.cluster] {
		return
	}
	o.Session, o.since = session, s.table.index
	s.stats.Sessions++
	s.env.Log.Debug("session started", "session", session.ID)
	s.emit(func(e Events) { callWith(e.Started, session) })
}

// unlisted is called when the table no longer has this boot's session.
func (s *Service) unlisted() {
	if s.own.ID != 0 {
		s.env.Log.Warn("the voters have ended this node's session", "session", s.own.ID)
	}
	s.own.listed, s.own.tries = 0, 0
	s.abandon()
}

// abandon stops using the session, for good.
func (s *Service) abandon() {
	o := &s.own
	ended := o.Session
	if ended.ID == 0 {
		return
	}
	if o.abandoned == nil {
		o.abandoned = map[ClusterID]SessionID{}
	}
	o.abandoned[s.table.cluster] = ended.ID
	o.Session, o.resignAfter, o.expiry, o.voucher.length = Session{}, o.expiry, 0, 0
	o.lapse.Stop()
	o.tries = 0
	s.scheduleRenewal()
	s.failProposals()
	s.emit(func(e Events) { callWith(e.Ended, ended) })
}

// extend counts a lease from a moment before it was given.
func (s *Service) extend(id SessionID, from proto.Time, length time.Duration) {
	o := &s.own
	if s.cfg.Fault == LeaseFromArrival {
		from = s.env.Now()
	}
	expiry := from.Add(min(length, Length))
	if id == 0 || id != o.ID || expiry <= max(o.expiry, s.env.Now()) {
		return
	}
	o.expiry = expiry
	o.lapse.At(expiry)
	if expiry.Sub(s.env.Now()) > s.margin() {
		o.tries = 0
	}
	s.scheduleRenewal()
	s.emit(func(e Events) { callWith(e.Renewed, expiry) })
}

func (s *Service) lapsed() {
	s.stats.Lapses++
	s.changed()
}

func (s *Service) margin() time.Duration {
	if s.own.hold {
		return holdMargin
	}
	return idleMargin
}

// leaderInReach is called when asking the leader has become more promising.
func (s *Service) leaderInReach(atOnce bool) {
	o := &s.own
	o.unheard = 0
	if atOnce || o.timer.Due() == proto.Never {
		o.tries = 0
	}
	s.scheduleRenewal()
}

// scheduleRenewal sets the timer for the first request; renew sets it for repeats.
func (s *Service) scheduleRenewal() {
	o := &s.own
	if o.tries > 0 {
		return
	}
	at := max(o.expiry.Add(-s.margin()), s.env.Now())
	if o.ID == 0 && o.listed != 0 {
		at = max(o.resignAfter, s.env.Now())
	}
	if !o.hold && !o.left {
		// All idle nodes are in the same plight at the same time.
		at = at.Add(s.env.Between(0, time.Duration(min(s.crowd(), 200))*time.Millisecond))
	}
	if due := o.timer.Due(); o.expiry > s.env.Now().Add(s.margin()) || at < due || o.ID == 0 && o.listed != 0 {
		o.timer.At(at)
	}
}

// renew asks the leader for whatever this node's session needs next.
func (s *Service) renew() {
	o := &s.own
	if s.table == nil || s.table.recovering || o.listed == 0 && (o.left || s.halted != nil) {
		return
	}
	if !o.hold && !o.left && o.unheard >= idleTries {
		return
	}
	switch {
	case o.hold || o.listed != o.ID:
		s.askLeader()
	case o.ID == 0 && (s.crowded() || o.tries == 0 && s.leader.node != 0):
		s.gather(plea{who: s.identity(), stamp: s.stamp()})
	case s.crowded():
		s.gather(plea{who: Session{ID: o.ID}})
	default:
		s.askLeader()
	}
	o.tries++
	o.unheard++
	gap := min(400*time.Millisecond<<min(o.tries-1, 3), 2*time.Second)
	if o.hold && o.expiry > s.env.Now() || o.left && o.tries < 10 {
		gap = 150 * time.Millisecond
	} else if o.hold {
		gap /= 2
	} else if s.crowded() {
		gap = max(gap, time.Second)
	}
	o.timer.After(s.env.Between(gap, gap*5/4))
}

func (s *Service) identity() Session {
	return Session{Boot: s.env.Boot, State: s.cfg.State, Name: s.env.Name}
}

func (s *Service) askLeader() {
	o := &s.own
	w, kind := s.header(), kindRenew
	switch {
	case o.ID != 0:
		w.Uint(uint64(o.ID))
	case o.listed != 0:
		w.Uint(uint64(o.listed))
		kind = kindResign
	default:
		writeIdentity(&w, s.identity())
		kind = kindJoin
	}
	w.Uint(s.stamp())
	if s.leader.node != 0 {
		s.send(s.leader.node, kind, w)
	}
	if o.unheard%3 == 2 || s.leader.node == 0 {
		s.askAVoter(kind, w)
	}
}

// askAVoter sends a request to a voter in reach, which names the leader if it
// does not lead itself.
func (s *Service) askAVoter(kind proto.Kind, body []byte) {
	voters := s.table.voters
	first := s.env.Rand.IntN(len(voters))
	for i := range voters {
		for _, m := range s.links.Wave.Named(voters[(first+i)%len(voters)].name) {
			if m.ID() != s.leader.node && m.ID() != s.env.ID {
				s.send(m.ID(), kind, body)
				return
			}
		}
	}
}

func (s *Service) onGrant(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, term, index := readCluster(r), r.Uint(), r.Uint()
	id, stamp, length := SessionID(r.Uint()), r.Uint(), r.Millis()
	if r.Err() != nil || !s.Saw(from, cluster, index) {
		return r.Err()
	}
	s.stats.DirectRenewals++
	s.noteLeader(term, from, true)
	s.extend(id, s.stampTime(stamp), length)
	s.changed()
	return nil
}

package lease

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

// A promise is a voter's word to a leader that, at some instant after the leader
// asked, it had seen no later term. It binds the voter to nothing, so it never
// delays an election. The leader lets no lease end later than Length + overhang
// after it asked for a majority's promises. Its successor asks a majority when
// they last promised anyone before it, and waits that long from the latest.

// confirmGap spaces the leader's direct rounds, each of which serves many renewals.
const confirmGap = 50 * time.Millisecond

// pledge is what the leader has from one other voter.
type pledge struct {
	boot    proto.BootID // whose echoes are promises too
	at      proto.Time   // when the leader asked for its latest promise
	earlier proto.Time   // no sooner than its last promise to an earlier leader
	level   int
}

// promise records that this node has given its word in a term, in answer to a
// question that is at least so old. The leader counts from its asking, so the
// next one need not wait for the time that the question spent on its way.
func (s *Service) promise(term uint64, age time.Duration) {
	v := &s.voting
	if term > v.promisedTerm {
		v.earlier, v.promisedTerm = v.promised, term
	}
	v.promised = max(v.promised, s.env.Now().Add(-age))
	if term < v.promisedTerm {
		v.earlier = v.promised
	}
}

// forgetPromises assumes the worst about the past. Once the voters have changed,
// a new majority need not include anyone from the one that promised.
func (s *Service) forgetPromises() {
	s.voting.promised, s.voting.earlier = s.env.Now(), s.env.Now()
}

// confirm asks the other voters for a promise.
func (l *leadership) confirm() {
	if l.asked != 0 && l.env.Since(l.asked) < confirmGap {
		return
	}
	l.asked = l.env.Now()
	for _, v := range l.table.voters {
		if v.id != l.raft.ID() {
			l.sendVoter(v.id, kindConfirm, l.encodeConfirm())
		}
	}
}

func (l *leadership) encodeConfirm() []byte {
	w := l.header()
	w.Uint(l.term)
	w.Uint(l.table.index)
	w.Uint(uint64(l.env.Since(l.since)))
	return w
}

func (s *Service) onConfirm(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, term, index, asked := readCluster(r), r.Uint(), r.Uint(), r.Uint()
	if r.Err() != nil || !s.Saw(from, cluster, index) {
		return r.Err()
	}
	s.noteLeader(term, from, true)
	if !s.seated() || s.raft.Term() <= term && !s.raft.Follows(term) {
		return nil
	}
	if s.raft.Term() == term {
		s.promise(term, 0)
	}
	w := s.header()
	w.Uint(s.raft.Term())
	w.Uint(term)
	w.Uint(asked)
	w.Uint64(s.raft.ID())
	w.Uint64(uint64(s.env.Boot))
	w.Millis(min(s.env.Since(s.voting.earlier), time.Minute))
	w.Count(s.level)
	s.send(from, kindPromise, w)
	return nil
}

func (s *Service) onPromise(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, theirs, term, asked := readCluster(r), r.Uint(), r.Uint(), r.Uint()
	id, boot, age, level := r.Uint64(), proto.BootID(r.Uint64()), r.Millis(), r.Count(maxLevel)
	l := s.lead
	if r.Err() != nil || !s.Saw(from, cluster, 0) || l == nil || term != l.term {
		return r.Err()
	}
	if _, votes := s.table.seatOf(id); !votes || asked > uint64(s.env.Since(l.since)) {
		return nil
	}
	if theirs != term {
		// That voter can follow nobody until there is a later term.
		s.raft.StepDown()
		s.voting.watch.After(time.Millisecond)
		return nil
	}
	s.heardVoter(id, from)
	p := l.pledges[id]
	if p == nil {
		p = &pledge{earlier: s.env.Now().Add(-age)}
		l.pledges[id] = p
	}
	if at := l.since.Add(time.Duration(asked)); at >= p.at {
		p.at, p.boot, p.level = at, boot, level
	}
	l.promisesChanged()
	return nil
}

// confirmed returns when the leader asked for the latest promises that make a
// majority with its own, or zero.
func (l *leadership) confirmed() proto.Time {
	if l.cfg.Fault == NoMajority {
		return l.env.Now()
	}
	times := make([]proto.Time, 0, MaxVoters)
	for _, v := range l.table.voters {
		var at proto.Time
		if v.id == l.raft.ID() {
			at = l.env.Now()
		} else if p := l.pledges[v.id]; p != nil {
			at = p.at
		}
		times = append(times, at)
	}
	slices.Sort(times)
	return times[len(times)-majority(len(times))]
}

// longest returns the longest lease that may be given to a node that counts it
// from some moment before heard.
func (l *leadership) longest(heard proto.Time) time.Duration {
	confirmed := l.confirmed()
	if confirmed == 0 {
		return 0
	}
	return max(min(confirmed.Add(Length+overhang).Sub(heard), Length), 0)
}

func (l *leadership) promisesChanged() {
	if l.tenants == nil {
		return
	}
	if l.quiet == proto.Never {
		l.findQuiet()
	}
	l.answerWaiting()
	l.raiseLevel()
}

// findQuiet works out when the earlier leaders' leases have ended, once a
// majority has answered.
func (l *leadership) findQuiet() {
	latest, answers := l.voting.earlier, 1
	for _, v := range l.table.voters {
		if p := l.pledges[v.id]; p != nil {
			latest, answers = max(latest, p.earlier), answers+1
		}
	}
	if answers < majority(len(l.table.voters)) {
		return
	}
	if l.table.recovering {
		latest = l.env.Now() // the voters that promised are gone, and nobody knows since when
	}
	l.quiet = latest.Add(stretch(Length + overhang))
	if l.cfg.Fault == NoTakeoverWait && !l.table.recovering || l.cfg.Fault == NoRecoveryWait && l.table.recovering {
		l.quiet = l.env.Now()
	}
	l.sweep.At(l.quiet)
}

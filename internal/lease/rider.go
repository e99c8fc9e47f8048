package lease

import (
	"math"
	"slices"
	"time"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	noteUnit      = 50 * time.Millisecond // of a lease's length, so that it takes one byte
	maxExceptions = 40
	maxMarks      = 256 // clusters whose pulses one boot can use; any more renew directly
)

// rider carries leases on the wave. The leader's note renews every session that
// its replica has and whose node echoed the previous pulse, but for those that it
// lists. A voter's vouching echo is its promise.
type rider struct{ *Service }

// voucher is a renewal that holds once the replica has reached its index and
// still shows the session: those that ended before are not listed as exceptions.
type voucher struct {
	index      uint64
	from       proto.Time
	length     time.Duration // zero if there is none
	exceptions []SessionID
}

// pulseMarks tell a pulse that is new from one that comes again, as when a
// neighbour that was frozen relays its backlog. The leader counted the first echo
// of a pulse, so a lease must never count from a second.
type pulseMarks struct {
	latest map[ClusterID]pulseMark
	fresh  bool // the last pulse was later than any before it
}

type pulseMark struct{ term, seq uint64 }

func (m *pulseMarks) note(cluster ClusterID, p pulseMark) {
	old, known := m.latest[cluster]
	m.fresh = (known || len(m.latest) < maxMarks) && (p.term > old.term || p.term == old.term && p.seq > old.seq)
	if m.fresh {
		m.latest[cluster] = p
	}
}

// Compose counts the promises in the roll, and renews those who are on it.
func (s rider) Compose(roll wave.Roll) []byte {
	if !s.Leading() {
		return nil
	}
	l := s.lead
	l.announced = s.env.Now()
	var length time.Duration
	var exceptions []SessionID
	if l.noted {
		l.countVouches(roll)
		length, exceptions = l.renewRoll(roll)
	}
	l.noted = true
	w := s.header()
	w.Uint(l.term)
	w.Uint(s.table.index)
	w.Count(int(length / noteUnit))
	writeSessions(&w, exceptions)

	if t := l.tenants[s.own.ID]; l.renewable(t) {
		own := l.longest(s.env.Now())
		l.cover(t, s.env.Now(), own)
		s.extend(s.own.ID, s.env.Now(), own)
		s.changed()
	}
	return w
}

func (l *leadership) countVouches(roll wave.Roll) {
	for _, v := range l.table.voters {
		p := l.pledges[v.id]
		for i, m := range roll.Members {
			switch {
			case m.Name != v.name || v.id == l.raft.ID() || !roll.Present(i):
			case p == nil || p.boot != m.Boot:
				l.introduce(m)
			case roll.Vouched(i):
				p.at = max(p.at, roll.Sent)
				l.raft.Returned(v.id)
			}
		}
	}
	l.answerWaiting()
}

// introduce asks a node with a voter's name for a promise: its echoes count only
// once it has shown that it holds the seat. One that never does is asked rarely.
func (l *leadership) introduce(m wave.Member) {
	if len(l.strangers) > 4*MaxVoters {
		clear(l.strangers)
	}
	l.strangers[m.Boot]++
	if n := l.strangers[m.Boot]; n <= 4 || n%16 == 0 {
		l.send(m.ID(), kindConfirm, l.encodeConfirm())
	}
}

func (l *leadership) renewRoll(roll wave.Roll) (length time.Duration, exceptions []SessionID) {
	if roll.Sent == 0 || l.table.recovering {
		return 0, nil
	}
	length = l.longest(roll.LastEcho).Truncate(noteUnit)
	for i, m := range roll.Members {
		id := l.byBoot[m.Boot]
		switch t := l.tenants[id]; {
		case t == nil || !roll.Present(i):
		case l.renewable(t):
			l.cover(t, roll.LastEcho, length)
		default:
			exceptions = append(exceptions, id)
		}
	}
	if len(exceptions) > maxExceptions {
		return 0, nil
	}
	slices.Sort(exceptions)
	return length, exceptions
}

// Pulse takes a renewal from the note. A node with nothing to object to vouches,
// voter or not, since that costs no bytes.
func (s rider) Pulse(p wave.Pulse) (vouch bool) {
	echoedOnce := s.own.pulses.fresh
	s.own.pulses.fresh = false
	if len(p.Note) == 0 {
		return true
	}
	r := proto.NewReader(p.Note)
	cluster, term := readCluster(r), r.Uint()
	v := voucher{index: r.Uint(), from: p.Echoed, length: time.Duration(r.Count(math.MaxUint8)) * noteUnit, exceptions: readSessions(r)}
	if r.Err() != nil {
		return false
	}
	s.own.pulses.note(cluster, pulseMark{term, p.Seq})
	source := p.Via // it has had the pulse for longer, and so is catching up already
	if s.table != nil && cluster != s.table.cluster {
		source = p.Root
	}
	if !s.Saw(source, cluster, v.index) {
		return false
	}
	s.noteLeader(term, p.Root, true)
	firstTime := echoedOnce && s.own.pulses.fresh || s.cfg.Fault == RepeatedPulse
	if firstTime && p.Present && p.Echoed != 0 && v.length > 0 {
		s.own.voucher = v
		s.redeem()
		s.changed()
	}
	// A node that has lost its seat in this boot may still be counted for it.
	if term < s.voting.highest || s.voting.rolledBack && !s.seated() || s.seated() && !s.raft.Follows(term) {
		return false
	}
	s.promise(term, p.Age)
	return true
}

// redeem turns the voucher into a lease, if the replica has come far enough.
func (s *Service) redeem() {
	v := s.own.voucher
	if v.length == 0 || s.table.index < v.index || s.halted != nil {
		return
	}
	s.own.voucher = voucher{}
	if s.own.ID != 0 && s.own.since <= v.index && !slices.Contains(v.exceptions, s.own.ID) {
		s.stats.WaveRenewals++
		s.extend(s.own.ID, v.from, v.length)
	}
}

package lease

import (
	"time"

	"manetd/internal/flood"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

const (
	maxQueued      = 1 << 20 // bytes of operations that wait for the log
	maxUncommitted = 32      // entries
	entrySize      = floodRoom - entryOverhead
	// Entries are spaced, and joins wait a little, so that many share a flood.
	entryGap = 5 * time.Millisecond
	joinWait = 25 * time.Millisecond

	handOverTimeout = time.Second
)

// leadership is what a voter keeps for one term that it has won.
type leadership struct {
	*Service
	term  uint64
	since proto.Time

	pledges   map[uint64]*pledge   // by raft id
	strangers map[proto.BootID]int // for how many pulses each has had a voter's name and no pledge
	asked     proto.Time           // when the voters were last asked directly
	noted     bool                 // the previous pulse carried a note of this term
	// quiet is when every lease from an earlier leader has ended; Never until a
	// majority has told what it promised them.
	quiet proto.Time

	tenants map[SessionID]*tenant // nil until the term's first entry is applied
	byBoot  map[proto.BootID]SessionID
	waiting []renewal
	sealed  bool // the end of a forced recovery is proposed

	queue       [][]byte
	queued      int
	last        uint64 // the index that the latest proposal will have
	flushed     proto.Time
	published   uint64
	announced   proto.Time
	levelAsked  int
	handingOver proto.Time
	change      *change

	ticked             proto.Time
	tick, flush, sweep *proto.Timer
}

// roleChanged follows raft's state.
func (s *Service) roleChanged() {
	term := s.raft.Term()
	if ClusterID(s.raft.Cluster()) == s.Cluster() {
		s.voting.highest = max(s.voting.highest, term)
	}
	if s.raft.Failure() != nil && len(s.replica().voters) > 2 {
		s.raft.StepDown() // the others can do without this disk
	}
	if s.lead != nil && (!s.raft.Leading() || term != s.lead.term) {
		s.lead.end()
	}
	if s.lead == nil && s.raft.Leading() {
		s.takeLead(term)
	}
	s.changed()
}

func (s *Service) takeLead(term uint64) {
	if !s.working() || term < s.leader.term {
		s.raft.StepDown()
		return
	}
	now := s.env.Now()
	l := &leadership{
		Service: s, term: term, since: now, ticked: now, quiet: proto.Never,
		pledges: map[uint64]*pledge{}, strangers: map[proto.BootID]int{}, published: s.table.index,
	}
	l.tick, l.flush, l.sweep = s.env.After(leaderTick, l.onTick), s.env.NewTimer(l.proposeQueued), s.env.NewTimer(l.expire)
	s.lead = l
	s.stats.Terms++
	s.voting.watch.Stop()
	s.promise(term, 0)
	s.env.Log.Info("leading the voters", "term", term)
	l.confirm()
}

// end is called the moment that raft no longer has this voter leading.
func (l *leadership) end() {
	s := l.Service
	s.lead = nil
	l.tick.Stop()
	l.flush.Stop()
	l.sweep.Stop()
	s.promise(l.term, 0) // a leader counts itself in every majority, up to this instant
	s.links.Wave.SetRank(0)
	if s.leader.node == s.env.ID {
		s.leader.node = 0
	}
	l.finishChange(changeRetry, "")
	s.env.Log.Info("no longer leading the voters", "term", l.term)
	s.voting.tries = probes
	s.voting.watch.After(s.env.Between(2*probeGap, 3*probeGap))
}

// advanced follows each step of the leader's replica.
func (l *leadership) advanced() {
	if l.table.term != l.term {
		return
	}
	if l.tenants == nil {
		l.begin()
	}
	if l.published < l.table.index {
		l.publish()
	}
	l.scheduleFlush(0)
}

// begin starts serving. Everything that earlier leaders proposed is now either
// in the replica or lost for good.
func (l *leadership) begin() {
	l.tenants, l.byBoot = map[SessionID]*tenant{}, map[proto.BootID]SessionID{}
	for _, r := range l.table.sessions {
		l.admit(r)
	}
	l.last = l.table.index
	l.grace()
	l.links.Wave.SetRank(2 + l.term)
	l.noteLeader(l.term, l.env.ID, true)
	l.promisesChanged()
}

func (l *leadership) onTick() {
	now := l.env.Now()
	if now.Sub(l.ticked) > wave.Period {
		l.grace() // this process was paused, so nobody could renew
	}
	l.ticked = now
	l.tick.After(leaderTick)
	silence := now.Sub(max(l.confirmed(), l.since))
	if silence > stepDownAfter || l.handingOver != 0 && now.Sub(l.handingOver) > handOverTimeout {
		l.raft.StepDown()
		return
	}
	if silence > confirmAfter || len(l.waiting) > 0 || l.quiet == proto.Never {
		l.confirm()
	}
	l.raft.Nudge()
	if l.tenants == nil {
		return
	}
	if silence <= confirmAfter {
		l.noteLeader(l.term, l.env.ID, true)
	}
	if now.Sub(l.announced) > 2*wave.Period { // another node is the wave's root
		l.announced = now
		l.links.Flood.Send(kindCommit, l.encodeNews(nil, nil), flood.Options{})
	}
	l.stepChange()
}

// enqueue adds an operation to the next entry. Operations reach the log in
// order, and none is dropped unless all that follow are.
func (l *leadership) enqueue(op []byte, wait time.Duration) {
	l.queue = append(l.queue, op)
	l.queued += len(op)
	l.scheduleFlush(wait)
}

func (l *leadership) scheduleFlush(wait time.Duration) {
	if len(l.queue) > 0 {
		l.flush.Within(max(wait, entryGap-l.env.Since(l.flushed)))
	}
}

func (l *leadership) command(from SessionID, command []byte) bool {
	if l.queued > maxQueued {
		return false
	}
	op := proto.Writer{opCommand}
	op.Uint(uint64(from))
	op.Bytes(command)
	l.enqueue(op, 0)
	return true
}

func (l *leadership) proposeQueued() {
	if !l.founded() {
		l.flush.After(joinWait)
		return
	}
	for len(l.queue) > 0 && l.handingOver == 0 && l.last < l.table.index+maxUncommitted {
		var data []byte
		for len(l.queue) > 0 && (data == nil || len(data)+len(l.queue[0]) <= entrySize) {
			data = append(data, l.queue[0]...)
			l.queue = l.queue[1:]
		}
		l.queued -= len(data)
		l.last, l.flushed = max(l.last, l.table.index)+1, l.env.Now()
		l.stats.Entries++
		if !l.raft.Propose(data) {
			l.raft.StepDown()
			return
		}
	}
}

// handOver passes the lead to the voter that answered last, and reports whether
// there is one.
func (l *leadership) handOver() bool {
	if l.handingOver != 0 {
		return true
	}
	var heir uint64
	latest := l.env.Now().Add(-confirmAfter)
	for _, v := range l.table.voters {
		if p := l.pledges[v.id]; p != nil && p.at > latest {
			heir, latest = v.id, p.at
		}
	}
	if heir == 0 {
		return false
	}
	l.proposeQueued()
	l.handingOver = l.env.Now()
	l.raft.HandOver(heir)
	return true
}

// raiseLevel commits the feature level that every voter has reached.
func (l *leadership) raiseLevel() {
	level := l.level
	for _, v := range l.table.voters {
		if p := l.pledges[v.id]; p != nil {
			level = min(level, p.level)
		} else if v.id != l.raft.ID() {
			return
		}
	}
	if level > max(l.table.level, l.levelAsked) && l.change == nil {
		l.levelAsked = level
		op := proto.Writer{opLevel}
		op.Count(level)
		l.enqueue(op, 0)
	}
}

package lease

import (
	"errors"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/consensus"
	"manetd/internal/proto"
	"manetd/internal/route"
)

const (
	keptEntries = 128 // for neighbours that lag
	keptBytes   = 32 << 10
	maxEarly    = 32                   // entries held because one before them is missing
	floodRoom   = 1050                 // of entries in one flood
	maxSnapshot = route.MaxBody - 1024 // what is left beside raft's fields
	maxFloods   = 4                    // for one commit; beyond that, nodes fetch

	// strayAfter is how long a node that is no voter stays true to a silent
	// cluster, when another one is in reach.
	strayAfter = 30 * time.Second
)

// recentLog is the replica's end of the log: what it can give to others, and
// what it is missing itself.
type recentLog struct {
	entries []consensus.Entry // those up to the table's index
	bytes   int
	early   map[uint64]consensus.Entry

	target  uint64       // the highest index known to be committed
	source  proto.NodeID // who has it
	fetches int
	timer   *proto.Timer
	askers  []asker

	foreign      ClusterID // the last other cluster that was heard of
	foreignAt    proto.Time
	foreignAsked proto.Time
}

func (l *recentLog) keep(e consensus.Entry) {
	l.entries = append(l.entries, e)
	l.bytes += len(e.Data)
	for len(l.entries) > keptEntries || l.bytes > keptBytes && len(l.entries) > 1 {
		l.bytes -= len(l.entries[0].Data)
		l.entries[0] = consensus.Entry{}
		l.entries = l.entries[1:]
	}
}

func (l *recentLog) reset() { l.entries, l.bytes, l.early = nil, 0, nil }

// after returns the entries that follow index, if they are all still kept.
func (l *recentLog) after(index uint64) ([]consensus.Entry, bool) {
	if len(l.entries) == 0 || index+1 < l.entries[0].Index {
		return nil, false
	}
	return l.entries[index+1-l.entries[0].Index:], true
}

// news is what one replica tells others. Without a snapshot or entries it only
// says how far the sender has come, and whom it takes for the leader.
type news struct {
	cluster  ClusterID
	term     uint64
	leader   proto.NodeID
	index    uint64
	snapshot []byte
	entries  []consensus.Entry
}

func (s *Service) encodeNews(snapshot []byte, entries []consensus.Entry) []byte {
	w := s.header()
	w.Uint(s.leader.term)
	w.Node(s.leader.node)
	w.Uint(s.table.index)
	w.Bytes(snapshot)
	w.Count(len(entries))
	for _, e := range entries {
		w.Uint(e.Index)
		w.Uint(e.Term)
		w.Bytes(e.Data)
	}
	return w
}

func decodeNews(body []byte) (news, error) {
	r := proto.NewReader(body)
	n := news{cluster: readCluster(r), term: r.Uint(), leader: r.Node(), index: r.Uint(), snapshot: r.Bytes()}
	for range r.Count(keptEntries) {
		n.entries = append(n.entries, consensus.Entry{Index: r.Uint(), Term: r.Uint(), Data: r.Bytes()})
	}
	return n, r.Err()
}

func (s *Service) snapshot() []byte {
	snapshot := s.table.encode(s.machine.Snapshot())
	s.stats.SnapshotBytes = len(snapshot)
	return snapshot
}

// tell lets a node know how far this replica has come, and who leads.
func (s *Service) tell(to proto.NodeID) {
	if s.working() {
		s.send(to, kindNews, s.encodeNews(nil, nil))
	}
}

// publish floods what the leader has applied since it last did.
func (s *Service) publish() {
	l, t := s.lead, s.table
	entries, kept := s.log.after(l.published)
	l.published, l.announced = t.index, s.env.Now()
	if t.lastSession == 0 || t.recovering { // a new cluster, of which nobody has a replica yet
		if snapshot := s.snapshot(); len(snapshot) <= floodRoom {
			s.links.Flood.Send(kindCommit, s.encodeNews(snapshot, nil), flood.Options{})
			return
		}
	}
	for range maxFloods {
		n := 0
		for room := floodRoom; kept && n < len(entries) && len(entries[n].Data)+entryOverhead <= room; n++ {
			room -= len(entries[n].Data) + entryOverhead
		}
		s.links.Flood.Send(kindCommit, s.encodeNews(nil, entries[:n]), flood.Options{})
		if entries = entries[n:]; n == 0 || len(entries) == 0 {
			return
		}
	}
}

// entryOverhead bounds what an entry's index, term and length take in news.
const entryOverhead = 16

func (s *Service) onCommit(m flood.Message) (relay bool, err error) {
	n, err := decodeNews(m.Body)
	if err != nil {
		return false, err
	}
	return true, s.learn(m.Via, n, true)
}

func (s *Service) onNews(from proto.NodeID, body []byte) error {
	n, err := decodeNews(body)
	if err != nil {
		return err
	}
	return s.learn(from, n, from == n.leader)
}

func (s *Service) learn(from proto.NodeID, n news, fromLeader bool) error {
	if s.raft.Founding() || s.halted != nil {
		return nil
	}
	before := s.table
	index := s.Index()
	if len(n.snapshot) > 0 && (n.cluster != s.Cluster() || n.index > index) {
		if err := s.consider(n.snapshot); err != nil {
			return err
		}
	}
	if n.cluster == s.Cluster() {
		s.noteLeader(n.term, n.leader, fromLeader)
		s.take(n.entries)
	}
	s.Saw(from, n.cluster, n.index)
	if s.table != before || s.Index() != index {
		s.advanced()
	}
	return nil
}

// consider restores another node's snapshot, if it is ahead of this replica or
// of a cluster that this node should change to.
func (s *Service) consider(snapshot []byte) error {
	t, machine, err := decodeTable(snapshot, s.env.Now())
	if errors.Is(err, errNewerTable) {
		s.halt(err)
		return nil
	}
	if err != nil {
		return err
	}
	switch mine := s.table; {
	case mine == nil, t.cluster == mine.cluster && t.index > mine.index, slices.Contains(t.retired, mine.cluster),
		t.cluster != mine.cluster && s.stray() && !slices.Contains(mine.retired, t.cluster):
		s.restore(t, machine)
	}
	return nil
}

func (s *Service) stray() bool {
	return !s.raft.Served() && s.env.Since(max(s.leader.heard, s.adopted, s.own.expiry)) > strayAfter
}

// take applies committed entries in order, whatever order they come in.
func (s *Service) take(entries []consensus.Entry) {
	for _, e := range entries {
		if e.Index > s.table.index+1 && len(s.log.early) < maxEarly {
			if s.log.early == nil {
				s.log.early = map[uint64]consensus.Entry{}
			}
			s.log.early[e.Index] = e
		}
		for ok := true; ok && s.halted == nil && e.Index == s.table.index+1; e, ok = s.log.early[e.Index+1] {
			delete(s.log.early, e.Index)
			s.apply(e)
		}
	}
}

// advanced does all that follows from the replica's having moved on.
func (s *Service) advanced() {
	if !s.working() {
		return
	}
	if s.Index() >= s.log.target {
		s.log.timer.Stop()
	}
	s.log.askers = slices.DeleteFunc(s.log.askers, func(a asker) bool { return s.env.Since(a.at) > time.Second || s.serve(a) })
	s.checkSeat()
	if s.lead != nil {
		s.lead.advanced()
	}
	s.settleProposals()
	s.redeem()
	s.scheduleRenewal()
	s.emit(func(e Events) { call(e.Advanced) })
	s.changed()
}

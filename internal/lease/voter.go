package lease

import (
	"errors"
	"maps"
	"slices"
	"time"

	"manetd/internal/lease/consensus"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

// An address that a voter has used is preferred to the members' list for this long.
const addressLife = 2 * time.Second

// voting is what a voter keeps beside raft.
type voting struct {
	addresses map[uint64]address // by raft id
	heard     proto.Time         // from a leader that this voter can follow
	watch     *proto.Timer
	tries     int // probes, then campaigns, since then

	highest           uint64 // the highest term of any seat that this boot has had in the cluster
	promisedTerm      uint64
	promised, earlier proto.Time // the latest promise, and the latest in an earlier term
	unseatedAt        uint64     // the index at which we saw our seat gone, while we still keep it
	rolledBack        bool
}

type address struct {
	node proto.NodeID
	at   proto.Time
}

// seated reports whether this node has a seat in the cluster of its replica.
func (s *Service) seated() bool {
	return s.table != nil && ClusterID(s.raft.Cluster()) == s.table.cluster && !s.raft.Founding()
}

func (s *Service) heardVoter(id uint64, node proto.NodeID) {
	v := &s.voting
	if v.addresses == nil {
		v.addresses = map[uint64]address{}
	}
	if len(v.addresses) >= 4*MaxVoters {
		maps.DeleteFunc(v.addresses, func(id uint64, _ address) bool {
			_, votes := s.replica().seatOf(id)
			return !votes
		})
	}
	v.addresses[id] = address{node, s.env.Now()}
}

// sendVoter sends nothing to a voter that is plainly gone, since each message
// to it would be a search of the whole mesh.
func (s *Service) sendVoter(id uint64, kind proto.Kind, body []byte) {
	if known, ok := s.voting.addresses[id]; ok && s.env.Since(known.at) < addressLife {
		s.send(known.node, kind, body)
		return
	}
	if v, ok := s.replica().seatOf(id); ok {
		for _, node := range s.nodesNamed(v.name) {
			s.send(node, kind, body)
		}
	}
}

// nodesNamed returns where a name may be found. There are two for a while after
// a restart.
func (s *Service) nodesNamed(name string) []proto.NodeID {
	var nodes []proto.NodeID
	for _, m := range s.links.Wave.Named(name) {
		nodes = append(nodes, m.ID())
	}
	if len(nodes) > 0 || s.env.Since(s.leader.heard) > 2*Length || s.leader.heard == 0 {
		return nodes[:min(len(nodes), 2)]
	}
	for _, r := range slices.Backward(s.table.sessions) {
		if r.Name == name {
			return []proto.NodeID{r.Node()}
		}
	}
	return nil
}

func (s *Service) sendRaft(to uint64, message []byte) {
	var w proto.Writer
	w.Uint32(s.raft.Cluster())
	w.Bytes(message)
	s.sendVoter(to, kindRaft, w)
}

func (s *Service) onRaft(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster := readCluster(r)
	m, err := consensus.Parse(r.Bytes())
	if err != nil || r.Err() != nil {
		return proto.ErrMalformed
	}
	if s.table != nil && cluster != s.table.cluster {
		s.serves(from, cluster)
		return nil
	}
	if s.table == nil && !m.For(s.raft.ID()) {
		s.Saw(from, cluster, 1) // for a seat that this disk has lost: find out whose
	}
	if _, votes := s.replica().seatOf(m.From()); !votes && m.Campaigning() && from != s.env.ID {
		s.tell(from) // it may not know that it was removed
	}
	s.heardVoter(m.From(), from)
	if m.PreVote() && s.content() && from != s.leader.node {
		s.tell(from)
		return nil
	}
	if err := s.raft.Step(uint32(cluster), m); errors.Is(err, consensus.ErrRolledBack) {
		s.env.Log.Error("giving up this node's vote", "cause", err)
		s.voting.rolledBack = true
		s.raft.Retire()
		return nil
	}
	switch {
	case !s.seated() || s.lead != nil:
	case m.FromLeader():
		s.noteLeader(m.Term(), from, true)
	case m.Campaigning() && s.voting.watch.Due() < s.env.Now().Add(2*campaignStep):
		s.voting.watch.After(s.env.Between(2*campaignStep, 4*campaignStep)) // let it finish
	}
	return nil
}

// content reports whether this voter has a leader that works, and so lets no
// returning voter start an election.
func (s *Service) content() bool {
	if s.lead != nil {
		return true
	}
	return s.voting.heard != 0 && s.env.Since(s.voting.heard) < overdue
}

// install takes a snapshot from this voter's own log.
func (s *Service) install(snapshot []byte) {
	t, machine, err := decodeTable(snapshot, s.env.Now())
	switch {
	case s.halted != nil:
	case err != nil:
		s.halt(err)
	case t.cluster != s.Cluster() || t.index > s.table.index:
		s.restore(t, machine)
	}
	s.voting.highest = max(s.voting.highest, s.raft.Term())
	s.voting.tries = probes
	s.voting.watch.After(overdue + s.turn())
	s.advanced()
}

// commit takes entries from this voter's own log. A flood may have brought them first.
func (s *Service) commit(entries []consensus.Entry) {
	if !s.working() || !s.seated() {
		return
	}
	s.take(entries)
	if s.working() {
		s.raft.Compact(s.table.index, s.snapshot)
		s.advanced()
	}
}

// checkSeat gives up a seat that the replica shows to be gone.
func (s *Service) checkSeat() {
	if s.raft.Cluster() == 0 || s.raft.Founding() {
		return
	}
	_, votes := s.table.seatOf(s.raft.ID())
	if s.seated() && (votes || s.raft.Base() == 0 || s.table.index < s.raft.Base()) {
		return
	}
	// The one voter that is left may crash before it knows that it is alone, and
	// then needs our vote. A later entry shows that it knows.
	if v := &s.voting; s.seated() && len(s.table.voters) == 1 && (v.unseatedAt == 0 || v.unseatedAt == s.table.index) {
		v.unseatedAt = s.table.index
		return
	}
	s.retire()
}

func (s *Service) retire() {
	s.env.Log.Info("this node is no longer a voter")
	s.voting.unseatedAt = 0
	s.raft.Retire()
}

// heardLeader puts off the next election.
func (s *Service) heardLeader(term uint64) {
	if v := &s.voting; s.seated() && s.lead == nil && term >= s.raft.Term() {
		v.heard, v.tries = s.env.Now(), 0
		v.watch.After(overdue)
	}
}

// turn returns how long this voter waits for those before it to campaign.
func (s *Service) turn() time.Duration {
	place := 0
	for _, v := range s.replica().voters {
		named := s.links.Wave.Named(v.name)
		if v.id < s.raft.ID() && len(named) > 0 && named[0].ID() != s.leader.node {
			place++
		}
	}
	if s.own.left {
		place += MaxVoters
	}
	return time.Duration(place)*campaignStep + s.env.Between(0, campaignStep/4)
}

// watchLeader runs while the leader is silent: it probes, and then campaigns at
// lengthening intervals.
func (s *Service) watchLeader() {
	v := &s.voting
	if !s.seated() || s.lead != nil || s.halted != nil || v.unseatedAt != 0 {
		return
	}
	v.tries++
	if v.tries <= probes {
		if s.leader.node != 0 {
			w := s.header()
			w.Uint64(s.raft.ID())
			s.send(s.leader.node, kindProbe, w)
		}
		if v.tries < probes {
			v.watch.After(probeGap)
		} else {
			v.watch.After(probeGap + s.turn())
		}
		return
	}
	s.stats.Campaigns++
	gap := min(time.Duration(v.tries-probes+1)*150*time.Millisecond, 3*time.Second)
	v.watch.After(s.env.Between(gap, 2*gap))
	s.raft.Campaign(s.table.index, s.table.term)
}

func (s *Service) onProbe(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	cluster, id := readCluster(r), r.Uint64()
	if r.Err() != nil {
		return r.Err()
	}
	if s.lead != nil && cluster == s.table.cluster {
		s.heardVoter(id, from)
		s.raft.Returned(id)
		s.send(from, kindConfirm, s.lead.encodeConfirm())
	} else {
		s.serves(from, cluster)
	}
	return nil
}

// votersArrived acts on a voter that has come in reach.
func (s *Service) votersArrived(joined []wave.Member) {
	if !s.seated() {
		return
	}
	for _, m := range joined {
		v, votes := s.table.seatNamed(m.Name)
		switch {
		case !votes || v.id == s.raft.ID():
		case s.lead != nil:
			s.raft.Returned(v.id)
		case s.voting.tries >= probes:
			s.voting.tries = probes
			s.voting.watch.Within(probeGap + s.turn())
		}
	}
}

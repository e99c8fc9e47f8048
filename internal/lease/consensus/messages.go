package consensus

import (
	"errors"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	protobuf "google.golang.org/protobuf/proto"

	"manetd/internal/proto"
)

// A follower that makes no progress is asked again at intervals between these.
const (
	firstNudge = 120 * time.Millisecond
	lastNudge  = 4 * time.Second
)

// ErrRolledBack means that the leader holds an acknowledgement from this voter
// for entries that its disk does not have.
var ErrRolledBack = errors.New("the voter's log is shorter than it has acknowledged")

// Message is a raft message from another voter.
type Message struct{ raft *pb.Message }

// Parse reads what another Node gave to its Host.Send.
func Parse(data []byte) (Message, error) {
	m := &pb.Message{}
	if protobuf.Unmarshal(data, m) != nil || m.GetTerm() == 0 || m.GetTerm() > maxCounter || m.GetFrom() == m.GetTo() ||
		m.GetFrom() == raft.None || m.GetTo() == raft.None || raft.IsLocalMsgTarget(m.GetFrom()) ||
		!soundLog(m.GetIndex(), m.GetEntries()) || m.GetType() == pb.MsgSnap && !soundSnapshot(m.GetSnapshot()) {
		return Message{}, proto.ErrMalformed
	}
	switch m.GetType() {
	case pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp, pb.MsgSnap, pb.MsgTimeoutNow,
		pb.MsgVote, pb.MsgVoteResp, pb.MsgPreVote, pb.MsgPreVoteResp:
		return Message{m}, nil
	default:
		return Message{}, proto.ErrMalformed
	}
}

// From returns the sender's raft id.
func (m Message) From() uint64 { return m.raft.GetFrom() }

// For reports whether the message is for the given raft id.
func (m Message) For(id uint64) bool { return m.raft.GetTo() == id }

// Term returns the sender's term.
func (m Message) Term() uint64 { return m.raft.GetTerm() }

// PreVote reports whether the sender asks if it could win an election.
func (m Message) PreVote() bool { return m.raft.GetType() == pb.MsgPreVote }

// Campaigning reports whether the sender asks for a vote, or a pre-vote.
func (m Message) Campaigning() bool { return m.PreVote() || m.raft.GetType() == pb.MsgVote }

// FromLeader reports whether only a leader sends such a message.
func (m Message) FromLeader() bool {
	t := m.raft.GetType()
	return t == pb.MsgApp || t == pb.MsgHeartbeat || t == pb.MsgSnap
}

// Step takes a message of the given cluster. The first one that names an unused
// seat binds it to that cluster; one for any other seat is dropped.
func (n *Node) Step(cluster uint32, m Message) error {
	if !m.For(n.seat.id) || n.founding || n.failure != nil {
		return nil
	}
	if n.seat.cluster == 0 {
		n.seat.cluster = cluster
		n.boot()
	}
	if cluster != n.seat.cluster || n.deposed {
		return nil
	}
	if m.raft.GetType() == pb.MsgHeartbeat && m.raft.GetCommit() > n.lastIndex() {
		return ErrRolledBack
	}
	_ = n.raw.Step(m.raft) // it fails only for an answer from a voter since removed
	n.poke()
	return nil
}

func (n *Node) send(messages []*pb.Message) {
	for _, m := range messages {
		if m.GetType() == pb.MsgHeartbeat && !n.lagging[m.GetTo()].take() {
			continue
		}
		n.host.Send(m.GetTo(), marshal(m))
		if m.GetType() == pb.MsgSnap {
			// If it is lost, the follower rejects the next append and gets another.
			n.raw.ReportSnapshot(m.GetTo(), raft.SnapshotFinish)
		}
	}
}

// laggard is a follower that has not acknowledged the whole log.
type laggard struct {
	match uint64
	next  proto.Time
	gap   time.Duration
	due   bool
}

// take reports whether a heartbeat is due, and uses it up.
func (l *laggard) take() bool {
	if l == nil || !l.due {
		return false
	}
	l.due = false
	return true
}

// Nudge makes the leader repeat itself to followers that are stuck. Raft does so
// by heartbeats to all; those to the others are dropped.
func (n *Node) Nudge() {
	if !n.Leading() || len(n.writes) > 0 {
		return
	}
	now, last, due := n.env.Now(), n.lastIndex(), false
	lagging := map[uint64]*laggard{}
	n.raw.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == n.seat.id || p.Match >= last {
			return
		}
		l := n.lagging[id]
		if l == nil || l.match != p.Match {
			l = &laggard{match: p.Match, next: now.Add(firstNudge), gap: firstNudge}
		}
		if now >= l.next {
			l.gap = min(2*l.gap, lastNudge)
			l.next, l.due, due = now.Add(l.gap), true, true
		}
		lagging[id] = l
	})
	n.lagging = lagging
	if due {
		n.raw.Tick()
		n.poke()
	}
}

// AllHaveTheLog reports whether every voter has told this leader of a log on its disk.
func (n *Node) AllHaveTheLog() bool {
	all := n.Leading()
	if all {
		n.raw.WithProgress(func(_ uint64, _ raft.ProgressType, p tracker.Progress) { all = all && p.Match > 0 })
	}
	return all
}

// Returned tells the leader that a follower is in reach again.
func (n *Node) Returned(id uint64) {
	if l := n.lagging[id]; l != nil && l.gap > 4*firstNudge {
		l.next, l.gap = n.env.Now(), firstNudge
	}
}

// Campaign starts a pre-vote. index and term name an entry that the host knows
// to be committed: if that removed a voter, this one must not wait for its vote.
func (n *Node) Campaign(index, term uint64) {
	if n.raw == nil || n.deposed || n.Leading() || len(n.writes) > 0 {
		return
	}
	if have, err := n.log.Term(index); err == nil && have == term && index > n.hard.GetCommit() && !n.raw.HasReady() {
		hard := &pb.HardState{Term: new(n.hard.GetTerm()), Vote: new(n.hard.GetVote()), Commit: &index}
		n.hard = hard
		n.boot()
		raw := n.raw
		n.store(n.records(hard, nil, nil), func() {
			if n.raw == raw {
				n.process()
				n.env.After(0, func() { n.Campaign(0, 0) })
			}
		})
		return
	}
	_ = n.raw.Campaign() // it returns no error
	n.poke()
}

// StepDown ends this voter's leadership without raising the term. Raft has no
// call for that, so the voter is made anew from its disk.
func (n *Node) StepDown() {
	if n.Leading() {
		n.deposed = true
		n.poke()
	}
}

// HandOver asks the given voter to take the lead. Proposals fail from then on,
// so the host steps down if nothing comes of it.
func (n *Node) HandOver(to uint64) {
	n.raw.TransferLeader(to)
	n.poke()
}

// Propose appends an entry in this leader's term, and reports whether it did.
func (n *Node) Propose(data []byte) bool {
	defer n.poke()
	return n.Leading() && n.raw.Propose(data) == nil
}

// Reconfigure proposes to add or remove one voter, with data for the host. Raft
// makes an empty entry of it if an earlier change is not yet applied.
func (n *Node) Reconfigure(id uint64, add bool, data []byte) bool {
	change := &pb.ConfChange{Type: pb.ConfChangeRemoveNode.Enum(), NodeId: &id, Context: data}
	if add {
		change.Type = pb.ConfChangeAddNode.Enum()
	}
	defer n.poke()
	return n.Leading() && n.raw.ProposeConfChange(change) == nil
}

// Package consensus drives one raft voter from a node's loop. Nothing leaves it
// before the disk has what it rests on. It has no election timer: its host says
// when to campaign and when to step down, so it is silent while nothing is
// outstanding, and a seed replays it.
package consensus

import (
	"fmt"
	"io"
	"log"
	"math"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"manetd/internal/proto"
)

const (
	maxAppend   = 16 << 10
	maxInFlight = 16
)

// Entry is a committed entry. That of a change of voters has the change's data.
type Entry struct {
	Index, Term uint64
	Data        []byte
}

// Host is what a Node reaches. The callbacks may call the Node.
type Host struct {
	// Send may lose, repeat or reorder.
	Send func(to uint64, message []byte)
	// Install gives the state at a snapshot, and Commit the entries after it.
	// After a restart they start again from the last snapshot.
	Install func(state []byte)
	Commit  func(entries []Entry)
	// Changed: Term, Leading or Failure gives a new answer.
	Changed func()
	// SendBeforeSync is a planted fault.
	SendBeforeSync bool
}

// Node is a node's seat among the voters, which may be empty.
type Node struct {
	env  *proto.Env
	disk proto.Disk
	host Host
	seat identity
	term uint64 // as last told to the host
	led  bool

	voter
	founding bool
	writes   []write
	failure  error
	work     *proto.Timer
}

// voter is all that goes when the seat is given up.
type voter struct {
	raw          *raft.RawNode // nil until a cluster uses the seat
	log          *raft.MemoryStorage
	hard         *pb.HardState // as on disk
	config       *pb.ConfState // at applied
	base         uint64        // the snapshot's index
	applied      uint64
	stored       span
	logged       int  // bytes applied since the snapshot
	reconfigured bool // the voters have changed since the snapshot
	deposed      bool // raw must be replaced before it is used again
	incoming     bool // a snapshot from the leader is on its way to the disk
	lagging      map[uint64]*laggard
}

// Open reads the seat from disk. The host hears nothing until Start.
func Open(env *proto.Env, disk proto.Disk, host Host) (*Node, error) {
	n := &Node{env: env, disk: disk, host: host, voter: voter{log: raft.NewMemoryStorage()}}
	n.work = env.NewTimer(n.process)
	if disk == nil {
		return n, nil
	}
	if err := n.load(disk.Load(Bucket)); err != nil {
		return nil, fmt.Errorf("the voter's state is damaged: %w", err)
	}
	return n, nil
}

// Start hands the host what the disk holds.
func (n *Node) Start() {
	if n.seat.cluster == 0 {
		return
	}
	n.boot()
	if n.base > 0 {
		snapshot, err := n.log.Snapshot()
		must(err)
		n.host.Install(snapshot.GetData())
	}
	n.poke()
}

// boot makes a follower from what is on disk, exactly as a restart would.
func (n *Node) boot() {
	raw, err := raft.NewRawNode(&raft.Config{
		ID:                        n.seat.id,
		ElectionTick:              math.MaxInt32 / 2,
		HeartbeatTick:             1,
		Storage:                   appliedStorage{n.log, n.hard, n.config},
		Applied:                   n.applied,
		MaxSizePerMsg:             maxAppend,
		MaxCommittedSizePerReady:  math.MaxUint32,
		MaxInflightMsgs:           maxInFlight,
		PreVote:                   true,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		Logger:                    &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	must(err)
	n.raw, n.deposed, n.lagging = raw, false, map[uint64]*laggard{}
}

// appliedStorage starts raft with the voters at the applied index, where
// MemoryStorage would give those of its snapshot.
type appliedStorage struct {
	*raft.MemoryStorage
	hard   *pb.HardState
	config *pb.ConfState
}

func (s appliedStorage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return s.hard, pb.EnsureConfState(s.config), nil
}

// Term returns the highest term that this voter has seen, synced or not.
func (n *Node) Term() uint64 {
	if n.raw == nil {
		return 0
	}
	return n.raw.BasicStatus().GetTerm()
}

// Follows reports whether the voter is in the given term, and still will be
// after a restart.
func (n *Node) Follows(term uint64) bool {
	return n.raw != nil && n.Term() == term && n.hard.GetTerm() == term
}

// Leading reports whether this voter has won its term and not stepped down.
func (n *Node) Leading() bool {
	return n.raw != nil && !n.deposed && n.raw.BasicStatus().RaftState == raft.StateLeader
}

// Failure returns why the disk refuses writes, or nil.
func (n *Node) Failure() error { return n.failure }

func (n *Node) lastIndex() uint64 {
	last, err := n.log.LastIndex()
	must(err)
	return last
}

// poke tells the host of a change of role at once, since it must not act as
// leader for an instant longer, and schedules the rest.
func (n *Node) poke() {
	n.work.Within(0)
	if term, leading := n.Term(), n.Leading(); term != n.term || leading != n.led {
		n.term, n.led = term, leading
		n.host.Changed()
	}
}

// process takes one Ready, once every earlier write is synced.
func (n *Node) process() {
	if n.raw == nil || len(n.writes) > 0 {
		return
	}
	if !n.raw.HasReady() {
		if n.deposed {
			n.boot()
		}
		return
	}
	raw := n.raw
	rd := raw.Ready()
	batch := n.records(rd.HardState, rd.Snapshot, rd.Entries)
	if n.host.SendBeforeSync {
		n.send(rd.Messages)
		rd.Messages = nil
	}
	finish := func() {
		if n.raw == raw {
			n.finish(rd)
		}
	}
	switch {
	case len(batch) == 0:
		finish()
	case rd.MustSync || !raft.IsEmptySnap(rd.Snapshot) || changesVoters(rd.CommittedEntries):
		// A removed voter wipes its disk, so the others must not forget that it went.
		n.store(batch, finish)
	default:
		// Only the commit index moved. A forced recovery wants it, but nobody need wait.
		n.store(batch, func() {})
		finish()
	}
}

func changesVoters(entries []*pb.Entry) bool {
	for _, e := range entries {
		if e.GetType() == pb.EntryConfChange {
			return true
		}
	}
	return false
}

// finish does what had to wait for the disk. The host comes last, since it may
// give up the seat.
func (n *Node) finish(rd raft.Ready) {
	n.remember(rd.HardState, rd.Snapshot, rd.Entries)
	committed := make([]Entry, len(rd.CommittedEntries))
	for i, e := range rd.CommittedEntries {
		committed[i] = Entry{Index: e.GetIndex(), Term: e.GetTerm(), Data: e.GetData()}
		if e.GetType() == pb.EntryConfChange {
			change := &pb.ConfChange{}
			must(protobuf.Unmarshal(e.GetData(), change))
			n.config, n.reconfigured = n.raw.ApplyConfChange(change), true
			committed[i].Data = change.GetContext()
		}
		n.applied = e.GetIndex()
		n.logged += len(e.GetData())
	}
	n.raw.Advance(rd)
	n.send(rd.Messages)
	n.poke()
	if !raft.IsEmptySnap(rd.Snapshot) {
		n.host.Install(rd.Snapshot.GetData())
	}
	if len(committed) > 0 {
		n.host.Commit(committed)
	}
}

// The log is folded into a snapshot once it has this many entries or bytes.
const (
	compactEntries = 256
	compactBytes   = 256 << 10
)

// Compact replaces the applied entries by a snapshot, if there are many or the
// voters have changed: raft gives a new voter only a snapshot that lists it.
// index is how far the host's state has come.
func (n *Node) Compact(index uint64, state func() []byte) {
	due := n.reconfigured || n.applied >= n.base+compactEntries || n.logged >= compactBytes
	if !due || n.raw == nil || index != n.applied || n.incoming {
		return
	}
	snapshot, err := n.log.CreateSnapshot(n.applied, n.config, state())
	must(err)
	must(n.log.Compact(n.applied))
	batch := append(forget(n.base+1, n.applied), record(keySnapshot, marshal(snapshot)))
	n.base, n.stored.after, n.logged, n.reconfigured = n.applied, n.applied, 0, false
	n.store(batch, func() {})
}

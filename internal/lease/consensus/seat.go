package consensus

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"manetd/internal/proto"
)

// ID returns this node's raft id, or zero if it has no seat.
func (n *Node) ID() uint64 { return n.seat.id }

// Cluster returns the cluster that uses the seat, or zero.
func (n *Node) Cluster() uint32 { return n.seat.cluster }

// Base returns the index of the voter's snapshot. It is zero until the voter
// has been sent its first, and so has acknowledged nothing.
func (n *Node) Base() uint64 { return n.base }

// Served reports whether the node holds, or has ever held, a cluster's log.
func (n *Node) Served() bool { return n.seat.served || n.base > 0 || n.incoming || n.founding }

// Founding reports whether the write that Found began is still under way.
func (n *Node) Founding() bool { return n.founding }

// NewID returns a random raft id. An id names one disk's votes, so it is never
// derived from a name, and never used again once its records are gone.
func (n *Node) NewID() uint64 { return n.env.Rand.Uint64()>>2 + 1 }

// Enlist gives the node a seat if it has none, and calls done with its id once
// that is on disk. While the disk is busy or failing it may never call.
func (n *Node) Enlist(done func(id uint64)) {
	switch {
	case n.seat.id == 0:
		n.seat.id = n.NewID()
		id := n.seat.id
		n.store([]proto.Record{n.seat.record()}, func() { done(id) })
	case len(n.writes) == 0:
		done(n.seat.id)
	}
}

// Retire gives up the seat and deletes its log.
func (n *Node) Retire() {
	batch := n.vacate(identity{served: n.Served()})
	n.store(append(batch, n.seat.record(), proto.Record{Bucket: Bucket, Key: keyHardState}, proto.Record{Bucket: Bucket, Key: keySnapshot}), func() {})
	n.poke()
}

// vacate takes the next seat in memory, and returns the records that delete the old log.
func (n *Node) vacate(next identity) []proto.Record {
	batch := forget(n.stored.after+1, n.stored.last)
	n.seat, n.voter = next, voter{log: raft.NewMemoryStorage()}
	return batch
}

// Genesis is the first state of a cluster.
type Genesis struct {
	Cluster     uint32
	Self        uint64
	Voters      []uint64
	Index, Term uint64
	State       []byte
}

// Found replaces any seat by one in a new cluster. Once that is on disk the
// host is given the state, and done is called. The other voters get it by raft.
func (n *Node) Found(g Genesis, done func()) {
	hard := &pb.HardState{Term: &g.Term, Commit: &g.Index}
	snapshot := &pb.Snapshot{Data: g.State, Metadata: &pb.SnapshotMetadata{
		Index: &g.Index, Term: &g.Term, ConfState: pb.EnsureConfState(&pb.ConfState{Voters: g.Voters}),
	}}
	n.founding = true
	batch := n.vacate(identity{id: g.Self, cluster: g.Cluster})
	n.store(append(batch, n.records(hard, snapshot, nil)...), func() {
		n.founding = false
		n.remember(hard, snapshot, nil)
		n.Start()
		done()
	})
	n.poke()
}

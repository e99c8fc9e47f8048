package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"
)

// Raft panics on an entry or a snapshot that no voter of ours would write. Once
// stored, such a one would do so at every start, so it is turned away first.

// maxCounter keeps a term or an index far from wrapping round to zero.
const maxCounter = 1 << 62

func soundEntry(e *pb.Entry) bool {
	if e.GetType() != pb.EntryConfChange {
		return e.GetType() == pb.EntryNormal
	}
	change := &pb.ConfChange{}
	return protobuf.Unmarshal(e.GetData(), change) == nil &&
		(change.GetType() == pb.ConfChangeAddNode || change.GetType() == pb.ConfChangeRemoveNode)
}

// soundLog reports whether the entries follow an index one by one.
func soundLog(after uint64, entries []*pb.Entry) bool {
	for i, e := range entries {
		if e.GetIndex() != after+1+uint64(i) || !soundEntry(e) {
			return false
		}
	}
	return true
}

// soundSnapshot reports whether its configuration is a plain list of voters.
func soundSnapshot(s *pb.Snapshot) bool {
	config := pb.EnsureConfState(protobuf.CloneOf(s.GetMetadata().GetConfState()))
	distinct := slices.Compact(slices.Sorted(slices.Values(config.GetVoters())))
	return len(distinct) > 0 && len(distinct) == len(config.GetVoters()) && distinct[0] != raft.None &&
		s.GetMetadata().GetIndex() <= maxCounter && protobuf.Equal(config, pb.EnsureConfState(&pb.ConfState{Voters: config.GetVoters()}))
}

package consensus

import (
	"testing"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"manetd/internal/proto"
)

func TestWhatRaftWouldPanicOnIsRefusedFromPeersAndDisk(t *testing.T) {
	one, two := uint64(1), uint64(2)
	unknownField := &pb.ConfState{Voters: []uint64{1}}
	unknownField.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
	sound := &pb.ConfState{Voters: []uint64{2, 1}}
	for name, c := range map[string]struct {
		config *pb.ConfState
		entry  *pb.Entry
	}{
		"sound":                 {sound, &pb.Entry{Index: &two}},
		"the last term":         {sound, nil},
		"no voters":             {nil, nil},
		"a voter twice":         {&pb.ConfState{Voters: []uint64{1, 1}}, nil},
		"voter zero":            {&pb.ConfState{Voters: []uint64{0}}, nil},
		"a learner":             {&pb.ConfState{Voters: []uint64{1}, Learners: []uint64{1}}, nil},
		"an unknown field":      {unknownField, nil},
		"a gap":                 {sound, &pb.Entry{Index: new(uint64(3))}},
		"an unreadable change":  {sound, &pb.Entry{Index: &two, Type: pb.EntryConfChange.Enum(), Data: []byte{0xff}}},
		"a change of two steps": {sound, &pb.Entry{Index: &two, Type: pb.EntryConfChangeV2.Enum()}},
	} {
		term := one
		if name == "the last term" {
			term = 1<<64 - 1
		}
		snapshot := &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &one, Term: &one, ConfState: c.config}}
		m := &pb.Message{Type: pb.MsgSnap.Enum(), From: &one, To: &two, Term: &term, Index: &one, Snapshot: snapshot}
		records := []proto.Record{
			identity{id: 1, cluster: 1}.record(),
			record(keyHardState, marshal(&pb.HardState{Term: &term, Commit: &one})),
			record(keySnapshot, marshal(snapshot)),
		}
		if c.entry != nil {
			m.Type, m.Snapshot, m.Entries = pb.MsgApp.Enum(), nil, []*pb.Entry{c.entry}
			records = append(records, record(entryKey(2), marshal(c.entry)))
		}
		_, fromPeer := Parse(marshal(m))
		fromDisk := (&Node{voter: voter{log: raft.NewMemoryStorage()}}).load(records)
		if want := name == "sound"; want != (fromPeer == nil) || want != (fromDisk == nil) {
			t.Errorf("%s: from a peer %v, from disk %v", name, fromPeer, fromDisk)
		}
	}
}

package consensus

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"manetd/internal/proto"
)

// Bucket holds all of a voter's records.
const Bucket = "voter"

const (
	recordVersion = 1
	keyHardState  = "hardstate"
	keyIdentity   = "identity"
	keySnapshot   = "snapshot"
	entryPrefix   = "log/"

	writeRetry = time.Second
)

// identity is a node's seat. It outlives the log, so that a node that has once
// voted never helps to found a second cluster.
type identity struct {
	id      uint64 // zero if the node has no seat
	cluster uint32 // zero until a cluster has used the id
	served  bool
}

func (i identity) record() proto.Record {
	var w proto.Writer
	w.Uint64(i.id)
	w.Uint32(i.cluster)
	w.Bool(i.served)
	return record(keyIdentity, w)
}

// span is the entries that the disk has once every waiting write is done.
type span struct{ after, last uint64 }

func entryKey(index uint64) string { return fmt.Sprintf("%s%016x", entryPrefix, index) }

func record(key string, data []byte) proto.Record {
	return proto.Record{Bucket: Bucket, Key: key, Value: append([]byte{recordVersion}, data...)}
}

func content(r proto.Record) ([]byte, error) {
	if len(r.Value) == 0 || r.Value[0] != recordVersion {
		return nil, errors.New("its version is not one that this release knows")
	}
	return r.Value[1:], nil
}

func marshal(m protobuf.Message) []byte {
	data, err := protobuf.Marshal(m)
	if err != nil {
		panic(err) // raft's messages have no field that can fail to encode
	}
	return data
}

// load reads the records into n, and refuses any set that no sequence of whole
// batches could have left.
func (n *Node) load(records []proto.Record) error {
	hard, snapshot := &pb.HardState{}, &pb.Snapshot{}
	var entries []*pb.Entry
	for _, r := range records {
		data, err := content(r)
		switch {
		case err != nil:
		case r.Key == keyIdentity:
			in := proto.NewReader(data)
			n.seat = identity{id: in.Uint64(), cluster: in.Uint32(), served: in.Bool()}
			err = in.Err()
		case r.Key == keyHardState:
			err = protobuf.Unmarshal(data, hard)
		case r.Key == keySnapshot:
			err = protobuf.Unmarshal(data, snapshot)
		case strings.HasPrefix(r.Key, entryPrefix):
			entries = append(entries, &pb.Entry{})
			err = protobuf.Unmarshal(data, entries[len(entries)-1])
		}
		if err != nil {
			return fmt.Errorf("record %q cannot be read: %w", r.Key, err)
		}
	}
	base := snapshot.GetMetadata().GetIndex()
	for i, e := range entries {
		if want := base + 1 + uint64(i); e.GetIndex() != want {
			return fmt.Errorf("log entry %d is missing", want)
		}
	}
	bound := n.seat.cluster != 0
	switch {
	case bound == raft.IsEmptyHardState(hard), !bound && (base > 0 || len(entries) > 0):
		return errors.New("its identity or its last vote is missing")
	case hard.GetTerm() > 2*maxCounter, !soundLog(base, entries), base > 0 && !soundSnapshot(snapshot), bound && (n.seat.id == raft.None || raft.IsLocalMsgTarget(n.seat.id)):
		return errors.New("its identity, log or snapshot is not one that a voter writes")
	case hard.GetCommit() < base, hard.GetCommit() > base+uint64(len(entries)):
		return fmt.Errorf("committed entry %d is missing", hard.GetCommit())
	case bound:
		n.remember(hard, snapshot, entries)
		n.stored = span{base, n.lastIndex()}
	}
	return nil
}

// remember mirrors in memory what the disk has.
func (n *Node) remember(hard *pb.HardState, snapshot *pb.Snapshot, entries []*pb.Entry) {
	if !raft.IsEmptySnap(snapshot) {
		must(n.log.ApplySnapshot(snapshot))
		meta := snapshot.GetMetadata()
		n.base, n.applied, n.config = meta.GetIndex(), meta.GetIndex(), meta.GetConfState()
		n.logged, n.reconfigured, n.incoming = 0, false, false
	}
	must(n.log.Append(entries))
	if !raft.IsEmptyHardState(hard) {
		must(n.log.SetHardState(hard))
		n.hard = hard
	}
}

// records returns the batch that stores a Ready.
func (n *Node) records(hard *pb.HardState, snapshot *pb.Snapshot, entries []*pb.Entry) []proto.Record {
	var batch []proto.Record
	if !raft.IsEmptyHardState(hard) {
		if n.hard == nil {
			batch = append(batch, n.seat.record())
		}
		batch = append(batch, record(keyHardState, marshal(hard)))
	}
	if !raft.IsEmptySnap(snapshot) {
		index := snapshot.GetMetadata().GetIndex()
		batch = append(batch, forget(n.stored.after+1, n.stored.last)...)
		batch = append(batch, record(keySnapshot, marshal(snapshot)))
		n.stored, n.incoming = span{index, index}, true
	}
	for _, e := range entries {
		batch = append(batch, record(entryKey(e.GetIndex()), marshal(e)))
	}
	if len(entries) > 0 {
		last := entries[len(entries)-1].GetIndex()
		batch = append(batch, forget(last+1, n.stored.last)...)
		n.stored.last = last
	}
	return batch
}

// forget returns the records that delete the entries from first to last.
func forget(first, last uint64) []proto.Record {
	var batch []proto.Record
	for i := first; i <= last; i++ {
		batch = append(batch, proto.Record{Bucket: Bucket, Key: entryKey(i)})
	}
	return batch
}

// write is a batch that is waiting for the disk, and what follows its sync.
type write struct {
	batch []proto.Record
	then  func()
}

// store writes the batch after those before it, again and again until the disk
// takes it. Raft has no way to take a write back.
func (n *Node) store(batch []proto.Record, then func()) {
	n.writes = append(n.writes, write{batch, then})
	if len(n.writes) == 1 {
		n.writeFirst()
	}
}

func (n *Node) writeFirst() {
	n.disk.Write(n.writes[0].batch, func(err error) {
		wasFailing := n.failure != nil
		n.failure = err
		if err != nil {
			n.env.After(writeRetry, n.writeFirst)
			if !wasFailing {
				n.env.Log.Error("the voter's disk refuses writes; retrying", "error", err)
				n.host.Changed()
			}
			return
		}
		if wasFailing {
			n.env.Log.Info("the voter's disk takes writes again")
		}
		then := n.writes[0].then
		if n.writes = n.writes[1:]; len(n.writes) > 0 {
			n.writeFirst()
		}
		then()
		n.poke()
	})
}

// must guards calls to raft's memory storage, which fail only on a bug of ours.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("raft storage: %w", err))
	}
}

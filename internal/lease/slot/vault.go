package slot

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"manetd/internal/proto"
)

const (
	bucket        = "slots"
	headKey       = "/" // no lock can have this name
	recordVersion = 1
	diskRetry     = 500 * time.Millisecond
)

// vault keeps sticky grants and roaming tokens on disk. It has one write under
// way at most, and repeats one that failed; what must follow a write waits.
type vault struct {
	keeper uint64   // of this boot, or 0 before it is first needed
	known  bool     // keeper is on disk
	former []uint64 // the keepers of earlier boots, oldest first

	keys    map[string]bool   // the records that exist; the head counts them
	shelf   map[string][]byte // those of retired locks
	pending map[string][]byte // not yet written; nil deletes
	waiting []func()          // for pending
	writing bool
	retry   *proto.Timer

	failure error // of the last write
	damage  error // in what the start found: nothing is then trusted or written
}

func seal(key string, w proto.Writer) []byte {
	w = append(proto.Writer{recordVersion}, w...)
	w.Uint32(crc32.ChecksumIEEE(append([]byte(key), w...)))
	return w
}

func unseal(record proto.Record) (*proto.Reader, error) {
	end := len(record.Value) - 4
	if end < 1 || binary.BigEndian.Uint32(record.Value[end:]) != crc32.ChecksumIEEE(append([]byte(record.Key), record.Value[:end]...)) {
		return nil, fmt.Errorf("record %q fails its checksum", record.Key)
	}
	if version := record.Value[0]; version != recordVersion {
		return nil, fmt.Errorf("record %q has version %d, and this release reads %d", record.Key, version, recordVersion)
	}
	return proto.NewReader(record.Value[1:end]), nil
}

func (s *Service) openVault() {
	v := &s.vault
	v.keys, v.pending, v.retry = map[string]bool{}, map[string][]byte{}, s.env.NewTimer(s.write)
	v.shelf = map[string][]byte{}
	if s.links.Disk == nil {
		return
	}
	if err := s.load(s.links.Disk.Load(bucket)); err != nil {
		s.distrust(err)
		clear(s.locks)
		clear(s.byID)
		return
	}
	for _, name := range s.Names() {
		s.locks[name].resumeSending()
	}
	s.stir()
}

// distrust disowns what earlier boots left on the disk, and writes no more to it.
func (s *Service) distrust(damage error) {
	s.vault.damage, s.vault.former = damage, nil
	clear(s.vault.shelf)
	s.env.Log.Error("sticky and roaming slots on disk are damaged", "error", damage)
}

func (s *Service) load(records []proto.Record) error {
	v, count := &s.vault, 0
	for _, record := range records {
		r, err := unseal(record)
		if err != nil {
			return err
		}
		if record.Key == headKey {
			count = r.Count(MaxLocks*2) + 1
			for range r.Len() {
				v.former = append(v.former, r.Uint64())
			}
		} else if strings.HasPrefix(record.Key, shelfPrefix) {
			v.shelf[record.Key], v.keys[record.Key] = r.Rest(), true
		} else if l := s.readLock(r); l != nil {
			l.stored, v.keys[record.Key] = l.record(), true
		}
		if r.Err() != nil {
			return fmt.Errorf("record %q cannot be read", record.Key)
		}
	}
	if count != len(records) {
		return fmt.Errorf("there are %d records where %d were written", len(records), count)
	}
	return nil
}

// Keeps returns nil if this node can keep roaming tokens, and else why not.
func (s *Service) Keeps() error {
	switch v := &s.vault; {
	case s.links.Disk == nil:
		return Errorf(ErrUnavailable, "this node has no state directory that survives a reboot, so it keeps no roaming tokens: give it one with --state-dir")
	case v.damage != nil:
		return Errorf(ErrUnavailable, "this node's record of sticky and roaming slots is damaged (%v): %s", v.damage, damageRemedy)
	}
	return s.DiskError()
}

// DiskError returns why writes are held up, if they are.
func (s *Service) DiskError() error {
	if s.vault.failure == nil {
		return nil
	}
	return Errorf(ErrUnavailable, "this node cannot write to its state directory (%v): free some space, and it resumes by itself", s.vault.failure)
}

const damageRemedy = "stop the daemon, empty its state directory, and use `manetd locks recover` for the slots that it had"

// Problems returns what a person should mend.
func (s *Service) Problems() []proto.Problem {
	switch v := &s.vault; {
	case v.damage != nil:
		return []proto.Problem{{
			Code:   "slots_damaged",
			Cause:  fmt.Sprintf("the record of sticky and roaming slots in the state directory is damaged (%v), so this node takes none", v.damage),
			Remedy: damageRemedy,
		}}
	case v.failure != nil:
		return []proto.Problem{{
			Code:   "slots_not_written",
			Cause:  fmt.Sprintf("sticky and roaming slots wait for a write to the state directory that fails: %v", v.failure),
			Remedy: "free some space there; the daemon resumes by itself",
		}}
	}
	return nil
}

// put sets or deletes a record.
func (s *Service) put(key string, value []byte) {
	v := &s.vault
	if value == nil {
		delete(v.keys, key)
	} else {
		v.keys[key], value = true, seal(key, value)
	}
	v.pending[key] = value
	if v.failure == nil {
		v.retry.Within(0)
	}
}

// afterWrites calls then once all that was put so far is synced.
func (s *Service) afterWrites(then func()) {
	v := &s.vault
	if !v.writing && len(v.pending) == 0 {
		then()
		return
	}
	v.waiting = append(v.waiting, then)
	if v.failure == nil {
		v.retry.Within(0)
	}
}

func (s *Service) write() {
	v := &s.vault
	if v.writing {
		return
	}
	pending, waiting := v.pending, v.waiting
	v.pending, v.waiting = map[string][]byte{}, nil
	finish := func(err error) {
		if (err == nil) != (v.failure == nil) {
			s.stir()
		}
		v.writing, v.failure = false, err
		if err != nil {
			maps.Copy(pending, v.pending)
			v.pending, v.waiting = pending, append(waiting, v.waiting...)
			v.retry.After(diskRetry)
			return
		}
		if len(v.pending)+len(v.waiting) > 0 {
			v.retry.Within(0)
		}
		for _, then := range waiting {
			then()
		}
	}
	if len(pending) == 0 || s.links.Disk == nil || v.damage != nil {
		finish(nil)
		return
	}
	var head proto.Writer
	head.Count(len(v.keys))
	keepers := v.former
	if v.keeper != 0 {
		keepers = append(slices.Clip(keepers), v.keeper)
	}
	head.Count(len(keepers))
	for _, keeper := range keepers {
		head.Uint64(keeper)
	}
	pending[headKey] = seal(headKey, head)
	var records []proto.Record
	for _, key := range slices.Sorted(maps.Keys(pending)) {
		records = append(records, proto.Record{Bucket: bucket, Key: key, Value: pending[key]})
	}
	v.writing = true
	s.links.Disk.Write(records, finish)
}

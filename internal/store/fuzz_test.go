package store_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/proto"
	"manetd/internal/store"
	"manetd/internal/testbed/budget"
)

// An edit is four bytes: which page or record, where in it (two), and a value.
const editSize = 4

// FuzzState damages a real state directory, either in its file or behind the
// checksums, in the records that the services decode.
func FuzzState(f *testing.F) {
	file, records, dir := branchedFile(f), releasedRecords(f), f.TempDir()
	for page := range len(file) / pageSize {
		f.Add(true, []byte{byte(page), 0, 10, 1})
	}
	for i := range records {
		f.Add(false, []byte{byte(i), 0, byte(i), 1})
	}
	f.Fuzz(func(t *testing.T, inFile bool, edits []byte) {
		budget.Limit(t, 32)
		edits = edits[:min(len(edits)/editSize, 16)*editSize]
		if inFile {
			refusedOrSound(t, dir, damageFile(bytes.Clone(file), edits), records)
		} else {
			damageRecords(t, slices.Clone(records), edits)
		}
	})
}

const pageSize = 4096

func damageFile(file, edits []byte) []byte {
	for e := range slices.Chunk(edits, editSize) {
		// The upper bits shorten the offset, since a page's structure is at its start.
		offset := int(binary.BigEndian.Uint16(e[1:])) % pageSize >> (e[1] >> 5)
		file[(int(e[0])*pageSize+offset)%len(file)] ^= e[3]
	}
	return file
}

// refusedOrSound wants a refusal, or else the same records in a file that outlives a write to each.
func refusedOrSound(t *testing.T, dir string, file []byte, want []proto.Record) {
	s, err := open(t, dir, file)
	if err != nil {
		if !strings.Contains(err.Error(), "state.db is damaged") || strings.Contains(err.Error(), "timeout") { // an earlier refusal kept the file locked
			t.Error(err)
		}
		return
	}
	if !reflect.DeepEqual(recordsOf(s), want) || s.ID() != releasedID {
		t.Errorf("misread, with fault %v", s.Fault())
	}
	s.Write(want, func(err error) { check(t, err) })
	write(t, s, "1", "2", "more")
	s.Close()
	s, err = store.Open(dir, "a")
	check(t, err)
	s.Close()
}

// branchedFile is the released one, grown until it has branch and overflow pages.
func branchedFile(t testing.TB) []byte {
	dir := t.TempDir()
	s, err := open(t, dir, releasedFile(t))
	check(t, err)
	defer s.Close()
	write(t, s, "1", "2")
	file, err := os.ReadFile(filepath.Join(dir, "state.db"))
	check(t, err)
	return file
}

func write(t testing.TB, s *store.Store, keys ...string) {
	for _, key := range keys {
		s.Write([]proto.Record{{Bucket: "b", Key: key, Value: make([]byte, pageSize)}}, func(err error) { check(t, err) })
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	s.Run(stopped, func(done func()) { done() })
}

// damageRecords wants a refusal, or else a node that runs.
func damageRecords(t *testing.T, records []proto.Record, edits []byte) {
	for e := range slices.Chunk(edits, editSize) {
		r := &records[int(e[0])%len(records)]
		if len(r.Value) == 0 {
			continue
		}
		at := int(binary.BigEndian.Uint16(e[1:])) % 1024 % len(r.Value)
		with := [][]byte{{e[3]}, {e[3]}, {e[3] % 4}, {r.Value[at] + e[3]%8 - 4}, {e[3], r.Value[at]}, {}, binary.AppendUvarint(nil, 1<<(e[3]%65)-1)}
		if how := int(e[1] >> 5); how < len(with) {
			r.Value = slices.Concat(r.Value[:at], with[how], r.Value[at+1:])
		} else {
			r.Value = append([]byte(nil), r.Value[:at]...) // cut short, or at 0 lost
		}
		if end := len(r.Value) - 4; r.Bucket == "slots" && end > 0 {
			binary.BigEndian.PutUint32(r.Value[end:], crc32.ChecksumIEEE(append([]byte(r.Key), r.Value[:end]...)))
		}
	}
	net, err := boot(t, records)
	if err != nil {
		return
	}
	a := net.Host("a")
	a.Do(func() {
		for _, name := range []string{"pad", "corridor", "idle", "spare-1"} {
			_, _ = a.Node.Locks.Acquire(lock.Request{Name: name}, func(lock.Event) {})
		}
	})
	net.Run(7 * time.Second)
	a.Do(func() {
		a.Node.Problems()
		a.Node.Locks.List("", func(lock.Listing, error) {})
		a.Node.Locks.Release("corridor", 0, func(error) {})
	})
	net.Run(100 * time.Millisecond)
}

package store

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"manetd/internal/proto"
)

// running opens a store and returns a write that waits, and a way to close it.
func running(t *testing.T, dir string) (s *Store, write func(...proto.Record) error, stop func()) {
	t.Helper()
	s, err := Open(dir, "a")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		s.Run(ctx, func(done func()) { done() })
		s.Close()
		close(ended)
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return s, func(batch ...proto.Record) error {
		result := make(chan error, 1)
		s.Write(batch, func(err error) { result <- err })
		return <-result
	}, stop
}

func record(key, value string) proto.Record {
	return proto.Record{Bucket: "b", Key: key, Value: []byte(value)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, dir, name, text string) {
	t.Helper()
	if _, err := Open(dir, name); err == nil || !strings.Contains(err.Error(), text) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v, want the directory and %q", err, text)
	}
}

func TestWritesOutlastARestartInOrder(t *testing.T) {
	dir := t.TempDir()
	s, write, stop := running(t, dir)
	s.Write([]proto.Record{record("z", "old"), record("gone", "x"), {Bucket: "bb", Key: "other", Value: []byte("x")}}, nil)
	must(t, write(record("z", "new"), record("", ""), proto.Record{Bucket: "b", Key: "gone"}))
	s.Write([]proto.Record{record("late", "queued at the stop")}, nil)
	stop()
	again, _, _ := running(t, dir)
	if got, want := again.Load("b"), []proto.Record{record("", ""), record("late", "queued at the stop"), record("z", "new")}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if other, _, _ := running(t, t.TempDir()); again.ID() != s.ID() || s.ID() == 0 || other.ID() == s.ID() {
		t.Errorf("ids are %d, then %d, and %d elsewhere", s.ID(), again.ID(), other.ID())
	}
}

func TestRefusesASecondDaemonAnotherNameAndALaterRelease(t *testing.T) {
	dir := t.TempDir()
	_, _, stop := running(t, dir)
	wantRefusal(t, dir, "a", "in use by another manetd")
	stop()
	wantRefusal(t, dir, "b", `belongs to node "a"`)
	_, write, stop := running(t, dir)
	must(t, write(proto.Record{Bucket: ownBucket, Key: identityKey, Value: []byte(`{"version":2,"name":"a","id":1}`)}))
	stop()
	wantRefusal(t, dir, "a", "later release")
}

func TestNoticesALostRecord(t *testing.T) {
	dir := t.TempDir()
	s, write, stop := running(t, dir)
	must(t, write(record("k", "v")))
	stop()
	db, err := openFile(s.path())
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(records).Delete([]byte("b\x00k")) }))
	must(t, db.Close())
	wantRefusal(t, dir, "a", "records are missing")
}

// Damage may fall on bytes that are not in use, but must never change what is read.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	s, write, stop := running(t, t.TempDir())
	var want []proto.Record
	for i := range 20 {
		want = append(want, record(fmt.Sprintf("%02d", i), strings.Repeat("v", 400)))
		must(t, write(want[i]))
	}
	stop()
	good, err := os.ReadFile(s.path())
	must(t, err)
	page, random, refused := os.Getpagesize(), rand.New(rand.NewPCG(1, 1)), 0
	var damaged [][]byte
	for at := 0; at < len(good); at += page {
		zeroed, noisy, flipped := bytes.Clone(good), bytes.Clone(good), bytes.Clone(good)
		clear(zeroed[at : at+page])
		for i := range page {
			noisy[at+i] = byte(random.Uint32())
		}
		flipped[at+200+random.IntN(600)] ^= 1
		damaged = append(damaged, good[:at], zeroed, noisy, flipped)
	}
	for i, file := range damaged {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, fileName), file, 0o600))
		s, err := Open(dir, "a")
		if err == nil {
			if s.Close(); !reflect.DeepEqual(s.Load("b"), want) {
				t.Errorf("damage %d to page %d is misread (fault %v)", i%4, i/4, s.Fault())
			}
			continue
		}
		refused++
		if after, _ := os.ReadFile(filepath.Join(dir, fileName)); !strings.Contains(err.Error(), "state.db is damaged") || !bytes.Equal(after, file) {
			t.Errorf("damage %d to page %d: the file was changed, or not named: %v", i%4, i/4, err)
		}
	}
	if refused < 10 {
		t.Errorf("only %d of %d files were refused", refused, len(damaged))
	}
}

func TestRunsWithNoUsableDirectory(t *testing.T) {
	s, write, _ := running(t, "/dev/null/state")
	if s.Fault() == nil || s.ID() != 0 || write(record("k", "v")) == nil || s.Problems()[0].Code != "no_disk" {
		t.Errorf("fault %v, id %d, problems %v", s.Fault(), s.ID(), s.Problems())
	}
}

func TestAStalledDiskQueuesOnlySoMuch(t *testing.T) {
	s, err := Open(t.TempDir(), "a")
	must(t, err)
	defer s.Close()
	var results []error
	for _, size := range []int{1, maxQueued, 1} {
		s.Write([]proto.Record{record("k", strings.Repeat("v", size))}, func(err error) { results = append(results, err) })
	}
	s.flush(func(done func()) { done() })
	if !reflect.DeepEqual(results, []error{nil, errBacklog, nil}) {
		t.Errorf("got %v", results)
	}
}

// bbolt reads the commit before if the newest root is damaged.
func TestDamageAfterAPowerCutRollsNothingBack(t *testing.T) {
	want := []proto.Record{record("k", "the last write before the cut")}
	survives := func(when string, s *Store) {
		for root := range 2 {
			file, err := os.ReadFile(s.path())
			must(t, err)
			file[root*os.Getpagesize()+64] ^= 1 // in its transaction id
			copied := t.TempDir()
			must(t, os.WriteFile(filepath.Join(copied, fileName), file, 0o600))
			s, err := Open(copied, "a")
			must(t, err)
			if s.Close(); !reflect.DeepEqual(s.Load("b"), want) {
				t.Errorf("%s, without root %d the records are %q", when, root, s.Load("b"))
			}
		}
	}
	s, write, _ := running(t, t.TempDir())
	must(t, write(want...))
	survives("once a write is acknowledged", s)

	dir := t.TempDir()
	s, err := Open(dir, "a")
	must(t, err)
	must(t, s.db.Update(func(tx *bbolt.Tx) error { return put(tx, sealAll(want)) }))
	s.Close()
	s, err = Open(dir, "a")
	must(t, err)
	defer s.Close()
	survives("once a half-done write is read", s)
}

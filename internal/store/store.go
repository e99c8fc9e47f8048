// Package store is a node's state directory: one bbolt file, read whole at
// start and written in order behind the node's back. State that is damaged,
// of another node or of a later release is refused, never replaced.
package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

const (
	fileName = "state.db"
	// maxQueued bounds the bytes that wait for a disk that has stalled.
	maxQueued = 16 << 20
	// retryAfter is how often a disk that has failed is tried while nothing is written.
	retryAfter = time.Second
)

var errBacklog = fmt.Errorf("over %d bytes wait for the disk, which has stalled", maxQueued)

// Store implements proto.Disk.
type Store struct {
	dir    string
	self   identity
	fault  *proto.Problem
	lock   *os.File
	db     *bbolt.DB // nil until the file could be made
	loaded map[string][]proto.Record
	wake   chan struct{}

	mu      sync.Mutex
	queue   []write
	queued  int
	failure error // of the latest commit
}

type write struct {
	batch []proto.Record
	done  func(error)
	err   error
}

// Open takes the directory for the node with this name. It fails only where
// running on would be wrong. A directory that cannot be used gives a store with
// a Fault, and a full one gives a store whose writes fail until there is room.
func Open(dir, name string) (*Store, error) {
	s := &Store{dir: dir, wake: make(chan struct{}, 1)}
	err := s.open(name)
	if _, refused := errors.AsType[*refusal](err); refused {
		s.Close()
		return nil, err
	}
	if err != nil {
		s.fault = unusable(dir, err)
	}
	return s, nil
}

func (s *Store) open(name string) (err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.lock, err = os.Open(s.dir); err != nil {
		return err
	}
	if err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return refuse("state directory %s is in use by another manetd: stop that one, or give each its own --state-dir", s.dir)
	} else if err != nil {
		return err
	}
	if err := checkOverlay(s.dir); err != nil {
		return err
	}
	if _, err := os.Stat(s.path()); !errors.Is(err, os.ErrNotExist) {
		if err = s.load(name); err == nil {
			_ = s.commit(nil) // the last run may have died half way through one; Run tries again
		}
		return err
	}
	s.self = identity{Version: version, Name: name, ID: max(rand.Uint64(), 1)}
	if s.failure = s.create(); isFull(s.failure) {
		return nil
	}
	return s.failure
}

func (s *Store) path() string { return filepath.Join(s.dir, fileName) }

// ID is random, lasts as long as the state does, and is zero with a Fault.
func (s *Store) ID() uint64 {
	if s.fault != nil {
		return 0
	}
	return s.self.ID
}

// Fault says why nothing can be kept here, or is nil. Every write then fails.
func (s *Store) Fault() *proto.Problem { return s.fault }

// Load returns a bucket as it was at start, in order of key.
func (s *Store) Load(bucket string) []proto.Record { return s.loaded[bucket] }

// Write queues a batch for Run. It never blocks. Done may be nil.
func (s *Store) Write(batch []proto.Record, done func(error)) {
	w, size := write{done: done}, 0
	for _, r := range batch {
		size += len(r.Key) + len(r.Value)
	}
	s.mu.Lock()
	if s.queued+size > maxQueued {
		w.err = errBacklog
	} else {
		w.batch, s.queued = sealAll(batch), s.queued+size
	}
	s.queue = append(s.queue, w)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run writes what is queued until the context ends, and then what is left.
// It hands each write's done to onLoop.
func (s *Store) Run(ctx context.Context, onLoop func(func())) {
	for {
		var retry <-chan time.Time
		if s.failure != nil && s.fault == nil { // only this goroutine sets it
			retry = time.After(retryAfter)
		}
		select {
		case <-s.wake:
			s.flush(onLoop)
		case <-retry:
			_ = s.commit(nil) // Problems tells how it went
		case <-ctx.Done():
			s.flush(onLoop)
			return
		}
	}
}

// flush commits all waiting batches at once.
func (s *Store) flush(onLoop func(func())) {
	s.mu.Lock()
	writes := s.queue
	s.queue, s.queued = nil, 0
	s.mu.Unlock()
	if len(writes) == 0 {
		return
	}
	var sealed []proto.Record
	for _, w := range writes {
		sealed = append(sealed, w.batch...)
	}
	err := s.commit(sealed)
	for _, w := range writes {
		if w.err == nil {
			w.err = err
		}
		if w.done != nil {
			onLoop(func() { w.done(w.err) })
		}
	}
}

// commit follows a write by an empty one. bbolt keeps two roots, and silently
// reads the older if the newer is damaged, so both must have what is acknowledged.
func (s *Store) commit(sealed []proto.Record) (err error) {
	if s.fault != nil {
		return errors.New(s.fault.Cause)
	}
	if s.db == nil {
		err = s.create()
	}
	if err == nil && len(sealed) > 0 {
		err = s.db.Update(func(tx *bbolt.Tx) error { return put(tx, sealed) })
	}
	if err == nil {
		err = s.db.Update(func(*bbolt.Tx) error { return nil })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
	return err
}

// Close gives up the directory. Run must have returned.
func (s *Store) Close() {
	if s.db != nil {
		_ = s.db.Close() // every commit was synced
	}
	if s.lock != nil {
		_ = s.lock.Close()
	}
}

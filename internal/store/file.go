package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"manetd/internal/proto"
)

// version is the layout below. A release refuses a file with a higher one.
const version = 1

// The file has one bbolt bucket. A record is stored under its bucket's name, a
// zero byte and its key, and its value follows a checksum of all three. The
// bucket's sequence number is the sum of the checksums, which shows a lost record.
var records = []byte("records")

const (
	ownBucket   = "store"
	identityKey = "identity"
	sumSize     = 8
	lockTimeout = time.Second
)

type identity struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	ID      uint64 `json:"id"`
}

// refusal is an error that must stop the daemon.
type refusal struct{ error }

func refuse(format string, args ...any) error { return &refusal{fmt.Errorf(format, args...)} }

func checksum(key, value []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(key)
	_, _ = h.Write(value)
	return h.Sum64()
}

// sealAll copies records into the form in which they are stored, with no Bucket.
func sealAll(batch []proto.Record) []proto.Record {
	sealed := make([]proto.Record, len(batch))
	for i, r := range batch {
		sealed[i].Key = r.Bucket + "\x00" + r.Key
		if r.Value != nil {
			sealed[i].Value = append(binary.BigEndian.AppendUint64(nil, checksum([]byte(sealed[i].Key), r.Value)), r.Value...)
		}
	}
	return sealed
}

func sumOf(stored []byte) uint64 {
	if len(stored) < sumSize {
		return 0
	}
	return binary.BigEndian.Uint64(stored)
}

func put(tx *bbolt.Tx, sealed []proto.Record) error {
	bucket, err := tx.CreateBucketIfNotExists(records)
	if err != nil {
		return err
	}
	total := bucket.Sequence()
	for _, r := range sealed {
		key := []byte(r.Key)
		total += sumOf(r.Value) - sumOf(bucket.Get(key))
		if r.Value == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, r.Value)
		}
		if err != nil {
			return err
		}
	}
	return bucket.SetSequence(total)
}

func openFile(path string) (*bbolt.DB, error) {
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout, NoStatistics: true})
}

// create makes the file under another name first, so that a power cut or a full
// disk leaves either no state or all of it.
func (s *Store) create() error {
	draft := s.path() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	self, err := json.Marshal(s.self)
	if err != nil {
		return err
	}
	db, err := openFile(draft)
	if err != nil {
		return errors.Join(err, os.RemoveAll(draft))
	}
	sealed := sealAll([]proto.Record{{Bucket: ownBucket, Key: identityKey, Value: self}})
	err = db.Update(func(tx *bbolt.Tx) error { return put(tx, sealed) })
	if err == nil {
		err = os.Rename(draft, s.path())
	}
	if err == nil {
		err = s.lock.Sync()
	}
	if err != nil {
		return errors.Join(err, db.Close(), os.RemoveAll(draft))
	}
	s.db = db
	return nil
}

// load reads and verifies the whole file.
func (s *Store) load(name string) error {
	err := s.read()
	if _, denied := errors.AsType[*fs.PathError](err); denied {
		return err
	}
	switch {
	case s.self.Version > version:
		return refuse("%s was written by a later release, in format %d, and this one reads %d: install that release again", s.path(), s.self.Version, version)
	case err != nil:
		return refuse("%s is damaged (%w): move it away to start with empty state, and do not restore a backup; "+
			"a voter then returns through 'manetd voters add', and its roaming tokens through 'manetd locks recover'", s.path(), err)
	case s.self.Name != name:
		return refuse("%s belongs to node %q, and this one is %q: use --name %s if this is that node; if the disk was copied, delete the file", s.path(), s.self.Name, name, s.self.Name)
	}
	return nil
}

func (s *Store) read() (err error) {
	// bbolt trusts its pages, so damage can show as a panic or a bad address.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			s.db, err = nil, fmt.Errorf("%v", cause) // closing could wait on a lock that the panic left held
		}
	}()
	if err := checkPages(s.path()); err != nil {
		return err
	}
	if s.db, err = openFile(s.path()); err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error {
		err := s.readRecords(tx)
		if err != nil {
			return err
		}
		for fault := range tx.Check() {
			err = fault
		}
		return err
	})
}

func (s *Store) readRecords(tx *bbolt.Tx) error {
	bucket := tx.Bucket(records)
	if bucket == nil {
		return errors.New("it has no records")
	}
	if stored := bucket.Get([]byte(ownBucket + "\x00" + identityKey)); len(stored) < sumSize || json.Unmarshal(stored[sumSize:], &s.self) != nil {
		return errors.New("it names no node")
	}
	loaded, total := map[string][]proto.Record{}, uint64(0)
	err := bucket.ForEach(func(key, stored []byte) error {
		if len(stored) < sumSize || sumOf(stored) != checksum(key, stored[sumSize:]) {
			return errors.New("a record fails its checksum")
		}
		total += sumOf(stored)
		name, rest, _ := strings.Cut(string(key), "\x00")
		loaded[name] = append(loaded[name], proto.Record{Bucket: name, Key: rest, Value: bytes.Clone(stored[sumSize:])})
		return nil
	})
	if err == nil && total != bucket.Sequence() {
		err = errors.New("records are missing")
	}
	s.loaded = loaded
	return err
}

package sim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"manetd/internal/proto"
)

// Disk is a node's state directory. It outlasts crashes. Each batch takes up to
// SyncTime, after those before it, and a crash keeps any number of the oldest
// batches that were still under way.
type Disk struct {
	SyncTime time.Duration
	Full     bool // every write fails
	// Flaky makes every write report failure, though half of them are stored.
	Flaky  bool
	Writes int // batches accepted so far

	host     *Host
	id       uint64 // the state directory's
	stored   buckets
	atStart  buckets
	underWay []write
	fuse     int // batches until a planned crash; 0 for none
	blown    func()
}

type buckets map[string]map[string][]byte

type write struct {
	batch []proto.Record
	done  func(error)
}

var errFull = fmt.Errorf("simulated disk: %w", syscall.ENOSPC)

// Load implements proto.Disk.
func (d *Disk) Load(bucket string) []proto.Record { return d.atStart.records(bucket) }

// Stored returns what a bucket holds now.
func (d *Disk) Stored(bucket string) []proto.Record { return d.stored.records(bucket) }

// Put changes the disk behind the node's back, to damage or plant its state.
func (d *Disk) Put(records ...proto.Record) { d.stored.apply(records) }

// Wipe empties the disk of a node that is down.
func (d *Disk) Wipe() { d.stored, d.id = buckets{}, d.host.chance.Uint64()|1 }

// CrashAtWrite crashes the node during the nth batch from now, which may or may
// not be stored, and then calls crashed if that is not nil. Zero calls it off.
func (d *Disk) CrashAtWrite(n int, crashed func()) { d.fuse, d.blown = n, crashed }

// Write implements proto.Disk.
func (d *Disk) Write(batch []proto.Record, done func(error)) {
	d.Writes++
	// The node may reuse its memory once the call returns.
	batch = slices.Clone(batch)
	for i := range batch {
		batch[i].Value = bytes.Clone(batch[i].Value)
	}
	d.underWay = append(d.underWay, write{batch, done})
	if len(d.underWay) == 1 {
		d.syncNext()
	}
}

func (d *Disk) syncNext() {
	h, life := d.host, d.host.life
	h.sim.After(d.SyncTime/2+upTo(h.chance, d.SyncTime/2), func() {
		if h.life == life {
			d.synced()
		}
	})
}

func (d *Disk) synced() {
	if d.fuse > 0 {
		if d.fuse--; d.fuse == 0 {
			if d.host.Crash(); d.blown != nil {
				d.blown()
			}
			return
		}
	}
	w := d.underWay[0]
	if d.underWay = d.underWay[1:]; len(d.underWay) > 0 {
		d.syncNext()
	}
	var err error
	if d.Full || d.Flaky {
		err = errFull
	}
	if err == nil || d.Flaky && d.host.chance.IntN(2) == 0 {
		d.stored.apply(w.batch)
	}
	if w.done != nil {
		d.host.Do(func() { w.done(err) })
	}
}

func (d *Disk) cutPower() {
	if !d.Full {
		for _, w := range d.underWay[:d.host.chance.IntN(len(d.underWay)+1)] {
			d.stored.apply(w.batch)
		}
	}
	d.underWay, d.fuse = nil, 0
}

func (d *Disk) mount() {
	d.atStart = buckets{}
	for name, bucket := range d.stored {
		d.atStart[name] = maps.Clone(bucket)
	}
}

func (b buckets) records(bucket string) []proto.Record {
	var records []proto.Record
	for _, key := range slices.Sorted(maps.Keys(b[bucket])) {
		records = append(records, proto.Record{Bucket: bucket, Key: key, Value: bytes.Clone(b[bucket][key])})
	}
	return records
}

func (b buckets) apply(batch []proto.Record) {
	for _, r := range batch {
		if r.Value == nil {
			delete(b[r.Bucket], r.Key)
			continue
		}
		if b[r.Bucket] == nil {
			b[r.Bucket] = map[string][]byte{}
		}
		b[r.Bucket][r.Key] = r.Value
	}
}

package slot

import (
	"fmt"
	"maps"
	"slices"

	"manetd/internal/lease"
	"manetd/internal/proto"
)

// A fence is an epoch above a count. Every minted token has an epoch of its
// own, so the epoch also names the token.
const (
	countBits = 53 - lease.EpochBits
	maxCount  = 1<<countBits - 1
)

func epochOf(fence uint64) uint64 { return fence >> countBits }

// ID names one life of a lock, from its creation to its retirement or next definition.
type ID struct {
	generation uint64
	tag        uint32 // random: a cluster founded afresh counts its epochs from the start again
}

func (id ID) write(w *proto.Writer) {
	w.Uint(id.generation)
	w.Uint32(id.tag)
}

func readID(r *proto.Reader) ID { return ID{r.Uint(), r.Uint32()} }

// entry is what the voters have agreed about one lock.
type entry struct {
	Definition
	id      ID
	defined bool
	places  []place

	// While a lock is closing, its tokens are being given up. When the last one
	// is, it takes the next definition, or goes dormant if there is none.
	closing bool
	next    *Definition
}

// place is what the voters have agreed about one slot. Where its token is now
// is no part of that.
type place struct {
	epoch        uint64
	vacant       bool         // the token of this epoch is gone, and no other is minted yet
	to           uint64       // the session, or for a roaming lock the keeper, that it was minted to
	node         proto.NodeID // and that one's address then
	view         uint64       // in which it was minted
	outOfService bool
	owner        Owner
}

// Owner is the committed holder of a sticky slot. The zero Owner is nobody.
type Owner struct {
	Name   string
	Fence  uint64
	Note   string
	keeper uint64
}

// retires reports whether the place has outlived the token with this fence.
func (p *place) retires(fence uint64) bool {
	return epochOf(fence) < p.epoch || epochOf(fence) == p.epoch && p.vacant
}

func (e *entry) owned() bool {
	return slices.ContainsFunc(e.places, func(p place) bool { return p.owner.Fence != 0 })
}

func (e *entry) write(w *proto.Writer) {
	e.Definition.write(w)
	e.id.write(w)
	w.Bool(e.defined)
	w.Bool(e.closing)
	w.Bool(e.next != nil)
	if e.next != nil {
		e.next.write(w)
	}
	for _, p := range e.places {
		w.Uint(p.epoch)
		w.Bool(p.vacant)
		w.Uint(p.to)
		w.Node(p.node)
		w.Uint(p.view)
		w.Bool(p.outOfService)
		w.Uint(p.owner.Fence)
		if p.owner.Fence != 0 {
			w.Text(p.owner.Name)
			w.Text(p.owner.Note)
			w.Uint64(p.owner.keeper)
		}
	}
}

func readEntry(r *proto.Reader) *entry {
	e := &entry{Definition: readDefinition(r), id: readID(r), defined: r.Bool(), closing: r.Bool()}
	if r.Bool() {
		next := readDefinition(r)
		e.next = &next
	}
	for range e.Slots {
		p := place{epoch: r.Uint(), vacant: r.Bool(), to: r.Uint(), node: r.Node(), view: r.Uint(), outOfService: r.Bool()}
		if fence := r.Uint(); fence != 0 {
			p.owner = Owner{Fence: fence, Name: r.Text(), Note: r.Text(), keeper: r.Uint64()}
		}
		e.places = append(e.places, p)
	}
	return e
}

// table is the replicated state: a lease.Machine. It acts on nothing itself,
// and only notes what the service should look at again.
type table struct {
	entries map[string]*entry
	byID    map[ID]*entry
	fault   Fault

	changed func(name string)
	newView func(newLeader bool)
}

const snapshotVersion = 1

func (t *table) put(e *entry) {
	t.entries[e.Name], t.byID[e.id] = e, e
	t.changed(e.Name)
}

func (t *table) remove(e *entry) {
	delete(t.entries, e.Name)
	delete(t.byID, e.id)
	t.changed(e.Name)
}

func (t *table) names() []string { return slices.Sorted(maps.Keys(t.entries)) }

// OnView implements lease.Machine.
func (t *table) OnView(_ lease.Entry, ended []lease.Session) { t.newView(len(ended) == 0) }

// Snapshot implements lease.Machine.
func (t *table) Snapshot() []byte {
	w := proto.Writer{snapshotVersion}
	w.Count(len(t.entries))
	for _, name := range t.names() {
		t.entries[name].write(&w)
	}
	return w
}

// Restore implements lease.Machine.
func (t *table) Restore(snapshot []byte) error {
	var entries []*entry
	if len(snapshot) > 0 {
		r := proto.NewReader(snapshot)
		if version := r.Byte(); version != snapshotVersion {
			return fmt.Errorf("the lock table has version %d, and this release reads %d", version, snapshotVersion)
		}
		for range r.Count(MaxLocks) {
			entries = append(entries, readEntry(r))
		}
		if err := r.Err(); err != nil {
			return fmt.Errorf("the lock table: %w", err)
		}
	}
	for _, name := range t.names() {
		t.remove(t.entries[name])
	}
	for _, e := range entries {
		t.put(e)
	}
	t.newView(true)
	return nil
}

package slot

import (
	"fmt"
	"slices"

	"manetd/internal/lease"
	"manetd/internal/proto"
)

type opKind uint8

// A command in the log is a run of ops. One whose condition no longer holds
// changes nothing; its proposer reads the outcome from the table.
const (
	opOpen    opKind = iota + 1 // make a lock on its first use
	opDefine                    // make one that persists, or start to define it anew
	opClose                     // start to put an unused lock to sleep
	opReopen                    // stop closing: the lock is in use
	opReplace                   // the token of this epoch is gone for good
	opClaim                     // take a sticky slot
	opRelease                   // free the sticky slot that has this fence
	opRetire                    // take a slot out of service
	opRestore                   // put it back
)

type op struct {
	kind   opKind
	def    Definition // opOpen and opDefine
	id     ID         // of which those two use the tag
	slot   int
	number uint64 // an epoch or a fence
	keeper uint64
	note   string
}

func (o op) write(w *proto.Writer) {
	w.Byte(byte(o.kind))
	if o.kind <= opDefine {
		o.def.write(w)
	}
	o.id.write(w)
	w.Count(o.slot)
	w.Uint(o.number)
	w.Uint(o.keeper)
	w.Text(o.note)
}

func readOp(r *proto.Reader) op {
	o := op{kind: opKind(r.Byte())}
	if o.kind < opOpen || o.kind > opRestore {
		r.Fail()
	} else if o.kind <= opDefine {
		o.def = readDefinition(r)
	}
	o.id, o.slot, o.number, o.keeper, o.note = readID(r), r.Count(MaxSlots), r.Uint(), r.Uint(), r.Text()
	return o
}

// Apply implements lease.Machine.
func (t *table) Apply(at lease.Entry, command []byte) error {
	var ops []op
	r := proto.NewReader(command)
	for r.More() {
		ops = append(ops, readOp(r))
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("a change to the lock table: %w", err)
	}
	for _, o := range ops {
		if o.kind <= opDefine {
			t.open(at, o)
		} else if e := t.byID[o.id]; e != nil && o.slot < e.Slots {
			t.change(at, e, o)
			t.changed(e.Name)
		}
	}
	return nil
}

func (t *table) open(at lease.Entry, o op) {
	switch e := t.entries[o.def.Name]; {
	case e == nil && len(t.entries) < MaxLocks:
		e = t.create(at, o.def, o.id.tag, o.kind == opDefine)
		for n := range e.places {
			t.mint(at, e, n, o.keeper)
		}
	case e == nil || o.kind == opOpen:
	case e.Slots == o.def.Slots && e.Algorithm == o.def.Algorithm && e.Mode == o.def.Mode:
		e.Definition, e.defined, e.closing, e.next = o.def, true, false, nil
		t.changed(e.Name)
	case !e.owned():
		e.closing, e.next = true, &o.def
		t.changed(e.Name)
		t.finishClosing(at, e)
	}
}

func (t *table) create(at lease.Entry, def Definition, tag uint32, defined bool) *entry {
	e := &entry{Definition: def, id: ID{at.NewEpoch(), tag}, defined: defined, places: make([]place, def.Slots)}
	for n := range e.places {
		e.places[n] = place{epoch: e.id.generation, vacant: true}
	}
	t.put(e)
	return e
}

// mint gives the proposer a new token for slot n. If it cannot keep one, the
// slot is left vacant for the leader to fill.
func (t *table) mint(at lease.Entry, e *entry, n int, keeper uint64) {
	p := &e.places[n]
	p.to, p.node, p.view = uint64(at.From.ID), at.From.Node(), at.View
	if e.Mode == Roaming {
		p.to = keeper
	}
	if p.vacant = p.to == 0; !p.vacant && (t.fault != ReuseEpoch || p.epoch == e.id.generation) {
		p.epoch = at.NewEpoch()
	}
}

func (t *table) change(at lease.Entry, e *entry, o op) {
	p := &e.places[o.slot]
	switch o.kind {
	case opClose:
		if !e.defined && !e.closing && !slices.ContainsFunc(e.places, func(p place) bool { return p.outOfService }) {
			e.closing = true
			t.finishClosing(at, e)
		}
	case opReopen:
		e.closing, e.next = false, nil
	case opReplace:
		if o.number < p.epoch {
			return
		}
		if p.vacant = true; e.closing {
			t.finishClosing(at, e)
		} else {
			t.mint(at, e, o.slot, o.keeper)
		}
	case opClaim:
		if e.Mode == Sticky && !e.closing && !p.outOfService && (p.owner.Fence == 0 || t.fault == StealSticky) {
			p.owner = Owner{Name: at.From.Name, Fence: at.NewEpoch() << countBits, Note: o.note, keeper: o.keeper}
		}
	case opRelease:
		if p.owner.Fence == o.number {
			p.owner = Owner{}
		}
	case opRetire, opRestore:
		p.outOfService = o.kind == opRetire
		if e.next == nil {
			e.closing = false // dormancy would forget it
		}
	}
}

func (t *table) finishClosing(at lease.Entry, e *entry) {
	if slices.ContainsFunc(e.places, func(p place) bool { return !p.vacant }) {
		return
	}
	t.remove(e)
	if e.next == nil {
		return
	}
	next := t.create(at, *e.next, e.id.tag, true)
	for n := range min(e.Slots, next.Slots) {
		next.places[n].outOfService = e.places[n].outOfService
	}
}

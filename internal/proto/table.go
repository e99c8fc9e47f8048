package proto

import (
	"iter"
	"math/bits"
)

// Table is a map from nodes, for the look-ups that every frame causes. It is one
// array, where a Go map takes four dependent reads of memory that has usually
// left the cache. The zero Table is empty.
type Table[V any] struct {
	slots []tableSlot[V] // a power of two, and at most three quarters used
	used  int
}

type tableSlot[V any] struct {
	id    NodeID
	used  bool
	value V
}

// Len returns how many nodes the table holds.
func (t *Table[V]) Len() int { return t.used }

func (t *Table[V]) home(id NodeID) int {
	return int(uint32(id) * 0x9e3779b1 >> bits.LeadingZeros32(uint32(len(t.slots)-1)))
}

// find returns the node's slot, or the free one where it belongs.
func (t *Table[V]) find(id NodeID) int {
	i := t.home(id)
	for t.slots[i].used && t.slots[i].id != id {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// Lookup returns a node's value, and whether it has one.
func (t *Table[V]) Lookup(id NodeID) (value V, ok bool) {
	if t.used == 0 {
		return value, false
	}
	slot := &t.slots[t.find(id)]
	return slot.value, slot.used
}

// Get returns a node's value, or the zero value.
func (t *Table[V]) Get(id NodeID) V {
	value, _ := t.Lookup(id)
	return value
}

// Set adds or replaces a node's value.
func (t *Table[V]) Set(id NodeID, value V) {
	if 4*t.used >= 3*len(t.slots) {
		old := *t
		*t = Table[V]{slots: make([]tableSlot[V], max(8, 2*len(old.slots)))}
		for id, value := range old.All() {
			t.Set(id, value)
		}
	}
	slot := &t.slots[t.find(id)]
	if !slot.used {
		t.used++
	}
	*slot = tableSlot[V]{id, true, value}
}

// Delete removes a node, if it is there.
func (t *Table[V]) Delete(id NodeID) {
	if _, ok := t.Lookup(id); !ok {
		return
	}
	// Those that had to pass the slot move back, so that no search ends early.
	hole, mask := t.find(id), len(t.slots)-1
	for i := (hole + 1) & mask; t.slots[i].used; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].id))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = tableSlot[V]{}
	t.used--
}

// DeleteFunc removes the nodes whose values match.
func (t *Table[V]) DeleteFunc(match func(V) bool) {
	var gone []NodeID
	for id, value := range t.All() {
		if match(value) {
			gone = append(gone, id)
		}
	}
	for _, id := range gone {
		t.Delete(id)
	}
}

// All gives the nodes and their values, in an order that means nothing. The
// table must not change meanwhile.
func (t *Table[V]) All() iter.Seq2[NodeID, V] {
	return func(yield func(NodeID, V) bool) {
		for _, slot := range t.slots {
			if slot.used && !yield(slot.id, slot.value) {
				return
			}
		}
	}
}

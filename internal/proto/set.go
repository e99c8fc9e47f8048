package proto

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// MaxSet is one more than the highest number that a Set may hold on the wire.
const MaxSet = 4096

// Set is a set of small numbers, such as places in a list of members. The zero
// Set is empty.
type Set []byte

// Add puts i in the set.
func (s *Set) Add(i int) {
	s.grow(i/8 + 1)
	(*s)[i/8] |= 1 << (i % 8)
}

func (s *Set) grow(size int) {
	if size > len(*s) {
		*s = append(*s, make([]byte, size-len(*s))...)
	}
}

// Has reports whether i is in the set.
func (s Set) Has(i int) bool { return i >= 0 && i/8 < len(s) && s[i/8]&(1<<(i%8)) != 0 }

// Merge adds all of another set.
func (s *Set) Merge(other Set) {
	s.grow(len(other))
	ours := *s
	for ; len(other) >= 8; ours, other = ours[8:], other[8:] {
		binary.LittleEndian.PutUint64(ours, binary.LittleEndian.Uint64(ours)|binary.LittleEndian.Uint64(other))
	}
	for i, b := range other {
		ours[i] |= b
	}
}

// Covers reports whether all of another set is in this one.
func (s Set) Covers(other Set) bool {
	for i, b := range other {
		if b != 0 && (i >= len(s) || b&^s[i] != 0) {
			return false
		}
	}
	return true
}

// Len returns how many numbers the set holds.
func (s Set) Len() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// All gives the numbers in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, b := range s {
			for ; b != 0; b &= b - 1 {
				if !yield(8*i + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// Set appends a set as a list of gaps or, if it is dense, as a bitmap.
func (w *Writer) Set(s Set) {
	n := s.Len()
	if 3*n > 2*len(s) {
		w.Count(2*len(s) + 1)
		w.Raw(s)
		return
	}
	w.Count(2 * n)
	last := 0
	for i := range s.All() {
		w.Count(i - last)
		last = i
	}
}

// Set reads a set, which must not be changed.
func (r *Reader) Set() (s Set) {
	head := r.Count(2 * MaxSet)
	if head%2 == 1 {
		if head/2 > MaxSet/8 {
			r.Fail()
		}
		return r.Raw(head / 2)
	}
	if head == 0 {
		return nil
	}
	var room [MaxSet / 8]byte
	at := 0
	for range head / 2 {
		at += r.Count(MaxSet - 1 - at)
		room[at/8] |= 1 << (at % 8)
	}
	return slices.Clone(room[:at/8+1])
}

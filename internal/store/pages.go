package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"

	"go.etcd.io/bbolt"
)

// bbolt has checksums only on its two meta pages, and trusts every count and
// pointer in the others. One flipped bit there can send it round a loop, outside
// the file or after gigabytes, where no recover helps. So they are checked first.

// The layout of bbolt's file, version 2.
const (
	headSize   = 16 // of a page, an element and a bucket alike
	freelistAt = 48 // in a meta page

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01
	longFreelist = 0xffff // as a count: the true one is the first entry
)

var (
	native   = binary.NativeEndian
	errPages = errors.New("its pages do not fit together")
)

type pages struct {
	file        *os.File
	size, count uint64
	seen        map[uint64]bool
}

// checkPages sees that the pages in use form a tree, and that all they point at is inside them.
func checkPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("it is empty")
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true}) // which reads only the meta pages
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		p := pages{file: file, size: uint64(db.Info().PageSize), seen: map[uint64]bool{}}
		p.count = uint64(tx.Size()) / p.size
		meta := p.read(uint64(tx.ID()%2), 1)
		if tx.Size() > info.Size() || meta == nil ||
			!p.freelist(p.visit(native.Uint64(meta[freelistAt:]))) || !p.tree(p.visit(uint64(tx.Cursor().Bucket().Root())), nil, true) {
			return errPages
		}
		return nil
	})
}

// claim reports whether a page exists and has no other use so far.
func (p *pages) claim(id uint64) bool {
	unused := id >= 2 && id < p.count && !p.seen[id]
	p.seen[id] = true
	return unused
}

func (p *pages) read(id, count uint64) []byte {
	data := make([]byte, count*p.size)
	if _, err := p.file.ReadAt(data, int64(id*p.size)); err != nil {
		return nil
	}
	return data
}

// visit returns a page with its overflow, or nil if it is out of range, misplaced or seen before.
func (p *pages) visit(id uint64) []byte {
	if !p.claim(id) {
		return nil
	}
	page := p.read(id, 1)
	if page == nil || native.Uint64(page) != id {
		return nil
	}
	overflow := uint64(native.Uint32(page[12:]))
	if overflow == 0 {
		return page
	}
	for i := range overflow {
		if !p.claim(id + 1 + i) {
			return nil
		}
	}
	return p.read(id, 1+overflow)
}

// split returns a page's type, or zero for none, its count and its content.
func split(page []byte) (kind uint16, count uint64, content []byte) {
	if len(page) < headSize {
		return 0, 0, nil
	}
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:])), page[headSize:]
}

func (p *pages) freelist(page []byte) bool {
	kind, count, ids := split(page)
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	ok := kind == freelistPage && count <= uint64(len(ids)/8)
	for i := uint64(0); ok && i < count; i++ {
		ok = p.claim(native.Uint64(ids[8*i:]))
	}
	return ok
}

// tree checks a page and all beneath it. Only the top tree holds buckets. A write
// finds a page in its parent by its first key, so that must be the parent's for it.
func (p *pages) tree(page, first []byte, top bool) bool {
	kind, count, elements := split(page)
	if count == 0 {
		return kind == leafPage && first == nil
	}
	ok := (kind == leafPage || kind == branchPage) && count <= uint64(len(elements)/headSize)
	for i := uint64(0); ok && i < count; i++ {
		e := elements[i*headSize:]
		word := func(n int) uint64 { return uint64(native.Uint32(e[4*n:])) }
		// A leaf has flags, the key's place and size, and the value's size.
		// A branch has the key's place and size, and the child.
		at, keySize, valueSize := word(1), word(2), word(3)
		if kind == branchPage {
			at, keySize, valueSize = word(0), word(1), 0
		}
		if keySize == 0 || at+keySize+valueSize > uint64(len(e)) {
			return false
		}
		switch key := e[at:][:keySize]; {
		case i == 0 && first != nil && !bytes.Equal(key, first):
			return false
		case kind == branchPage:
			ok = p.tree(p.visit(native.Uint64(e[8:])), key, top)
		case word(0)&bucketFlag != 0:
			ok = top && p.bucket(e[at+keySize:][:valueSize])
		}
	}
	return ok
}

// bucket checks a bucket, whose one leaf follows its head if it is small.
func (p *pages) bucket(value []byte) bool {
	if len(value) < headSize {
		return false
	}
	if root := native.Uint64(value); root != 0 {
		return p.tree(p.visit(root), nil, false)
	}
	kind, _, _ := split(value[headSize:])
	return kind == leafPage && p.tree(value[headSize:], nil, false)
}

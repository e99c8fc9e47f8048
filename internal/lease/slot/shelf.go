package slot

import (
	"fmt"
	"maps"
	"slices"

	"manetd/internal/proto"
)

// A lock that the table no longer has can come back: this node may have strayed
// into another cluster, or may reboot beside a replica that is out of date. Had it
// forgotten the lock, it would free a sticky slot that it still occupies, or take
// a roaming token that it has had before. So the record goes on a shelf.

const (
	shelfPrefix = "/shelf/" // no lock can have such a name
	maxShelved  = MaxLocks - 1
)

func (id ID) shelfKey() string { return fmt.Sprintf("%s%016x%08x", shelfPrefix, id.generation, id.tag) }

// shelve keeps the lock's record, if this node holds a slot or has had a roaming token.
func (l *Lock) shelve() {
	if !l.kept() || l.Mode == Roaming && !slices.ContainsFunc(l.tokens, func(t token) bool { return t.fence != 0 }) {
		return
	}
	s := l.s
	if len(s.vault.shelf) >= maxShelved {
		s.clearShelf(slices.Min(slices.Collect(maps.Keys(s.vault.shelf))))
	}
	key, record := l.id.shelfKey(), l.record()
	s.vault.shelf[key] = record
	s.put(key, record)
}

// unshelve brings a lock back as it was, and reports whether it was on the shelf.
// The review that follows stores it, in the same write.
func (s *Service) unshelve(id ID) bool {
	if len(s.vault.shelf) == 0 {
		return false
	}
	record, shelved := s.vault.shelf[id.shelfKey()]
	if shelved {
		s.clearShelf(id.shelfKey())
		s.readLock(proto.NewReader(record)).resumeSending()
	}
	return shelved
}

func (s *Service) clearShelf(key string) {
	delete(s.vault.shelf, key)
	s.put(key, nil)
}

package slot

import (
	"bytes"
	"slices"

	"manetd/internal/proto"
)

// kept reports whether the lock has a record on disk. Every node keeps a roaming
// lock, so that it can ask for a token after a reboot with no voter in reach. A
// sticky one is kept by its holders.
func (l *Lock) kept() bool {
	return l.Mode == Roaming || l.Mode == Sticky && slices.ContainsFunc(l.tokens, func(t token) bool { return t.grant.Fence != 0 })
}

// record returns what must be on disk for this lock, or nil for nothing.
func (l *Lock) record() []byte {
	if !l.kept() || l.s.byID[l.id] != l {
		return nil
	}
	var w proto.Writer
	e := *l.entry
	e.closing, e.next = false, nil
	e.write(&w)
	for _, t := range l.tokens {
		if l.Mode == Roaming && l.s.fault == ForgetOccupation && t.state == taken {
			t.state, t.grant = idle, Grant{}
		}
		w.Uint(t.grant.Fence)
		w.Text(t.grant.Note)
		if l.Mode != Roaming {
			continue
		}
		w.Byte(byte(t.state))
		w.Uint(t.fence)
		w.Bool(t.out != nil)
		if t.out != nil {
			w.Uint64(t.out.to)
			w.Text(t.out.name)
		}
	}
	return w
}

func (s *Service) readLock(r *proto.Reader) *Lock {
	e := readEntry(r)
	if r.Err() != nil {
		return nil
	}
	l := s.newLock(e)
	for n := range l.tokens {
		t := &l.tokens[n]
		t.grant = Grant{Fence: r.Uint(), Note: r.Text()}
		if l.Mode != Roaming {
			continue
		}
		t.state, t.fence, t.used = state(r.Count(int(yielded))), r.Uint(), s.env.Now()
		if r.Bool() {
			t.out = &handOff{to: r.Uint64(), name: r.Name()}
		}
	}
	return l
}

// store starts to write the lock's record, if it has changed.
func (l *Lock) store() {
	if l.Mode == Leased {
		return
	}
	if record := l.record(); !bytes.Equal(record, l.stored) {
		l.stored = record
		l.s.put(l.Name, record)
	}
}

// Sync calls then once the lock's present state would survive a power cut. A
// leased lock has no such state, so that is at once.
func (l *Lock) Sync(then func()) {
	if l.Mode == Leased {
		then()
		return
	}
	l.store()
	l.s.afterWrites(then)
}

package lock

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"manetd/internal/lease/slot"
)

const (
	// operationLimit is how long an operator's change may take.
	operationLimit = 10 * time.Second
	// catchUpLimit is how long a refusal waits for a replica that may be behind.
	catchUpLimit = time.Second
)

// within returns a function that passes its first error, or nil, on to done. If
// it is not called in time, late says what to pass instead.
func (s *Service) within(limit time.Duration, done func(error), late func() error) func(error) {
	finished := false
	timer := s.env.NewTimer(func() {
		finished = true
		done(late())
	})
	timer.After(limit)
	return func(err error) {
		if !finished {
			finished = true
			timer.Stop()
			s.after(func() { done(err) })
		}
	}
}

func (s *Service) operation(done func(error)) func(error) {
	return s.within(operationLimit, done, func() error {
		return cmp.Or(s.slots.DiskError(),
			slot.Errorf(ErrUnavailable, "the voters did not confirm the change in %v, and may yet make it: see `manetd locks`", operationLimit))
	})
}

// catchUp calls then once the replica is current, or if it cannot be made so soon.
func (s *Service) catchUp(then func()) {
	finish := s.within(catchUpLimit, func(error) { then() }, func() error { return nil })
	if s.links.Lease.Ready() != nil {
		finish(nil)
	} else {
		s.slots.CatchUp(func() { finish(nil) })
	}
}

// needVoters returns why a change cannot be put to the voters now, or nil.
func (s *Service) needVoters() error {
	if err := s.links.Lease.Ready(); err != nil {
		return slot.Errorf(ErrUnavailable, "%v", err)
	}
	return nil
}

// defining is a Define that waits for the lock to close.
type defining struct {
	def  Definition
	done func(error)
}

// Define makes a lock that persists, or defines it anew while nobody holds it.
func (s *Service) Define(def Definition, done func(error)) {
	done = s.operation(done)
	def, err := s.complete(def)
	if err = cmp.Or(err, s.needVoters()); err != nil {
		done(err)
		return
	}
	s.slots.Define(def, func(err error) {
		if err != nil {
			done(err)
			return
		}
		d := s.desk(def.Name, s.slots.Lock(def.Name))
		d.defining = append(d.defining, &defining{def, done})
		s.touch(def.Name)
	})
}

func (d *desk) checkDefining() {
	d.defining = slices.DeleteFunc(d.defining, func(f *defining) bool {
		switch l := d.lock; {
		case l == nil:
			f.done(slot.Errorf(ErrUnavailable, "lock %s was not defined, since the cluster changed meanwhile: try again", d.name))
		case l.Definition == f.def && l.Defined():
			f.done(nil)
		case l.Redefining():
			return false
		default:
			f.done(slot.Errorf(ErrConflict,
				"lock %s stays as it is (%d slots, %s, %v), since a slot is held or its token is out of reach: release or recover it first",
				d.name, l.Slots, l.Algorithm, l.Mode))
		}
		return true
	})
}

// changeSlot runs an operator's change to one slot, on a current replica.
func (s *Service) changeSlot(name string, n int, done func(error), change func(*slot.Lock, func(error))) {
	done = s.operation(done)
	if err := cmp.Or(checkName(name), s.needVoters()); err != nil {
		done(err)
		return
	}
	s.catchUp(func() {
		switch l := s.slots.Lock(name); {
		case l == nil:
			done(errNotFound(name))
		case n < 0 || n >= l.Slots:
			done(errNoSlot(ErrInvalid, l.Definition, n))
		default:
			change(l, done)
		}
	})
}

func errNotFound(name string) error {
	return slot.Errorf(ErrNotFound, "there is no lock named %s: `manetd locks` lists those that exist", name)
}

// Recover frees sticky slot n, or replaces roaming slot n's token, on an
// operator's word that its holder is gone.
func (s *Service) Recover(name string, n int, done func(error)) {
	s.changeSlot(name, n, done, func(l *slot.Lock, done func(error)) { l.Recover(n, done) })
}

// SetService takes slot n out of service, or puts it back. A holder keeps it.
func (s *Service) SetService(name string, n int, inService bool, done func(error)) {
	s.changeSlot(name, n, done, func(l *slot.Lock, done func(error)) { l.SetService(n, inService, done) })
}

// Release frees this node's sticky or roaming slot n, or with AnySlot all that
// it has of the lock. It is done once that is on disk, and delivered later if
// the voters are out of reach. A claim that is open on the slot is told Lost.
func (s *Service) Release(name string, n int, done func(error)) {
	done = s.operation(done)
	l := s.slots.Lock(name)
	held, err := s.releasable(name, l, n)
	if l != nil && errors.Is(err, ErrNotHeld) {
		l.Sync(func() { done(err) }) // an earlier release may still wait for the disk, and a reboot would undo it
		return
	}
	if err != nil {
		done(err)
		return
	}
	d := s.desk(name, l)
	for _, n := range held {
		if c := d.holders[n]; c != nil && c.phase == holding {
			c.end()
			c.tell(Event{Kind: Lost, Reason: "the slot was released on this node", Slot: n, Fence: c.fence, Mode: l.Mode})
		}
		s.stats.Releases++
		l.Drop(n)
	}
	l.Sync(func() {
		if l.Mode == Sticky { // if the voters are in reach, the next listing should show it
			s.after(func() { s.catchUp(func() { done(nil) }) })
		} else {
			done(nil)
		}
	})
}

func (s *Service) releasable(name string, l *slot.Lock, want int) (held []int, err error) {
	switch {
	case checkName(name) != nil:
		return nil, checkName(name)
	case l == nil && s.needVoters() == nil:
		return nil, errNotFound(name)
	case l == nil:
		return nil, slot.Errorf(ErrNotHeld, "this node holds no slot of %s", name)
	case l.Mode == Leased:
		return nil, slot.Errorf(ErrConflict, "lock %s is leased, so a slot is freed by closing the request that holds it", name)
	case want < AnySlot || want >= l.Slots:
		return nil, errNoSlot(ErrInvalid, l.Definition, want)
	}
	for n := range l.Slots {
		if _, ok := l.Held(n); ok && (want == AnySlot || want == n) {
			held = append(held, n)
		}
	}
	if len(held) == 0 {
		return nil, slot.Errorf(ErrNotHeld, "this node holds no such slot of %s: release it on its holder, or use `manetd locks recover` if that is gone for good", name)
	}
	return held, nil
}

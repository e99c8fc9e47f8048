package slot

import (
	"time"

	"manetd/internal/lease"
	"manetd/internal/proto"
)

// leastLease is how much of the lease must be left for a grant, so that a client
// is not given a slot only to lose it.
const leastLease = lease.Length / 4

// Expiry returns when this node's leased grants end.
func (s *Service) Expiry() proto.Time {
	if s.fault == GrantPastLease && s.lease.LeaseExpiry() != 0 {
		return s.lease.LeaseExpiry().Add(lease.Length)
	}
	return s.lease.LeaseExpiry()
}

// Able returns nil if this node may take a slot of the given mode now, and else why not.
func (s *Service) Able(mode Mode) error {
	switch {
	case s.links.Wave.Duplicate():
		return Errorf(ErrUnavailable, "another node is also named %s: give one of them another name", s.env.Name)
	case mode == Roaming:
		return s.Keeps()
	case mode == Sticky && s.links.Disk != nil && s.Keeps() != nil:
		return s.Keeps()
	}
	if err := s.lease.Ready(); err != nil {
		return Errorf(ErrUnavailable, "%v", err)
	}
	if s.lease.LeaseExpiry().Sub(s.env.Now()) < leastLease {
		return Errorf(ErrUnavailable, "this node's lease is about to run out: it needs a majority of the voters in reach")
	}
	return nil
}

// Take grants slot n, which must be Free, on a node that is Able. done runs once
// the grant is valid, which for a leased slot is at once, or with fence 0 if the
// slot could not be had after all.
func (l *Lock) Take(n int, note string, expect time.Duration, done func(fence uint64)) {
	s, t := l.s, &l.tokens[n]
	if !l.Free(n) || s.Able(l.Mode) != nil {
		done(0)
		return
	}
	t.state, t.used = taken, s.env.Now()
	grant := Grant{Note: note, Expect: expect, Since: s.env.Now()}
	if l.Mode == Sticky {
		l.claim(n, grant, done)
		return
	}
	t.fence++
	grant.Fence = t.fence
	t.grant = grant
	if l.Mode == Roaming && s.fault == ForgetOccupation {
		done(grant.Fence)
		return
	}
	l.Confirm(n, done)
}

// Confirm calls done with the fence of this node's grant of slot n once a power
// cut would not undo it, or with 0 if it is gone by then.
func (l *Lock) Confirm(n int, done func(fence uint64)) {
	fence := l.tokens[n].grant.Fence
	l.Sync(func() {
		if l.tokens[n].grant.Fence != fence {
			fence = 0
		}
		done(fence)
	})
}

// Drop ends this node's grant of slot n.
func (l *Lock) Drop(n int) {
	t := &l.tokens[n]
	if l.Mode != Sticky && t.state == taken {
		t.state = idle
	}
	t.grant, t.used = Grant{}, l.s.env.Now()
	l.store()
	l.s.touch(l.Name)
}

// claim asks the voters for a sticky slot. The token only gave this node its
// turn: the table alone says who owns the slot.
func (l *Lock) claim(n int, grant Grant, done func(fence uint64)) {
	s, t := l.s, &l.tokens[n]
	t.claiming = true
	s.identify(func() {
		s.propose(op{kind: opClaim, id: l.id, slot: n, keeper: s.vault.keeper, note: grant.Note}, func(err error) {
			t.claiming = false
			if t.state == taken {
				t.state = idle
			}
			s.touch(l.Name)
			if err != nil || s.byID[l.id] != l || !l.owns(n) {
				done(0)
				return
			}
			grant.Fence = l.places[n].owner.Fence
			t.grant = grant
			l.Confirm(n, done)
		})
	})
}

func (l *Lock) owns(n int) bool {
	owner, owned := l.Owner(n)
	return owned && l.s.vault.isOwn(owner.keeper) && owner.Name == l.s.env.Name
}

// followOwner ends a sticky grant that an operator has cleared, and releases a
// slot that is this node's in the table but not on its disk: either it was let
// go, or no client ever heard of it.
func (l *Lock) followOwner(n int) {
	s, t, fence := l.s, &l.tokens[n], l.places[n].owner.Fence
	if t.grant.Fence != fence && s.fault != StealSticky {
		t.grant = Grant{}
	}
	if l.owns(n) && t.grant.Fence == 0 && !t.claiming {
		l.Sync(func() { s.pursue(l.Name, op{kind: opRelease, id: l.id, slot: n, number: fence}) })
	}
}

package slot

import (
	"time"

	"manetd/internal/lease"
)

const (
	// Dormancy is how long a lock that was never defined lasts unused.
	Dormancy = 2 * time.Minute
	// closingLimit is how long the leader lets a lock wait for its tokens.
	closingLimit = 8 * time.Second
)

// review does whatever follows from the lock's present state. It may run at any
// time and any number of times.
func (l *Lock) review() {
	for n := range l.tokens {
		l.followPlace(n)
		if l.Mode == Sticky {
			l.followOwner(n)
		}
		l.considerYielding(n)
		if t := &l.tokens[n]; t.here() && l.Mode != Roaming {
			l.s.reportIfPinned(t)
			if !l.defined && n == 0 {
				l.s.sweep.Within(Dormancy / 4)
			}
		}
	}
	if l.s.lease.Leading() {
		l.lead()
	}
	if !l.closing {
		l.closingSince = 0
	}
	l.store()
}

// followPlace drops a token that has been replaced, and takes up one that was
// minted to this node.
func (l *Lock) followPlace(n int) {
	s, t, p := l.s, &l.tokens[n], &l.places[n]
	if p.retires(t.fence) {
		t.discard()
	}
	if t.out != nil && l.Mode != Roaming {
		if _, live := s.lease.Lookup(lease.SessionID(t.out.to)); !live {
			t.stopSending()
		}
	}
	if l.Mode != Sticky && t.state != taken {
		t.grant = Grant{}
	}
	if p.vacant {
		return
	}
	first := p.epoch << countBits
	l.Learn(n, Position{p.node, first})
	fresh := first > t.fence || s.fault == ReuseEpoch && p.view > t.cleared && !t.here()
	if s.lease.Session() != 0 && fresh && l.addressedHere(p.to) {
		t.state, t.fence, t.cleared, t.used = idle, first, p.view, s.env.Now()
	}
}

// addressedHere reports whether a token of this lock with that addressee is this node's.
func (l *Lock) addressedHere(to uint64) bool {
	if l.Mode == Roaming {
		return l.s.vault.isOwn(to)
	}
	return to != 0 && to == uint64(l.s.lease.Session())
}

// considerYielding gives a token up when the lock is closing or its count is
// half spent, or objects to the closing.
func (l *Lock) considerYielding(n int) {
	s, t := l.s, &l.tokens[n]
	inUse := t.state == taken || l.next == nil && (l.wanted || s.env.Since(t.used) < Dormancy/2)
	switch {
	case !t.here() || s.lease.LeaseExpiry() <= s.env.Now():
	case l.closing && inUse:
		s.pursue(l.Name, op{kind: opReopen, id: l.id})
	case t.state == idle && (l.closing || t.fence&maxCount > maxCount/2):
		t.state = yielded
	}
	if t.state == yielded && (l.Mode != Roaming || s.identified()) {
		epoch := epochOf(t.fence)
		l.Sync(func() {
			s.pursue(l.Name, op{kind: opReplace, id: l.id, slot: n, number: epoch, keeper: s.vault.keeper})
		})
	}
}

// lead is the leader's care of a lock: it fills vacant slots, and ends a closing
// that waits for a token out of reach.
func (l *Lock) lead() {
	s := l.s
	if l.closing {
		if l.closingSince == 0 {
			l.closingSince = s.env.Now()
			s.env.After(closingLimit, func() { s.touch(l.Name) })
		} else if s.env.Since(l.closingSince) >= closingLimit {
			s.pursue(l.Name, op{kind: opReopen, id: l.id})
		}
		return
	}
	for n, p := range l.places {
		if p.vacant && (l.Mode != Roaming || s.Keeps() == nil && s.identified()) {
			s.pursue(l.Name, op{kind: opReplace, id: l.id, slot: n, number: p.epoch, keeper: s.vault.keeper})
		}
	}
}

// sweepUnused starts to close the locks whose first token has lain here unused.
// The nodes that have their other tokens may object.
func (s *Service) sweepUnused() {
	for _, name := range s.Names() {
		l := s.locks[name]
		if l.defined || !l.Has(0) {
			continue
		}
		s.sweep.Within(Dormancy / 4)
		unused := !l.wanted && !l.closing
		for n := range l.tokens {
			t := &l.tokens[n]
			unused = unused && !l.OutOfService(n) && t.state != taken && s.env.Since(t.used) >= Dormancy
		}
		if unused {
			// If another node objects, the next try is a minute away.
			l.tokens[0].used = s.env.Now().Add(-Dormancy / 2)
			s.pursue(name, op{kind: opClose, id: l.id})
		}
	}
}

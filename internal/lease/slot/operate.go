package slot

// Open makes a leased lock on its first use, unless one of that name exists by
// then. done is told if the table is full.
func (s *Service) Open(def Definition, done func(error)) { s.create(opOpen, def, 0, done) }

// Define makes a lock that persists. If one exists with other slots, algorithm
// or mode, it starts to close it; Redefining tells when that is over.
func (s *Service) Define(def Definition, done func(error)) {
	if def.Mode != Roaming || s.Keeps() != nil {
		s.create(opDefine, def, 0, done)
		return
	}
	s.identify(func() { s.create(opDefine, def, s.vault.keeper, done) })
}

func (s *Service) create(kind opKind, def Definition, keeper uint64, done func(error)) {
	s.propose(op{kind: kind, def: def, id: ID{tag: s.env.Rand.Uint32()}, keeper: keeper}, func(err error) {
		if err == nil && s.locks[def.Name] == nil && len(s.table.entries) >= MaxLocks {
			done(Errorf(ErrLimit, "the cluster has %d locks, which is its limit: unused ones go after %v unless they were defined", MaxLocks, Dormancy))
			return
		}
		done(unavailable(err))
	})
}

// CatchUp calls done once the replica has all that was committed before the call.
func (s *Service) CatchUp(done func()) {
	s.propose(op{kind: opRelease}, func(error) { done() }) // of no lock, so it changes nothing
}

// Redefining reports whether the lock is collecting its tokens to be defined anew.
func (l *Lock) Redefining() bool { return l.next != nil }

// Recover clears sticky slot n, or replaces roaming slot n's token, whether or
// not its holder is really gone.
func (l *Lock) Recover(n int, done func(error)) {
	s, p := l.s, l.places[n]
	finish := func(err error) { done(unavailable(err)) }
	replace := op{kind: opReplace, id: l.id, slot: n, number: p.epoch}
	switch {
	case l.Mode == Leased:
		done(Errorf(ErrConflict, "lock %s is leased, so a lost slot comes back by itself once its holder's lease has ended", l.Name))
	case l.Mode == Sticky && p.owner.Fence == 0:
		done(Errorf(ErrNotHeld, "slot %d of %s is free already", n, l.Name))
	case l.Mode == Sticky:
		s.propose(op{kind: opRelease, id: l.id, slot: n, number: p.owner.Fence}, finish)
	case s.Keeps() != nil:
		s.propose(replace, finish)
	default:
		s.identify(func() {
			replace.keeper = s.vault.keeper
			s.propose(replace, finish)
		})
	}
}

// SetService takes slot n out of service, or puts it back.
func (l *Lock) SetService(n int, inService bool, done func(error)) {
	kind := opRetire
	if inService {
		kind = opRestore
	}
	l.s.propose(op{kind: kind, id: l.id, slot: n}, func(err error) { done(unavailable(err)) })
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return Errorf(ErrUnavailable, "%v", err)
}

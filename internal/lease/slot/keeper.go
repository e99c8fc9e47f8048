package slot

import "slices"

// A keeper is a random id that owns sticky slots and is sent roaming tokens. Each
// boot draws its own when it first needs one, and the disk remembers those before.
// So devices made from one image, even a used one, never take each other's slots.

// maxFormer is how many keepers of earlier boots are kept, beside those that own a slot.
const maxFormer = 128

// isOwn reports whether this boot, or an earlier one on this disk, drew the keeper.
func (v *vault) isOwn(keeper uint64) bool {
	return keeper != 0 && (keeper == v.keeper || slices.Contains(v.former, keeper))
}

// identify calls then once this boot has a keeper that a reboot will not forget.
func (s *Service) identify(then func()) {
	v := &s.vault
	if v.known {
		then()
		return
	}
	if v.keeper == 0 {
		s.forgetOldKeepers()
		v.keeper = max(s.env.Rand.Uint64(), 1)
		v.pending[headKey] = nil
	}
	s.afterWrites(func() {
		if !v.known {
			v.known = true
			s.stir()
		}
		then()
	})
}

// identified starts identify, and reports whether it is done.
func (s *Service) identified() bool {
	if s.vault.keeper == 0 {
		s.identify(func() {})
	}
	return s.vault.known
}

// forgetOldKeepers costs no safety: what is addressed to one waits for an operator.
func (s *Service) forgetOldKeepers() {
	v := &s.vault
	old := len(v.former) - maxFormer
	if old <= 0 {
		return
	}
	owning := map[uint64]bool{}
	for _, l := range s.locks {
		for _, p := range l.places {
			owning[p.owner.keeper] = true
		}
	}
	v.former = slices.Concat(slices.DeleteFunc(v.former[:old], func(k uint64) bool { return !owning[k] }), v.former[old:])
}

package lock

import (
	"cmp"
	"strings"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

func checkName(name string) error {
	if err := proto.CheckName("lock", name); err != nil {
		return slot.Errorf(ErrInvalid, "%v", err)
	}
	return nil
}

func errSlots(slots int) error {
	return slot.Errorf(ErrInvalid, "a lock cannot have %d slots: use 1 to %d", slots, MaxSlots)
}

func errNoSlot(class error, def Definition, n int) error {
	return slot.Errorf(class, "lock %s has no slot %d: it has %d, numbered from 0", def.Name, n, def.Slots)
}

func (s *Service) algorithm(name string) (Algorithm, error) {
	for _, a := range s.algorithms {
		if a.Name == name {
			return a, nil
		}
	}
	return Algorithm{}, slot.Errorf(ErrInvalid, "algorithm %q is not known to this node: use one of %s", name, strings.Join(s.Algorithms(), ", "))
}

func errUnable(a Algorithm, what string) error {
	return slot.Errorf(ErrInvalid, "the %s algorithm cannot serve %s: define the lock with %s, which can", a.Name, what, DefaultAlgorithm)
}

// complete fills in a definition's defaults, or says what is wrong with it.
func (s *Service) complete(def Definition) (Definition, error) {
	def.Slots, def.Mode = cmp.Or(def.Slots, 1), cmp.Or(def.Mode, Leased)
	def.Algorithm = cmp.Or(strings.ToLower(def.Algorithm), DefaultAlgorithm)
	a, err := s.algorithm(def.Algorithm)
	if err = cmp.Or(checkName(def.Name), err); err != nil {
		return def, err
	}
	switch {
	case def.Slots < 0 || def.Slots > MaxSlots:
		return def, errSlots(def.Slots)
	case def.Mode > Roaming:
		return def, slot.Errorf(ErrInvalid, "%v is not known: use leased, sticky or roaming", def.Mode)
	case def.Slots > 1 && !a.Can.Slots:
		return def, errUnable(a, "more than one slot")
	case def.Mode == Sticky && !a.Can.Sticky, def.Mode == Roaming && !a.Can.Roaming:
		return def, errUnable(a, "a "+def.Mode.String()+" lock")
	case def.Home == "":
		return def, nil
	case def.Mode != Roaming:
		return def, slot.Errorf(ErrInvalid, "only a roaming lock has a home, and %s would be %v: drop the home or make it roaming", def.Name, def.Mode)
	}
	if err := proto.CheckName("home node", def.Home); err != nil {
		return def, slot.Errorf(ErrInvalid, "%v", err)
	}
	return def, nil
}

// mismatch says why a lock cannot serve a request. If it does not exist, def is
// what the request would make.
func (s *Service) mismatch(req Request, def Definition, exists bool) error {
	a, err := s.algorithm(def.Algorithm)
	switch {
	case err != nil:
		return slot.Errorf(ErrUnavailable, "lock %s uses the %s algorithm, which this node's release lacks: upgrade it", def.Name, def.Algorithm)
	case req.Mode != 0 && req.Mode != def.Mode && !exists:
		return slot.Errorf(ErrConflict, "lock %s is not defined as %v: run `manetd locks define %[1]s --mode %[2]v` first", def.Name, req.Mode)
	case req.Mode != 0 && req.Mode != def.Mode:
		return slot.Errorf(ErrConflict, "lock %s is %v, not %v: leave the mode out, or define the lock anew while nobody holds it", def.Name, def.Mode, req.Mode)
	case req.Slots != 0 && req.Slots != def.Slots:
		return slot.Errorf(ErrConflict, "lock %s has %d slots, not %d: leave the number out, or define the lock anew while nobody holds it", def.Name, def.Slots, req.Slots)
	case req.Slot != nil && *req.Slot >= def.Slots:
		return errNoSlot(ErrInvalid, def, *req.Slot)
	case req.Priority != 0 && !a.Can.Priority:
		return errUnable(a, "a priority")
	case req.Slot != nil && def.Slots > 1 && !a.Can.GivenSlot:
		return errUnable(a, "a given slot")
	}
	return nil
}

package lock

// Turn is one use of a one-slot lock, for an algorithm that settles whose turn it
// is without moving the token. The zero Turn has not begun.
type Turn struct{ admitted bool }

// Over fetches the token and grants it to one waiter, if that is still to do. It
// reports whether that client has let go, or none is left, and then starts afresh.
func (t *Turn) Over(s *Site) bool {
	if t.admitted {
		t.admitted = s.Holding(0)
		return !t.admitted
	}
	if s.Waiting() == 0 {
		return true
	}
	if t.admitted = s.Admit(0); !t.admitted {
		s.Fetch(0)
	}
	return false
}

// Admitted reports whether a client has been granted the slot in this turn.
func (t *Turn) Admitted() bool { return t.admitted }

package slot

import (
	"errors"
	"fmt"
)

// The classes of refusal, for errors.Is. An error's own text gives the cause
// and what to do.
var (
	ErrInvalid     = errors.New("invalid request")
	ErrConflict    = errors.New("conflicts with the lock's state")
	ErrNotFound    = errors.New("no such lock")
	ErrNotHeld     = errors.New("slot is not held")
	ErrBusy        = errors.New("no slot is free")
	ErrLimit       = errors.New("over a limit")
	ErrUnavailable = errors.New("not possible now")
)

type refusal struct {
	class error
	text  string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.class }

// Errorf returns an error of the given class whose text is the message alone.
func Errorf(class error, format string, args ...any) error {
	return refusal{class, fmt.Sprintf(format, args...)}
}

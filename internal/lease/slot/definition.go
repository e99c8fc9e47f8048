package slot

import (
	"fmt"
	"strings"

	"manetd/internal/proto"
)

// Limits of the lock table.
const (
	MaxSlots = 64   // in one lock
	MaxLocks = 4096 // in use or defined, in one cluster
	MaxNote  = 200  // bytes
)

// Mode says what becomes of a slot whose holder vanishes. The zero Mode means
// that none was named.
type Mode uint8

// The modes.
const (
	Leased  Mode = iota + 1 // free once the holder's lease has ended
	Sticky                  // taken until released; each grant is committed
	Roaming                 // a token on disk, which needs no voter in reach
)

var modeNames = [...]string{"", "leased", "sticky", "roaming"}

func (m Mode) String() string {
	if int(m) >= len(modeNames) {
		return fmt.Sprintf("mode %d", uint8(m))
	}
	return modeNames[m]
}

// ParseMode reads a mode's name. The empty name is the zero Mode.
func ParseMode(name string) (Mode, error) {
	for m, known := range modeNames {
		if strings.EqualFold(name, known) {
			return Mode(m), nil
		}
	}
	return 0, Errorf(ErrInvalid, "mode %q is not known: use leased, sticky or roaming", name)
}

// Definition is what all nodes agree on about a lock.
type Definition struct {
	Name      string
	Slots     int
	Algorithm string
	Mode      Mode
	Home      string // the node that idle roaming tokens return to, if any
}

func (d Definition) write(w *proto.Writer) {
	w.Text(d.Name)
	w.Count(d.Slots)
	w.Text(d.Algorithm)
	w.Byte(byte(d.Mode))
	w.Text(d.Home)
}

func readDefinition(r *proto.Reader) Definition {
	d := Definition{Name: r.Name(), Slots: r.Count(MaxSlots), Algorithm: r.Name(), Mode: Mode(r.Byte()), Home: r.Text()}
	if d.Slots == 0 || d.Mode < Leased || d.Mode > Roaming {
		r.Fail()
	}
	return d
}

package scenario

import (
	"time"

	"manetd/internal/lock"
	"manetd/internal/proto"
)

// Lock is the workload in which nodes take locks, hold them and release them.
type Lock struct {
	Name       string        `toml:"name"`
	Count      int           `toml:"count" min:"1"` // of locks; more than one are named NAME-1, NAME-2 …
	Slots      int           `toml:"slots" min:"1"`
	Mode       string        `toml:"mode" oneof:"leased sticky roaming"`
	Algorithm  string        `toml:"algorithm"`         // empty for the default
	Rate       float64       `toml:"rate" max:"100000"` // Poisson requests per second, all nodes and locks together
	Saturate   bool          `toml:"saturate"`          // every node asks again at once for every lock, whatever Rate is
	Hold       time.Duration `toml:"hold"`
	HoldJitter time.Duration `toml:"hold_jitter"` // each hold is longer by up to this
	Timeout    time.Duration `toml:"timeout"`     // a request for a leased slot gives up after this; 0 means never
	Nodes      Names         `toml:"nodes"`       // who asks
}

func (l *Lock) defaults() {
	*l = Lock{Name: "door", Count: 1, Slots: 1, Mode: "leased", Rate: 1, Hold: 50 * time.Millisecond}
}

func (l *Lock) check(*World) error {
	switch {
	case l.Count > lock.MaxLocks:
		return keyErrorf("count", "%d is over the limit of %d locks: lower it", l.Count, lock.MaxLocks)
	case l.Slots > lock.MaxSlots:
		return keyErrorf("slots", "%d is over the limit of %d slots: lower it", l.Slots, lock.MaxSlots)
	case l.Mode == "":
		return keyErrorf("mode", "it is empty: use leased, sticky or roaming")
	case l.Saturate && l.Hold+l.HoldJitter < time.Microsecond:
		return keyErrorf("hold", `a saturated lock that takes no time would never let time pass: use "1ms" or so`)
	}
	return inKey("name", proto.CheckName("lock", l.Name))
}

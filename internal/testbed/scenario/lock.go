package scenario

import (
	"time"

	"manetd/internal/proto"
)

// Lock is the workload in which nodes take one lock, hold it and release it.
type Lock struct {
	Name     string        `toml:"name"`
	Slots    int           `toml:"slots" min:"1"`
	Rate     float64       `toml:"rate" max:"100000"` // Poisson requests per second, all nodes together
	Saturate bool          `toml:"saturate"`          // every node asks again at once, whatever Rate is
	Hold     time.Duration `toml:"hold"`
	Nodes    Names         `toml:"nodes"` // who asks
}

func (l *Lock) defaults() { *l = Lock{Name: "door", Slots: 1, Rate: 1, Hold: 50 * time.Millisecond} }

func (l *Lock) check(*World) error { return inKey("name", proto.CheckName("lock", l.Name)) }

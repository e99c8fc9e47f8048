package history

import "time"

// Power is what became of the batteries.
type Power struct {
	Percent []float64       // by node: what is left
	Mains   []bool          // by node: it has no battery
	Empty   []time.Duration // when each battery that ran out did, earliest first
}

package scenario

import "time"

// Time is the workload that reads every node's mesh time. All but Period
// describe simulated hardware, and do nothing in the lab.
type Time struct {
	Period time.Duration `toml:"period" min:"10ms"`

	WanderPPM float64       `toml:"wander_ppm" max:"100"` // the most that a clock's rate changes in a second
	Stagger   time.Duration `toml:"stagger" max:"1s"`     // a frame's receivers stamp it one after another, this far apart
	Jitter    time.Duration `toml:"jitter" max:"1s"`      // and up to this much later,
	Tail      time.Duration `toml:"tail" max:"1s"`        // and one in a hundred up to this much more
	Asymmetry time.Duration `toml:"asymmetry" max:"1s"`   // the most by which a node's frames leave later than it believes
	TxStamps  bool          `toml:"tx_stamps"`            // the driver tells when a frame left
}

func (t *Time) defaults() { *t = Time{Period: time.Second, TxStamps: true} }

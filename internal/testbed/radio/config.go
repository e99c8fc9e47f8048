// Package radio models a shared radio channel, and wires beside it, as discrete
// events. It does no I/O and reads no clock, so the simulator drives it in
// virtual time and the lab in real time. Nodes are indexes into a mobility.Plan,
// and times count from the start of the run. A Medium belongs to one goroutine.
package radio

import (
	"math"
	"time"
)

// Config describes the channel. The tags are its keys and limits in a scenario file.
type Config struct {
	Range          float64 `toml:"range" min:"0.001" max:"1e7"`   // metres
	BitRate        float64 `toml:"bit_rate" min:"100" max:"1e12"` // per second
	UnicastBitRate float64 `toml:"unicast_bit_rate" max:"1e12"`   // when above BitRate
	Queue          int     `toml:"queue" min:"1" max:"100000"`    // frames per node
	Retries        int     `toml:"retries" max:"30"`              // of a unicast frame
	Collisions     bool    `toml:"collisions"`                    // frames that overlap at a receiver are lost
	Background     float64 `toml:"background" max:"1000"`         // foreign frames per node and second
	OneWay         float64 `toml:"one_way" max:"1"`               // share of pairs whose link works one way
	Loss           float64 `toml:"loss" max:"1"`                  // per receiver and try
	MulticastLoss  float64 `toml:"multicast_loss" max:"1"`        // on top of Loss
	BurstShare     float64 `toml:"burst_share" max:"0.99"`        // of the time, a receiver hears nothing
	BurstMulticast bool    `toml:"burst_multicast_only"`          // bursts spare unicast
	Duplicate      float64 `toml:"duplicate" max:"1"`             // share of frames that arrive twice
	Reorder        float64 `toml:"reorder" max:"1"`               // share of frames that are held back

	BurstLength time.Duration `toml:"burst_length" min:"1ms"` // mean
	HoldBack    time.Duration `toml:"hold_back" min:"1us"`    // the most that a repeated or reordered frame is late
	Delay       time.Duration `toml:"delay"`                  // after the airtime
	Jitter      time.Duration `toml:"jitter"`                 // the most extra delay; it keeps a receiver's frames in order
	PowerSave   time.Duration `toml:"power_save"`             // receivers wake this often, and frames wait for that
}

// DefaultConfig returns a channel like 802.11a/g at its lowest rate.
func DefaultConfig() Config {
	return Config{
		Range: 250, BitRate: 6e6, Queue: 100, Retries: 7, Loss: 0.05,
		BurstLength: 200 * time.Millisecond, HoldBack: 100 * time.Millisecond,
	}
}

const (
	// Everyone is the addressee of a multicast frame.
	Everyone = -1
	// Never is what Next returns when nothing is due.
	Never = time.Duration(math.MaxInt64)
	// Headers is the size of the Ethernet, IPv6 and UDP headers around a payload.
	Headers = 14 + 40 + 8
	// Step is how often nodes move, and so how often links can change by range.
	Step = 50 * time.Millisecond
)

// Frame is one frame to carry. The medium never looks into or changes Data.
type Frame struct {
	From, To int // To may be Everyone; an unknown node never answers
	Wired    bool
	Data     []byte
	Size     int    // bytes on air, headers included; 0 means len(Data)
	Tag      uint64 // the host's own, such as a frame counter

	foreign bool // takes airtime, but is neither delivered nor counted
}

// Host is told what happens, from within Advance only. Its functions may call
// any method of the medium but Advance.
type Host struct {
	// Deliver hands a frame to one receiver.
	Deliver func(at time.Duration, to int, f Frame)
	// Transmit, if set, is called as each try of a frame begins. The first is try 0.
	Transmit func(at time.Duration, f Frame, try int)
}

// Counters are totals since the start. Every try counts as a frame.
type Counters struct {
	Frames, Bytes           int64 // on air
	Airtime                 time.Duration
	WiredFrames, WiredBytes int64
	Retries                 int64
	QueueDrops              int64
	RetryDrops              int64 // unicast frames given up on
	Delivered               int64 // this and the rest count once per receiver
	Lost                    int64 // at random or in a burst
	Collided                int64
	Duplicated, Reordered   int64
}

// Add returns the sum of two counts.
func (c Counters) Add(d Counters) Counters { return c.plus(d, 1) }

// Since returns what was counted after the earlier reading.
func (c Counters) Since(earlier Counters) Counters { return c.plus(earlier, -1) }

func (c Counters) plus(d Counters, sign int64) Counters {
	return Counters{
		Frames: c.Frames + sign*d.Frames, Bytes: c.Bytes + sign*d.Bytes,
		Airtime:     c.Airtime + time.Duration(sign)*d.Airtime,
		WiredFrames: c.WiredFrames + sign*d.WiredFrames, WiredBytes: c.WiredBytes + sign*d.WiredBytes,
		Retries: c.Retries + sign*d.Retries, QueueDrops: c.QueueDrops + sign*d.QueueDrops,
		RetryDrops: c.RetryDrops + sign*d.RetryDrops, Delivered: c.Delivered + sign*d.Delivered,
		Lost: c.Lost + sign*d.Lost, Collided: c.Collided + sign*d.Collided,
		Duplicated: c.Duplicated + sign*d.Duplicated, Reordered: c.Reordered + sign*d.Reordered,
	}
}

// Package history is the record of a run in the simulator or the lab: what
// clients asked and were told, and what was really so. Workloads write it;
// checkers and the report read it. A node is its index in Nodes, and a time is
// true time since the run began, never a node's own clock.
package history

import (
	"math"
	"time"
)

// Never is the time of something that did not happen.
const Never time.Duration = math.MaxInt64

// History is one run. Each workload adds one field.
type History struct {
	Nodes  []string
	Voters []string // at the start

	Ready time.Duration // when every node that can serve first did, or Never
	Start time.Duration // the load began
	Stop  time.Duration // no new work began after this
	End   time.Duration // the run was over

	Faults  []Fault
	Calm    Calm
	Closing []Snapshot // the last few seconds, if the mesh was still by then
	Final   Snapshot   // at End
	Air     Air        // from Start to End

	Locks     *Locks
	Broadcast *Broadcast
	Order     *Order
	Time      *Time
	Area      *Area
	Fallbacks *int // of broadcasts by location, all nodes together
	Power     *Power
	Queries   *Queries
}

// Calm says since when the world has been left alone. A fault ends both calms.
type Calm struct {
	Parts time.Duration // the same nodes have been able to reach each other
	Links time.Duration // no link has come or gone
}

// Fault is something that was done to the mesh, or undone.
type Fault struct {
	At   time.Duration
	What string
}

// Air is what was sent over the radio.
type Air struct {
	Frames, Bytes int64 // every try of every frame, with its headers
	// Messages is keyed by "service.message". Each has its share of a frame's
	// headers. It leaves out the radio's own retries, and counts wires too.
	Messages map[string]Traffic
}

// Traffic counts one kind of message.
type Traffic struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Since returns what was sent after an earlier reading.
func (a Air) Since(earlier Air) Air {
	d := Air{Frames: a.Frames - earlier.Frames, Bytes: a.Bytes - earlier.Bytes, Messages: map[string]Traffic{}}
	for name, now := range a.Messages {
		if then := earlier.Messages[name]; now.Count > then.Count {
			d.Messages[name] = Traffic{now.Count - then.Count, now.Bytes - then.Bytes}
		}
	}
	return d
}

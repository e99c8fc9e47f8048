// Package replay records a run in the simulator or the lab, and writes it as one
// web page that plays it back. Recording only reads, and puts nothing on the air.
package replay

import (
	"math"
	"slices"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// The least time between two frames. In the lab each is a request to every daemon.
const (
	SimulatorPeriod = 250 * time.Millisecond
	LabPeriod       = 500 * time.Millisecond
)

// Long or large runs are sampled less often, which bounds the page.
const (
	mostFrames     = 600
	mostNodeFrames = 150_000
	mostReadings   = 150
)

// Recorder samples a run. It belongs to the driver's loop until the run is over.
type Recorder struct {
	world   *scenario.World
	history *history.History

	frames []frame
	last   frame // with nothing left out, and all of its links

	step   time.Duration // between readings of the clocks and the air
	clocks []clockReading
	air    []airReading
}

// frame is a snapshot as the page reads it. A list by node is left out while it does not change.
type frame struct {
	At float64 `json:"at"`
	// States has a letter for each node: x not running, ? silent, b backbone, . otherwise.
	States  string       `json:"states"`
	Places  [][2]float64 `json:"places,omitempty"`
	Members []int        `json:"members,omitempty"`
	Battery []int        `json:"battery,omitempty"`
	Tokens  []token      `json:"tokens,omitempty"`
	Toggles []int        `json:"toggles,omitempty"` // the links that came or went, as linkKeys numbers them
}

type token struct {
	Node int    `json:"node"`
	Lock string `json:"lock"`
}

// Record begins to sample the run whose history this is, at most once in the least period.
func Record(d workload.Driver, w *scenario.World, h *history.History, every workload.Pace, least time.Duration) *Recorder {
	r := &Recorder{world: w, history: h, step: (w.End/mostReadings + time.Second).Truncate(time.Second)}
	frames := min(mostFrames, mostNodeFrames/len(h.Nodes))
	every(max(least, w.End/time.Duration(frames)), func() { workload.TakeSnapshot(d, r.add) })
	every(r.step, func() {
		at := d.Now()
		workload.SweepClocks(d, h.Nodes, time.Second/2, func(s history.Sweep) { r.clocks = append(r.clocks, readClocks(at, s)) })
		d.SentByService(func(sent map[string]float64) {
			if len(r.air) == 0 || at > r.air[len(r.air)-1].at {
				r.air = append(r.air, airReading{at, sent})
			}
		})
	})
	return r
}

func (r *Recorder) add(s history.Snapshot) {
	if seconds(s.At) < r.last.At {
		return // it waited for a slow daemon, and was overtaken
	}
	whole := r.frameOf(s)
	f := whole
	f.Places, f.Members, f.Battery = unlessSame(f.Places, r.last.Places), unlessSame(f.Members, r.last.Members), unlessSame(f.Battery, r.last.Battery)
	f.Toggles = inOneOf(f.Toggles, r.last.Toggles)
	r.frames, r.last = append(r.frames, f), whole
}

func (r *Recorder) frameOf(s history.Snapshot) frame {
	f := frame{At: seconds(s.At), Members: make([]int, len(s.Views)), Toggles: linkKeys(s.Truth)}
	states := make([]byte, len(s.Views))
	for node, view := range s.Views {
		switch {
		case !s.Truth.Running[node]:
			states[node] = 'x'
		case view == nil:
			states[node] = '?'
		case view.Backbone:
			states[node] = 'b'
		default:
			states[node] = '.'
		}
		if view != nil {
			f.Members[node] = len(view.Members)
			for _, lock := range view.Tokens {
				f.Tokens = append(f.Tokens, token{node, lock})
			}
		}
	}
	f.States = string(states)
	for _, p := range s.Truth.Positions {
		f.Places = append(f.Places, [2]float64{math.Round(p[0]*10) / 10, math.Round(p[1]*10) / 10})
	}
	if power := r.history.Power; power != nil {
		for _, percent := range power.Percent {
			f.Battery = append(f.Battery, int(math.Round(percent)))
		}
	}
	return f
}

// linkKeys numbers the links between running nodes a < b as 2(a·nodes + b), plus 1 if poor, in rising order.
func linkKeys(t history.Truth) (keys []int) {
	for a, near := range t.AllLinks {
		for _, b := range near {
			if a > b || !t.Running[a] || !t.Running[b] {
				continue
			}
			key := 2 * (a*len(t.AllLinks) + b)
			if _, good := slices.BinarySearch(t.Links[a], b); !good {
				key++
			}
			keys = append(keys, key)
		}
	}
	return keys
}

// inOneOf returns what is in one of two rising lists and not in the other.
func inOneOf(a, b []int) (only []int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			only, a = append(only, a[0]), a[1:]
		case a[0] > b[0]:
			only, b = append(only, b[0]), b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	return slices.Concat(only, a, b)
}

func unlessSame[T comparable](now, before []T) []T {
	if slices.Equal(now, before) {
		return nil
	}
	return now
}

// seconds keeps microseconds.
func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

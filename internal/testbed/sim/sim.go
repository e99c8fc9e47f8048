// Package sim runs whole nodes in virtual time, on one goroutine: the real
// stack and wire encoding, over the radio model, with simulated clocks and
// disks. Everything follows from the scenario and its seed, so a run can be
// replayed bit for bit.
package sim

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
)

const never = history.Never

// Options are what a scenario file cannot say. All may be left out.
type Options struct {
	// Configure changes a node's configuration each time it starts.
	Configure func(name string, cfg *node.Config)
	// Oscillator changes a node's clock each time it starts.
	Oscillator func(name string, o *Oscillator)
	// Started is called on a node's loop each time it starts, to attach handlers.
	Started func(name string, n *node.Node)
	// Log receives the nodes' logs, with the true time and the node's name.
	Log slog.Handler
}

// Sim is a mesh in virtual time.
type Sim struct {
	World  *scenario.World
	Medium *radio.Medium
	Hosts  []*Host

	// Tap, if set, sees each packet as it is sent.
	Tap func(Packet)
	// Filter, if set, sees each packet as it reaches a receiver, and drops it by returning false.
	Filter func(to *Host, p Packet) bool

	opts   Options
	now    time.Duration
	queue  queue
	burst  burst
	buried map[string]history.Traffic // what nodes had sent when they crashed

	tokenMoved func(history.TokenMove)
}

// New starts every node of the world at time zero. It applies neither the
// world's faults nor its workloads: Play does.
func New(w *scenario.World, opts Options) (*Sim, error) {
	s := &Sim{World: w, opts: opts, buried: map[string]history.Traffic{}}
	s.Medium = w.NewMedium(radio.Host{Deliver: s.deliver, Transmit: s.transmit})
	for i := range w.Nodes {
		s.Hosts = append(s.Hosts, newHost(s, i))
	}
	for _, h := range s.Hosts {
		if err := h.Start(); err != nil {
			return nil, fmt.Errorf("starting node %s: %w", h.Name, err)
		}
	}
	return s, s.checkLock()
}

// Now returns the true time since the start.
func (s *Sim) Now() time.Duration { return s.now }

// After runs a function d from now, outside any node.
func (s *Sim) After(d time.Duration, run func()) { s.queue.push(s.now+max(d, 0), run) }

// Step runs the next event and returns true, unless none is due by limit. Then
// it moves the time to limit.
func (s *Sim) Step(limit time.Duration) bool {
	ours, radios := s.queue.next(), s.Medium.Next()
	next := min(ours, radios)
	if next > limit {
		s.now = max(s.now, limit)
		return false
	}
	if s.now = next; radios <= ours {
		s.Medium.Advance(next)
	} else {
		s.queue.pop()()
	}
	return true
}

// Run lets d pass.
func (s *Sim) Run(d time.Duration) {
	for limit := s.now + d; s.Step(limit); {
	}
}

// Apply does one of a scenario's faults, or undoes it.
func (s *Sim) Apply(e scenario.Event) {
	e.Apply(s.Medium)
	switch e.Kind {
	case scenario.Crash:
		s.Hosts[e.Node].Crash()
	case scenario.Restart:
		h := s.Hosts[e.Node]
		if h.Crash(); e.Wipe {
			h.Disk.Wipe()
		}
		_ = h.Start() // the host keeps the error, and gives it to every client
	case scenario.Freeze:
		s.Hosts[e.Node].Freeze()
	case scenario.Thaw:
		s.Hosts[e.Node].Thaw()
	case scenario.Drift:
		s.Hosts[e.Node].SetDrift(e.PPM)
	}
}

// upTo draws from 0 to d.
func upTo(random *rand.Rand, d time.Duration) time.Duration {
	if d <= 0 {
		return 0
	}
	return time.Duration(random.Int64N(int64(d) + 1))
}

package ring

import (
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/proto"
)

// Probe opens one node's scheduler to a test.
type Probe struct{ *scheduler }

// Probed returns the algorithm under another name, and tells of each scheduler that starts.
func Probed(started func(Probe)) lock.Algorithm {
	a := Algorithm()
	start := a.New
	a.Name, a.New = "probed-ring", func(site *lock.Site) lock.Scheduler {
		s := start(site)
		started(Probe{s.(*scheduler)})
		return s
	}
	return a
}

// InTurn reports whether the node holds that it is its turn.
func (p Probe) InTurn() bool { return p.kept != nil }

// Phase returns the origin's phase, on the root.
func (p Probe) Phase() uint16 { return uint16(p.origin.phase) }

// Corrupt draws every variable at random, and sends some tokens that are drawn
// likewise. Most ids are near one value, since those do the most harm.
func (p Probe) Corrupt(random *rand.Rand, near uint16) {
	nodes := append(p.Nodes(), proto.NodeID(random.Uint32()|1))
	some := func() (list []proto.NodeID) {
		for range random.IntN(len(nodes) + 1) {
			list = append(list, nodes[random.IntN(len(nodes))])
		}
		return list
	}
	id := func() phase {
		if random.IntN(4) == 0 {
			return phase(random.Uint32())
		}
		return phase(near) + phase(random.IntN(3))
	}
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	draw := func() *token {
		return &token{
			phase: id(), origin: p.root, ring: some(), newcomers: some(), route: some(),
			hops: random.IntN(30), visits: some(), quiet: upTo(time.Second), slot: slot.Position{},
		}
	}
	now := p.Env.Now()
	p.origin = origin{phase: id(), ring: some(), newcomers: some(), joins: some(), silent: random.IntN(maxSilent + 1), heard: now.Add(-upTo(time.Second))}
	p.phase, p.joined, p.rejoin, p.joinAt = id(), random.IntN(2) == 0, upTo(lastRejoin), now.Add(upTo(lastRejoin))
	if p.kept, p.turn, p.counted = nil, (lock.Turn{}), now; random.IntN(3) == 0 {
		p.kept = draw()
	}
	for _, to := range slices.DeleteFunc(some(), func(id proto.NodeID) bool { return !p.Live(id) }) {
		p.Send(to, draw().encode([]byte{msgToken, msgToken, msgDone}[random.IntN(3)]))
	}
	p.Wake()
}

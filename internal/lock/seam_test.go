package lock_test

import (
	"testing"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
)

// grab is the least that an algorithm can be. It has no token or message of its
// own, and holds that it is always its node's turn.
type grab struct{ *lock.Site }

func (g grab) Step() {
	if _, wanted := g.Demand(0); wanted && !g.Admit(0) {
		g.Fetch(0)
	}
}

func (grab) Receive(proto.NodeID, []byte) error { return nil }
func (grab) Arrived(int, proto.NodeID, []byte)  {}

// vandal does all that the seam allows, at random.
type vandal struct {
	grab
	timer *proto.Timer
}

func (v vandal) Step() {
	nodes := v.Nodes()
	for n := 0; n < v.Def.Slots && len(nodes) > 0; n++ {
		if v.Env.Rand.IntN(2) == 0 {
			v.Admit(n)
		}
		v.Give(n, nodes[v.Env.Rand.IntN(len(nodes))], nil)
		v.Learn(n, slot.Position{Node: nodes[0], Fence: v.Env.Rand.Uint64() >> 12})
		v.Admit(n)
	}
	v.timer.Within(20 * time.Millisecond)
}

func with(a lock.Algorithm) simtest.Option {
	return simtest.Configure(func(_ string, cfg *node.Config) { cfg.Algorithms = append(cfg.Algorithms, a) })
}

func TestAlgorithmWithoutTokensConforms(t *testing.T) {
	a := lock.Algorithm{
		Name: "grab",
		Can:  lock.Abilities{Sticky: true, Roaming: true},
		New:  func(s *lock.Site) lock.Scheduler { return grab{s} },
	}
	locktest.Conform(t, a, with(a))
}

func TestNoAlgorithmCanBreakExclusion(t *testing.T) {
	a := lock.Algorithm{
		Name: "vandal",
		Can:  lock.Abilities{Slots: true},
		New:  func(s *lock.Site) lock.Scheduler { return vandal{grab{s}, s.NewTimer(nil)} },
	}
	m := start(t, with(a), simtest.Loss(0.1))
	m.Define("a", lock.Definition{Name: "door", Slots: 2, Algorithm: a.Name})
	m.Contend(door, 10*time.Millisecond, m.Names()...)
	m.Run(2 * time.Second)
	m.Crash("e")
	m.Run(7 * time.Second)
	before := len(m.Grants)
	if m.Run(2 * time.Second); len(m.Grants) < before+10 {
		t.Fatalf("only %d grants were there to check after the crash", len(m.Grants)-before)
	}
}

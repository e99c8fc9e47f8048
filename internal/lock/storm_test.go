package lock_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

var stormSeeds = flag.Uint64("seeds", 10, "how many seeds of operators' changes to run")

// TestOperatorsInAStorm redefines and disables a busy lock, in every mode, among
// partitions, power cuts and emptied disks.
func TestOperatorsInAStorm(t *testing.T) {
	grants, modes := 0, map[lock.Mode]bool{}
	for seed := range *stormSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m := start(t, simtest.Seed(seed), simtest.Loss(0.15*random.Float64()))
			m.OnViolation = func(what string) {
				if !regained(m.Grants) {
					t.Fatal(what)
				}
			}
			for _, h := range m.Hosts {
				h.Disk.SyncTime = time.Duration(1+random.IntN(40)) * time.Millisecond
			}
			for range 300 {
				m.Run(time.Duration(random.IntN(400)) * time.Millisecond)
				disturb(m, random)
			}
			for _, c := range m.Grants {
				grants, modes[c.Grant.Mode] = grants+1, true
			}
		})
	}
	if t.Logf("%d grants", grants); len(modes) != 3 {
		t.Errorf("there were grants only in the modes %v", modes)
	}
}

// regained reports whether the last grant repeats the one before it of that slot,
// as when a power cut undoes a release.
func regained(grants []*locktest.Client) bool {
	last := grants[len(grants)-1]
	for i := len(grants) - 2; i >= 0; i-- {
		if before := grants[i]; before.Grant.Slot == last.Grant.Slot {
			return last.Grant.Mode != lock.Leased && before.Node == last.Node && before.Grant.Fence == last.Grant.Fence
		}
	}
	return false
}

func disturb(m *locktest.Mesh, random *rand.Rand) {
	pick := func() string { return m.Names()[random.IntN(len(m.Hosts))] }
	within := func(limit time.Duration, f func()) { m.After(time.Duration(random.Int64N(int64(limit))), f) }
	name := pick()
	h := m.Host(name)
	if h.Node == nil {
		return
	}
	reboot := func() { within(3*time.Second, func() { m.Restart(name) }) }
	switch dice := random.IntN(100); {
	case dice < 4:
		m.Partition(name, pick())
		within(8*time.Second, m.Heal)
	case dice < 7:
		h.Disk.CrashAtWrite(1+random.IntN(3), reboot)
	case dice < 10:
		if m.Crash(name); name > "c" && random.IntN(4) == 0 {
			h.Disk.Wipe()
		}
		reboot()
	case dice < 12:
		h.Disk.Flaky = true
		within(3*time.Second, func() { h.Disk.Flaky = false })
	case dice < 27:
		def := lock.Definition{Name: "door", Slots: 1 + random.IntN(2), Mode: lock.Mode(1 + random.IntN(3))}
		m.Do(name, func(n *node.Node) { n.Locks.Define(def, func(error) {}) })
	case dice < 35:
		m.Do(name, func(n *node.Node) { n.Locks.SetService("door", random.IntN(2), dice > 27, func(error) {}) })
	default:
		c, on := m.Ask(name, door), h.Node
		within(time.Second, func() {
			switch {
			case h.Node != on || c.Err != nil:
			case c.Granted() && c.Grant.Mode != lock.Leased && !c.Lost:
				// Before closing, or the node's next client would be given the same grant.
				c.Disown()
				m.Do(name, func(n *node.Node) { n.Locks.Release("door", c.Grant.Slot, func(error) {}) })
			default:
				c.Close()
			}
		})
	}
}

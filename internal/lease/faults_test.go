package lease_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"manetd/internal/lease"
	"manetd/internal/node"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/wave"
)

var (
	seeds     = flag.Uint64("seeds", 40, "how many seeds of random faults to run")
	firstSeed = flag.Uint64("from", 0, "the first of those seeds")
)

// recorder keeps the pulses that a rider is given.
type recorder struct {
	wave.Rider
	pulses []wave.Pulse
}

func (r *recorder) Pulse(p wave.Pulse) bool {
	r.pulses = append(r.pulses, p)
	return r.Rider.Pulse(p)
}

// Each story is safe as the code stands, and must be caught once its rule is removed.
func TestEachSafetyRuleIsNeeded(t *testing.T) {
	splitOffLeader := func(m *mesh, _ time.Duration) {
		m.Partition(m.leader(), "e")
		m.Run(12 * time.Second)
	}
	stories := map[lease.Fault]func(m *mesh, phase time.Duration){
		lease.EarlyExpiry: func(m *mesh, _ time.Duration) {
			m.Partition("e")
			m.Run(7 * time.Second)
		},
		lease.NoTakeoverWait: splitOffLeader,
		lease.NoMajority:     splitOffLeader,
		lease.LeaseFromArrival: func(m *mesh, _ time.Duration) {
			asked := m.Sent().Messages["lease.renew"].Count
			m.Do("e", func(n *node.Node) { n.Wave.Attach(absentRider{}) })
			m.Within(5*time.Second, "e to ask for a lease", func() bool { return m.Sent().Messages["lease.renew"].Count > asked })
			m.Freeze("e")
			m.Run(8 * time.Second)
			m.Thaw("e")
			m.Run(time.Second)
		},
		lease.RepeatedPulse: func(m *mesh, _ time.Duration) {
			tape := &recorder{Rider: m.at("e").Rider()}
			m.Do("e", func(n *node.Node) { n.Wave.Attach(tape) })
			m.Run(3 * time.Second)
			m.Partition("e")
			m.Run(7 * time.Second)
			m.Do("e", func(n *node.Node) {
				for _, p := range tape.pulses {
					p.Echoed = n.Env.Now()
					tape.Rider.Pulse(p)
				}
			})
		},
		lease.RenewExpiring: func(m *mesh, phase time.Duration) {
			m.Host(m.leader()).Disk.SyncTime = 3 * time.Second
			m.Do("e", func(n *node.Node) { n.Lease.Hold(true) })
			m.Freeze("e")
			m.Run(5*time.Second + phase)
			m.Thaw("e")
			m.Run(8 * time.Second)
		},
		lease.SendBeforeSync: func(m *mesh, _ time.Duration) {
			leader := m.leader()
			others := slices.DeleteFunc([]string{"a", "b", "c"}, func(name string) bool { return name == leader })
			m.Partition(others[0])
			disk := m.Host(others[1]).Disk
			disk.SyncTime, disk.Full = time.Second, true
			m.Do("e", func(n *node.Node) { n.Lease.Propose([]byte("acknowledged, but on no second disk"), nil) })
			m.Run(200 * time.Millisecond)
			for _, name := range []string{leader, others[1], "d", "e"} {
				m.Crash(name)
			}
			disk.SyncTime, disk.Full = time.Millisecond, false
			m.Restart(others[1])
			m.Heal()
			m.Run(10 * time.Second)
		},
		lease.NoRecoveryWait: func(m *mesh, _ time.Duration) {
			m.Partition("e")
			for _, name := range []string{"a", "b", "c"} {
				m.Crash(name)
			}
			m.must(m.await("d", (*lease.Service).Recover))
		},
	}
	for fault, story := range stories {
		t.Run(string(fault), func(t *testing.T) {
			caught := false
			for phase := time.Duration(0); phase < time.Second; phase += 250 * time.Millisecond {
				story(start(t, graph(clique), setup{voters: "a b c"}).steady(), phase)
				planted := start(t, graph(clique), setup{voters: "a b c", fault: fault})
				planted.ready()
				planted.Run(4 * time.Second)
				story(planted, phase)
				caught = caught || len(planted.breaches) > 0
			}
			if !caught {
				t.Error("nothing noticed the fault")
			}
		})
	}
}

// TestRandomFaults checks leases and replicas through a storm, with every clock
// at one end of the bound or the other, and then that all recover.
func TestRandomFaults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := graph([]string{clique + " e-f f-g", "a-b b-c c-d d-e e-f f-g g-a b-f", "a-b b-c c-d d-e e-f f-g"}[seed%3])
			s.Radio.Duplicate, s.Radio.Reorder = 0.05*random.Float64(), 0.05*random.Float64()
			set := setup{voters: []string{"a c e", "a b c d e", "b", "a d"}[seed%4], offWave: seed%7 == 0}
			m := start(t, s, set, simtest.Seed(seed), simtest.Loss(0.2*random.Float64()))
			for _, h := range m.Hosts {
				h.SetDrift(float64(lease.MaxDrift * (2*random.IntN(2) - 1)))
				h.Disk.SyncTime = time.Duration(1+random.IntN(40)) * time.Millisecond
			}
			for range 100 {
				m.Run(time.Duration(random.IntN(1500)) * time.Millisecond)
				m.disturb(random)
			}
			m.calm()
			defer m.describe()
			m.Run(15 * time.Second)
			m.ready()
			m.Run(3 * time.Second)
			m.ready()
			m.must(m.propose("g", "last"))
			m.Within(10*time.Second, "every replica to have the last command", func() bool {
				return m.All(func(n *node.Node) bool { return slices.Contains(m.ledgers[n.Env.Name].commands, "last") })
			})
			applied := slices.Sorted(slices.Values(m.ledgers["a"].commands))
			if len(slices.Compact(slices.Clone(applied))) != len(applied) {
				t.Errorf("a command was applied twice: %v", applied)
			}
		})
	}
}

func (m *mesh) disturb(random *rand.Rand) {
	names := m.Names()
	pick := func() string { return names[random.IntN(len(names))] }
	name, other := pick(), pick()
	if leader := m.leader(); leader != "" && random.IntN(4) == 0 {
		name = leader
	}
	h := m.Host(name)
	soon := func(f func()) { m.After(time.Duration(random.IntN(7000))*time.Millisecond, f) }
	revive := func() {
		if h.Node == nil {
			m.Restart(name)
		}
	}
	if !h.Running() {
		return
	}
	ignore := func(error) {}
	switch random.IntN(16) {
	case 0:
		m.Partition(name, other, pick())
		soon(m.Heal)
	case 1:
		m.Partition(name)
		soon(m.Heal)
	case 2:
		deaf, mute, until := h, m.Host(other).Index, m.Now()+time.Duration(random.IntN(8))*time.Second
		m.Filter = func(to *sim.Host, p sim.Packet) bool { return m.Now() > until || to != deaf && p.From != mute }
	case 3:
		m.Crash(name)
		soon(revive)
	case 4:
		h.Disk.CrashAtWrite(1+random.IntN(3), func() { soon(revive) })
	case 5:
		m.Freeze(name)
		soon(h.Thaw)
	case 6:
		h.Disk.Flaky = true
		soon(func() { h.Disk.Flaky = false })
	case 7, 8:
		m.Do(name, func(n *node.Node) { n.Lease.AddVoter(other, ignore) })
	case 9, 10:
		m.Do(name, func(n *node.Node) { n.Lease.RemoveVoter(other, ignore) })
	case 11:
		m.Do(name, func(n *node.Node) {
			delete(m.leases, sessionKey{n.Env.Boot, n.Lease.Session()})
			n.Lease.Leave(func(error) { n.Lease.Resume(func() {}) })
		})
	default:
		m.Do(name, func(n *node.Node) {
			n.Lease.Hold(random.IntN(2) == 0)
			for i := range 1 + random.IntN(4) {
				n.Lease.Propose(fmt.Append(nil, name, m.Now(), i, random.Uint32()), nil)
			}
		})
	}
}

// calm lets the faults under way run out.
func (m *mesh) calm() {
	for _, h := range m.Hosts {
		h.Disk.CrashAtWrite(0, nil)
	}
	m.Run(8 * time.Second)
}

// describe logs how each node stands, if the test has failed.
func (m *mesh) describe() {
	for _, h := range m.Hosts {
		if m.t.Failed() && h.Node != nil {
			s := h.Node.Lease
			m.t.Logf("%s at entry %d: %v; %v; %+v", h.Name, s.Index(), s.Ready(), s.Voters(), s.Stats())
		}
	}
}

// A voter misses the leader's last pulse, and has it from a neighbour most of a period later.
func TestALatePulseDoesNotPutOffTheEndOfADeadLeader(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	leader := m.leader()
	late := m.Host(map[bool]string{true: "c", false: "b"}[leader == "b"])
	session := m.at(leader).Session()
	awaitPulse := func(name string) {
		last := m.Node(name).Wave.LastPulse()
		m.Within(2*wave.Period, "a pulse at "+name, func() bool { return m.Node(name).Wave.LastPulse() != last })
	}
	awaitPulse("e")
	m.Run(wave.Period - 20*time.Millisecond)
	hearsAgain := m.Now() + 200*time.Millisecond
	m.Filter = func(to *sim.Host, _ sim.Packet) bool { return to != late || m.Now() > hearsAgain }
	awaitPulse("e")
	m.Crash(leader)
	died := m.Now()
	if awaitPulse(late.Name); m.Now()-died < wave.Period/2 {
		t.Fatalf("the pulse was only %v late", m.Now()-died)
	}
	m.Within(died+5800*time.Millisecond-m.Now(), "the leader's session to end", func() bool {
		_, live := m.at("e").Lookup(session)
		return !live
	})
}

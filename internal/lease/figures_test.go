package lease_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

var figures = flag.Bool("figures", false, "take the figures in docs/leases.md")

// field is nodes placed at random with 5 % loss, of which the first five vote.
func field(t testing.TB, nodes int, speed float64, seed uint64) *mesh {
	s := scenario.New()
	s.Nodes.Count, s.Movement.Connected, s.Settle, s.Duration = nodes, true, 0, 10*time.Minute
	if speed > 0 {
		s.Movement.Model, s.Movement.Speed = "rwp", speed
	}
	return start(t, s, setup{voters: "n1 n2 n3 n4 n5"}, simtest.Seed(seed))
}

// inReachOfAMajority reports whether a path joins the node to three of a field's voters.
func (m *mesh) inReachOfAMajority(name string) bool {
	for _, part := range m.Truth().LooseParts() {
		if slices.Contains(part, m.Host(name).Index) {
			return len(slices.DeleteFunc(slices.Clone(part), func(i int) bool { return i >= 5 })) >= 3
		}
	}
	return false
}

func TestAMovingHolderOutlivesTheLeader(t *testing.T) {
	if lowest := movingHolder(t, 1, 40*time.Second); lowest < 1500*time.Millisecond {
		t.Errorf("the holder's lease fell to %v", lowest)
	}
}

// movingHolder returns the least that a holder's lease has left, while it has
// been in reach of a majority for a whole lease. The leader dies half way.
func movingHolder(t testing.TB, seed uint64, length time.Duration) time.Duration {
	const holder, step = "n30", 100 * time.Millisecond
	m := field(t, 30, 10, seed)
	m.Do(holder, func(n *node.Node) { n.Lease.Hold(true) })
	lowest, outAt, killed := time.Hour, time.Duration(0), false
	for ; m.Now() < length; m.Run(step) {
		if leader := m.leader(); !killed && m.Now() > length/2 && leader != "" {
			m.Crash(leader)
			killed = true
		}
		if !m.inReachOfAMajority(holder) {
			outAt = m.Now()
		} else if m.Now()-outAt > 5*time.Second {
			lowest = min(lowest, m.remaining(holder))
		}
	}
	if !killed || lowest == time.Hour {
		t.Fatalf("seed %d never had a leader to kill, or a holder in reach", seed)
	}
	return lowest
}

func TestFigures(t *testing.T) {
	if !*figures {
		t.Skip("run with -figures")
	}
	taken := map[string][]time.Duration{}
	note := func(what string, d time.Duration) { taken[what] = append(taken[what], d) }
	for seed := range uint64(50) {
		m := field(t, 30, 0, seed)
		note("cold start", m.ready())
		for _, role := range []string{"node", "leader"} {
			m.Run(8*time.Second + time.Duration(seed)*20*time.Millisecond)
			victim := map[string]string{"node": fmt.Sprint("n", 6+seed%20), "leader": m.leader()}[role]
			session, began := m.at(victim).Session(), m.Now()
			if m.Crash(victim); len(m.Truth().LooseParts()) > 1 {
				break
			}
			if role == "leader" {
				note("new leader", m.Within(10*time.Second, "a leader", func() bool { return m.leader() != "" }))
			}
			m.Within(10*time.Second, "the session to end", func() bool {
				_, live := m.at(m.leader()).Lookup(session)
				return !live
			})
			note("dead "+role+"'s session ended", m.Now()-began)
		}
	}
	for seed := range uint64(20) {
		note("moving holder's lowest lease", movingHolder(t, seed, 5*time.Minute))
	}
	note("cold start of 1,000", field(t, 1000, 0, 1).ready())
	for _, what := range slices.Sorted(maps.Keys(taken)) {
		d := slices.Sorted(slices.Values(taken[what]))
		t.Logf("%s: least %.2f s, median %.2f s, most %.2f s, of %d", what, d[0].Seconds(), d[len(d)/2].Seconds(), d[len(d)-1].Seconds(), len(d))
	}
	for _, speed := range []float64{0, 10} {
		var bytes int64
		for seed := range uint64(5) {
			m := field(t, 30, speed, seed)
			m.Run(10 * time.Second)
			before := m.Sent()
			m.Run(2 * time.Minute)
			for name, traffic := range m.Sent().Since(before).Messages {
				if strings.HasPrefix(name, "lease.") {
					bytes += traffic.Bytes
				}
			}
		}
		t.Logf("own messages at %v m/s: %.1f bytes per node and second", speed, float64(bytes)/(5*30*120))
	}
}

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"manetd/client"
	"manetd/internal/config"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/scenario"
)

// queue asks for a lock in the background. Its channel is closed if that fails.
func (m lockMesh) queue(node, name string) <-chan *client.Grant {
	granted := make(chan *client.Grant, 1)
	ctx, cancel := context.WithCancel(context.Background())
	m.t.Cleanup(cancel)
	go func() {
		defer close(granted)
		if grant, err := m.Client(node).Lock(ctx, name, client.LockOptions{}); err == nil {
			granted <- grant
		}
	}()
	return granted
}

func (m lockMesh) await(what string, granted <-chan *client.Grant) *client.Grant {
	m.t.Helper()
	select {
	case grant := <-granted:
		if grant != nil {
			return grant
		}
	case <-m.Context().Done():
	}
	m.t.Fatalf("%s was not granted the lock", what)
	return nil
}

func TestEachAlgorithmServesRealDaemons(t *testing.T) {
	m := startLocks(t, labtest.Set("radio.loss=0.05"))
	algorithms := []string{"krlf", "krl", "ring", "permission", "proxy"}
	held, waiting := map[string]*client.Grant{}, map[string]<-chan *client.Grant{}
	for _, name := range algorithms {
		m.CLI("a", "locks", "define", name, "--algorithm", name)
		last := m.take("y", name, client.LockOptions{})
		for _, node := range []string{"x", "c", "y", "a", "x"} {
			next := m.queue(node, name)
			m.awaitWaiters("b", name, 1)
			last.Close()
			grant := m.await(node+" under "+name, next)
			m.rises(last, grant)
			last = grant
		}
		held[name], waiting[name] = last, m.queue("y", name)
	}
	m.Kill("x")
	for _, name := range algorithms {
		m.rises(held[name], m.await("y under "+name, waiting[name]))
	}
	m.fails(1, "the ring algorithm cannot serve more than one slot", "a", "locks", "define", "pads", "--algorithm", "ring", "--slots", "2")
	m.fails(1, "the permission algorithm cannot serve a priority", "a", "lock", "permission", "--priority", "3", "--", "true")
	m.fails(1, "the proxy algorithm cannot serve a roaming lock", "a", "locks", "define", "gate", "--algorithm", "proxy", "--mode", "roaming")
	m.fails(1, "is not known", "a", "locks", "define", "gate", "--algorithm", "krlf-printed")
}

// stationMesh has three stations whose cells share no radio path.
func stationMesh(t *testing.T, options ...labtest.Option) lockMesh {
	t.Helper()
	t.Parallel()
	wire := func(s *scenario.Scenario, _ *lab.Config) {
		s.Wired = []scenario.Wired{{Nodes: scenario.Names{"s1", "s2", "s3"}}}
	}
	options = append(options, wire, labtest.Set(`nodes.voters=["s1","s2","s3"]`))
	m := lockMesh{labtest.Start(t, "s1-x s2-y s3-z", options...), t}
	m.Ready()
	return m
}

func (m lockMesh) awaitStations(names ...string) {
	m.t.Helper()
	for _, name := range names {
		m.awaitMetric(name, fmt.Sprint("manetd_stations ", len(names))) // memberlist's own count
		m.Until(name+" lists the stations", func() bool { return slices.Equal(m.Status(name).Stations, names) })
	}
}

func (m lockMesh) awaitMetric(node, pattern string) {
	m.t.Helper()
	ctx, line := m.Context(), regexp.MustCompile("\n"+pattern)
	m.Until(node+" has the metric "+pattern, func() bool {
		page, _ := m.Client(node).Metrics(ctx, "")
		return line.MatchString(page)
	})
}

func TestProxyLockFollowsAMobileAndOutlivesAStation(t *testing.T) {
	var inClear atomic.Bool
	m := stationMesh(t, func(_ *scenario.Scenario, c *lab.Config) {
		c.Tap = func(f lab.Frame) {
			if strings.Contains(string(f.Data), "Incarnation") || strings.Contains(string(f.Data), "SeqNo") {
				inClear.Store(true) // memberlist's messages name their fields
			}
		}
	})
	m.awaitStations("s1", "s2", "s3")
	for _, station := range []string{"s2", "s3"} {
		// Until it has sent a beacon its mobile is in no cell, and would queue at the root.
		m.awaitMetric(station, `manetd_air_bytes_total{service="station"} [1-9]`)
	}
	m.CLI("x", "locks", "define", "door", "--algorithm", "proxy")
	first := m.take("x", "door", client.LockOptions{})
	mover := m.queue("y", "door")
	m.awaitMetric("s2", `manetd_lock_messages_total{algorithm="proxy",type="queued"}`)
	local := m.queue("z", "door")
	m.awaitMetric("s3", `manetd_lock_messages_total{algorithm="proxy",type="queued"}`)

	m.Join("y", "s3")
	m.Until("y hears s3", func() bool { return len(m.Status("y").Neighbors) == 2 })
	m.Cut("y", "s2")
	m.awaitMetric("s3", `manetd_lock_messages_total{algorithm="proxy",type="moved"}`)
	first.Close()
	second := m.await("y, ahead of z,", mover)
	m.rises(first, second)

	m.Kill("s2") // the proxy that lent the token
	m.awaitStations("s1", "s3")
	second.Close()
	third := m.await("z", local)
	m.rises(second, third)
	third.Close()
	m.rises(third, m.take("x", "door", client.LockOptions{}))

	m.Restart("s2")
	m.awaitStations("s1", "s2", "s3")
	if inClear.Load() {
		t.Error("memberlist spoke in the clear")
	}
}

func TestStationsMeetAgainAfterASplitAndNewKeys(t *testing.T) {
	oldKey, newKey := config.NewKey(), config.NewKey()
	m := stationMesh(t, labtest.Flags("--ipv4"), labtest.Each(func(n *lab.Node) {
		if err := n.SetKeys(oldKey); err != nil {
			t.Fatal(err)
		}
	}))
	m.awaitStations("s1", "s2", "s3")
	m.Partition("s3", "z")
	m.awaitStations("s3")
	m.awaitStations("s1", "s2")
	m.Heal()
	m.awaitStations("s1", "s2", "s3")

	// A station that boots with only the new key meets those that have taken it up.
	for _, name := range []string{"s1", "s2"} {
		m.ok(m.Node(name).SetKeys(newKey, oldKey))
		m.Node(name).Signal(syscall.SIGHUP)
	}
	m.Kill("s3")
	m.awaitStations("s1", "s2")
	m.ok(m.Node("s3").SetKeys(newKey))
	m.Restart("s3")
	m.awaitStations("s1", "s2", "s3")
}

func TestDoctorNamesAStationOnAnotherPort(t *testing.T) {
	m := stationMesh(t, labtest.Each(func(n *lab.Node) {
		if n.Name == "s3" {
			n.Daemon.Flags = append(n.Daemon.Flags, "--station-port", "7000")
		}
	}))
	m.awaitStations("s1", "s2")
	m.awaitProblem("s1", "station_apart", true)
	m.CLI("x", "locks", "define", "door", "--algorithm", "proxy")
	first := m.take("x", "door", client.LockOptions{})
	first.Close()
	m.rises(first, m.take("z", "door", client.LockOptions{}))
}

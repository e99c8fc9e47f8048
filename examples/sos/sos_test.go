package sos_test

import (
	"slices"
	"testing"
	"time"

	"manetd/examples/sos"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// start gives each simulated node the service.
func start(t *testing.T, graph string) (*simtest.Net, map[string]*sos.Service) {
	services := map[string]*sos.Service{}
	net := simtest.New(t, graph, simtest.Loss(0.05), simtest.OnStart(func(name string, n *node.Node) {
		services[name] = sos.New(n.Env, n.Flood)
	}))
	net.Settle()
	return net, services
}

func TestACallIsHeardUntilItsCallerDies(t *testing.T) {
	net, services := start(t, "a-b b-c c-d")
	heard := func() bool { return slices.Equal(services["d"].Callers(), []string{"a"}) }
	net.Do("a", func(*node.Node) { services["a"].Call() })
	net.Within(3*time.Second, "d to hear a", heard)
	net.Throughout(time.Minute, "d still hears a", heard)
	net.Crash("a")
	net.Within(sos.Hold+time.Second, "d to forget a", func() bool { return !heard() })
}

func TestNothingIsSentAfterACancel(t *testing.T) {
	net, services := start(t, "a-b")
	net.Do("a", func(*node.Node) { services["a"].Call() })
	net.Within(3*time.Second, "b to hear a", func() bool { return len(services["b"].Callers()) == 1 })
	net.Do("a", func(*node.Node) { services["a"].Cancel() })
	net.Within(sos.Hold+time.Second, "b to forget a", func() bool { return len(services["b"].Callers()) == 0 })
	sent := net.Sent().Messages["sos.call"]
	net.Run(time.Minute)
	if after := net.Sent().Messages["sos.call"]; sent.Count == 0 || after != sent {
		t.Errorf("sent %+v by the cancel, and %+v a minute later", sent, after)
	}
}

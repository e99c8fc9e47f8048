package backbone_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"manetd/internal/backbone"
	"manetd/internal/broadcast"
	"manetd/internal/device"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/testbed/workload"
)

var full = flag.Bool("full", false, "run the figures at their full size, which takes minutes")

var useRCDS = simtest.Set("nodes.backbone=rcds")

func charge(net *simtest.Net, name string, b device.Battery) {
	net.Do(name, func(n *node.Node) { n.Device.Battery.Set(device.API, b, 0) })
}

func roleOf(net *simtest.Net, name string) backbone.Role { return net.Node(name).Backbone.Role() }

func TestMostEnergyDominatesAndMainsBeatsAll(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-a", useRCDS)
	for name, percent := range map[string]float64{"a": 40, "b": 100, "c": 60} {
		charge(net, name, device.Battery{Percent: percent})
	}
	alone := func(name string) func() bool {
		return func() bool {
			return net.All(func(n *node.Node) bool { return n.Neighbors.Relaying() == (n.Env.Name == name) })
		}
	}
	net.Within(8*time.Second, "b alone to relay", alone("b"))
	charge(net, "a", device.Battery{Percent: 5, Mains: true})
	net.Within(8*time.Second, "a alone to relay", alone("a"))
}

func TestDominatorsThreeHopsApartGetBothConnectors(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d a-e e-f f-d", useRCDS)
	for name, percent := range map[string]float64{"a": 100, "d": 100, "b": 80, "c": 80, "e": 20, "f": 20} {
		charge(net, name, device.Battery{Percent: percent})
	}
	pair := func(on1, on2, off1, off2 string) func() bool {
		return func() bool {
			return roleOf(net, on1) == backbone.Connector && roleOf(net, on2) == backbone.Connector &&
				roleOf(net, off1) == backbone.Dominatee && roleOf(net, off2) == backbone.Dominatee
		}
	}
	net.Within(10*time.Second, "b and c to connect", pair("b", "c", "e", "f"))
	charge(net, "b", device.Battery{Percent: 5})
	charge(net, "c", device.Battery{Percent: 5})
	net.Within(10*time.Second, "e and f to take over", pair("e", "f", "b", "c"))
}

func TestMixedMeshCommunicatesAndSaysSo(t *testing.T) {
	got := 0
	net := simtest.From(t, scenario.New(), simtest.Configure(func(name string, cfg *node.Config) {
		if len(name) > 2 && name[1] == '1' {
			cfg.Backbone = backbone.RCDS
		}
	}), simtest.OnStart(func(_ string, n *node.Node) { n.Broadcast.Subscribe("t", func(broadcast.Event) { got++ }) }))
	net.Run(10 * time.Second)
	net.Each(func(n *node.Node) { n.Broadcast.Publish("t", nil, nil) })
	net.Within(5*time.Second, "every message to reach every node", func() bool { return got == 30*30 })
	if net.All(func(n *node.Node) bool {
		return !slices.ContainsFunc(n.Problems(), func(p proto.Problem) bool { return p.Code == "mixed_backbones" })
	}) {
		t.Error("no node reports the mix")
	}
}

// Cao's Theorem 9, with the two end hops that its proof leaves out.
func TestFigureRoutesStayWithin3hPlus2(t *testing.T) {
	graphs, routes, stretch, offBackbone := 12, 0, 0.0, uint64(0)
	if *full {
		graphs = 200
	}
	for seed := range graphs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			net := simtest.From(t, scenario.New(), simtest.Seed(uint64(seed)), simtest.Voters(), useRCDS, simtest.Loss(0),
				simtest.Set(fmt.Sprint("nodes.count=", 15+seed%26)))
			net.Run(8 * time.Second)
			for i := range 50 {
				from, to := net.Hosts[i%7], net.Hosts[len(net.Hosts)-1-i/7]
				shortest, hops := net.Medium.Graph(net.Now()).Hops(from.Index)[to.Index], 0
				from.Do(func() {
					from.Node.Route.Ping(to.Node.Env.ID, time.Second, func(p route.Pong, _ error) { hops = p.Hops })
				})
				if net.Run(100 * time.Millisecond); hops < shortest || hops > 3*shortest+2 {
					t.Errorf("%s to %s: %d hops, where the shortest way has %d", from.Name, to.Name, hops, shortest)
				}
				routes, stretch = routes+1, stretch+float64(hops)/float64(shortest)
			}
			net.Each(func(n *node.Node) {
				if !n.Neighbors.Relaying() {
					offBackbone += n.Route.Stats().Forwarded
				}
			})
		})
	}
	t.Logf("%d routes in %d graphs: mean stretch %.3f; nodes off the backbone forwarded %d times", routes, graphs, stretch/float64(routes), offBackbone)
	if offBackbone > uint64(routes/50) {
		t.Error("routes do not keep to the backbone")
	}
}

// Cao's Figures 20 to 24, with a tick of 0.1 s. The run ends with the first battery.
func TestFigureLifetime(t *testing.T) {
	sizes := []int{50}
	if *full {
		sizes = []int{50, 100, 200, 400}
	}
	for _, nodes := range sizes {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			mcds, rcds := live(t, backbone.MCDS, nodes), live(t, backbone.RCDS, nodes)
			t.Logf("%d nodes\n  MCDS %+.4v\n  RCDS %+.4v", nodes, mcds, rcds)
			if rcds.lifetime < 1.5*mcds.lifetime || rcds.reached < min(mcds.reached, 0.999) {
				t.Errorf("RCDS lasts %.2f times as long, and reaches %v against %v", rcds.lifetime/mcds.lifetime, rcds.reached, mcds.reached)
			}
		})
	}
}

type life struct {
	lifetime float64 // ticks
	size     float64 // dominators and connectors, on average
	hellos   float64 // per node and second: the backbone's messages ride on them
	spread   float64 // standard deviation of the charge left, in percent
	reached  float64 // share of broadcasts
}

func live(t *testing.T, algorithm string, nodes int) (l life) {
	s, level := scenario.New(), 100
	if nodes > 200 {
		level = 10 // so dense a mesh is slow to simulate
	}
	if err := s.Set(
		fmt.Sprint("battery.level=", level), "nodes.voter_count=0",
		"nodes.backbone="+algorithm, fmt.Sprint("nodes.count=", nodes), "movement.width=1000", "movement.model=rwp", "movement.min_speed=0.1",
		"battery.drain=0.1", "battery.drain_connector=0.2", "battery.drain_dominator=0.5", "broadcast.rate=0.5", "duration=20m",
	); err != nil {
		t.Fatal(err)
	}
	w, err := s.Build()
	if err != nil {
		t.Fatal(err)
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	h := workload.Start(mesh, w, func() {}).History
	mesh.Run(w.LoadStart)
	seconds := 0.0
	for ; len(h.Power.Empty) == 0; seconds++ {
		for _, host := range mesh.Hosts {
			if host.Node.Backbone.Role() >= backbone.Dominator {
				l.size++
			}
		}
		mesh.Run(time.Second)
	}
	var sum, squares, got, due float64
	for i, host := range mesh.Hosts {
		sum, squares = sum+h.Power.Percent[i], squares+h.Power.Percent[i]*h.Power.Percent[i]
		if host.Node != nil {
			l.hellos += float64(host.Node.Link.Stats().ByKind[kindHello].Messages) / mesh.Now().Seconds()
		}
	}
	settled := func(m *history.Message) bool { return m.Made < mesh.Now()-10*time.Second }
	for _, m := range h.Broadcast.Messages {
		if settled(m) {
			due += float64(len(m.Reach))
		}
	}
	for _, sub := range h.Broadcast.Subscriptions {
		for _, d := range sub.Deliveries {
			if d.Message >= 0 && settled(h.Broadcast.Messages[d.Message]) && slices.Contains(h.Broadcast.Messages[d.Message].Reach, sub.Node) {
				got++
			}
		}
	}
	n := float64(nodes)
	return life{10 * seconds, l.size / seconds, l.hellos / (n - 1), math.Sqrt(squares/n - sum*sum/n/n), got / due}
}

const kindHello = 8

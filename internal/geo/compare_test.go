package geo_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/geo"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/testbed/workload"
)

// field starts a mesh whose nodes are told where they are.
func field(t *testing.T, settings ...string) *simtest.Net {
	t.Helper()
	s := scenario.New()
	if err := s.Set(append([]string{"settle=15s", "duration=10m"}, settings...)...); err != nil {
		t.Fatal(err)
	}
	net := simtest.From(t, s, simtest.Voters())
	workload.SupplyPositions(net.Sim, net.World, workload.Forever(net.Sim))
	net.Settle()
	net.Run(15 * time.Second) // for the clocks' bounds to narrow
	return net
}

var kindBlind = proto.NewKind(243, "test", "blind")

// blindFlood has every node repeat a message once, after a short random wait.
func blindFlood(n *node.Node, got func()) (send func(data []byte)) {
	var last byte
	n.Link.Handle(kindBlind, func(_ proto.NodeID, body []byte) error {
		if body[0] != last {
			last = body[0]
			got()
			n.Env.After(n.Env.Between(0, 10*time.Millisecond), func() { n.Link.Multicast(kindBlind, body) })
		}
		return nil
	})
	return func(data []byte) {
		last = data[0]
		got()
		n.Link.Multicast(kindBlind, data)
	}
}

// frames counts what carries or repairs messages. Digests ride on hellos.
func frames(net *simtest.Net) (total int64) {
	for kind, traffic := range net.Sent().Messages {
		if service, _, _ := strings.Cut(kind, "."); slices.Contains([]string{"test", "geo", "broadcast", "flood"}, service) && kind != "broadcast.digest" {
			total += traffic.Count
		}
	}
	return total
}

func fallbacks(net *simtest.Net) (by [geo.Unreached + 1]uint64) {
	for _, h := range net.Hosts {
		for reason, count := range h.Node.Geo.Stats().Fallbacks {
			by[reason] += count
		}
	}
	return by
}

// comparison is one way of broadcasting, over several messages.
type comparison struct {
	due, reached, repaired int
	frames                 int64
	lastNode               []time.Duration
}

func compare(net *simtest.Net, messages int) map[string]*comparison {
	var arrivals int
	var latest time.Duration
	got := func() { arrivals, latest = arrivals+1, net.Now() }
	flooders := map[*node.Node]func([]byte){}
	net.Each(func(n *node.Node) {
		flooders[n] = blindFlood(n, got)
		n.Broadcast.Subscribe("news", func(broadcast.Event) { got() })
	})
	repairs := func() (total int) {
		for _, h := range net.Hosts {
			total += int(h.Node.Broadcast.Stats().Repaired)
		}
		return total
	}
	results := map[string]*comparison{}
	for _, way := range ways {
		c := &comparison{frames: -frames(net), repaired: -repairs()}
		for i := range messages {
			data, began := slices.Repeat([]byte{byte(i + 1)}, 200), net.Now()
			arrivals = 0
			net.Do(net.Names()[i%len(net.Hosts)], func(n *node.Node) {
				if via, err := geo.ParseApproach(way); err == nil {
					n.Geo.Publish(via, "news", data, nil)
				} else if way == "backbone" {
					n.Broadcast.Publish("news", data, nil)
				} else {
					flooders[n](data)
				}
			})
			net.Run(2 * time.Second)
			if way == "sf" || way == "dfs" {
				net.Run(geo.Life)
			}
			c.due, c.reached, c.lastNode = c.due+len(net.Hosts)-1, c.reached+arrivals-1, append(c.lastNode, latest-began)
		}
		c.frames, c.repaired, results[way] = c.frames+frames(net), c.repaired+repairs(), c
		slices.Sort(c.lastNode)
	}
	return results
}

var ways = []string{"flooding", "backbone", "dfs", "sf"}

func TestFigureComparison(t *testing.T) {
	type setting struct{ nodes, speed int }
	settings, messages := []setting{{50, 0}}, 2
	if *full {
		settings, messages = []setting{{100, 0}, {100, 10}, {100, 30}, {30, 0}}, 10
	}
	for _, s := range settings {
		t.Run(fmt.Sprintf("%dnodes%dmps", s.nodes, s.speed), func(t *testing.T) {
			model := map[bool]string{false: "static", true: "rwp"}[s.speed > 0]
			net := field(t, fmt.Sprint("nodes.count=", s.nodes), "movement.width=500", "movement.model="+model,
				fmt.Sprint("movement.speed=", s.speed), "radio.collisions=true")
			results := compare(net, messages)
			for _, way := range ways {
				c := results[way]
				share := func(n int) float64 { return 100 * float64(n) / float64(c.due) }
				t.Logf("%-8s reached %.1f %% unaided and %.1f %% in all, %d frames, last node after %v", way,
					share(c.reached-c.repaired), share(c.reached), c.frames/int64(messages), c.lastNode[messages/2].Round(time.Millisecond))
				if share(c.reached) < 95 {
					t.Errorf("%s missed too many", way)
				}
			}
			t.Logf("fallbacks by reason: %v", fallbacks(net))
		})
	}
}

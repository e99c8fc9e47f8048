package node_test

import (
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
)

func TestNodesThatDrawOneAddressBothJoin(t *testing.T) {
	for _, graph := range []string{"a-b a-c a-d b-c b-d c-d", "a-b b-c c-d", "a-b b-d b-c", "a-d"} {
		t.Run(graph, func(t *testing.T) {
			drawn := map[string]bool{}
			net := simtest.New(t, graph, simtest.Configure(func(name string, cfg *node.Config) {
				if (name == "a" || name == "d") && !drawn[name] {
					cfg.Boot, drawn[name] = cfg.Boot>>32<<32|proto.BootID(7), true
				}
			}))
			net.Within(30*time.Second, "all to list each other", func() bool {
				return net.ID("a") != net.ID("d") && net.All(func(n *node.Node) bool { return len(n.Wave.Members()) == len(net.Names()) })
			})
		})
	}
}

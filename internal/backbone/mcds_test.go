package backbone_test

import (
	"fmt"
	"testing"
	"time"

	"manetd/internal/backbone"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

// treeSize returns the number of dominators, or -1 unless each running node's
// parents lead over true links and through dominators to its root.
func treeSize(net *simtest.Net) (size int) {
	byID := map[proto.NodeID]*node.Node{}
	for _, h := range net.Hosts {
		if h.Running() {
			byID[h.Node.Env.ID] = h.Node
		}
	}
	for _, n := range byID {
		if n.Backbone.Role() == backbone.Dominator {
			size++
		}
		if n.Wave.Root() == n.Env.ID {
			continue
		}
		parent := byID[n.Backbone.Parent()]
		if parent == nil || parent.Backbone.Role() != backbone.Dominator || parent.Backbone.Layer() >= n.Backbone.Layer() ||
			!n.Neighbors.Up(parent.Env.ID) {
			return -1
		}
	}
	return size
}

// Cao's Figure 11: about 13 nodes on 1000 by 1000 m at 250 m range, whatever their number.
func TestSizeIsFlatInTheNumberOfNodes(t *testing.T) {
	sizes, inAll := []int{50, 100, 150}, 200
	if *full {
		sizes, inAll = []int{25, 50, 100, 150, 200}, 600
	}
	for _, nodes := range sizes {
		total, seeds := 0, inAll/nodes
		for seed := range seeds {
			net := simtest.From(t, scenario.New(), simtest.Seed(uint64(seed+1)), simtest.Voters(),
				simtest.Set(fmt.Sprint("nodes.count=", nodes)), simtest.Set("movement.width=1000"), simtest.Set("movement.height=1000"))
			net.Run(12 * time.Second)
			size := treeSize(net)
			if size < 0 {
				t.Fatalf("%d nodes: the backbone is not a tree that reaches all", nodes)
			}
			total += size
		}
		mean := float64(total) / float64(seeds)
		fillsField := nodes >= 50 // fewer are connected only where they leave part of it empty
		if t.Logf("%d nodes: %.1f dominators", nodes, mean); fillsField && mean < 11 || mean > 16 {
			t.Errorf("%d nodes: %.1f dominators, want about 13", nodes, mean)
		}
	}
}

func TestRepairAfterSplitMergeAndRootLoss(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d d-e e-f f-a c-g g-h h-i i-g", simtest.Voters(), simtest.Loss(0.05))
	whole := func(after string) {
		net.Run(12 * time.Second)
		if treeSize(net) < 0 {
			t.Fatalf("no backbone after %s", after)
		}
	}
	whole("the start")
	net.Cut("b", "c")
	whole("a cut in the ring")
	net.Cut("c", "g")
	whole("a split that leaves a triangle, where parents could form a loop")
	net.Join("a", "i")
	whole("a merge")
	for _, name := range net.Names() {
		if net.Node(name).Wave.Root() == net.ID(name) {
			net.Crash(name)
			break
		}
	}
	whole("the root's loss")
}

func TestNodesWithOneShortIDBothFindAPlace(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d", simtest.Voters("a"), simtest.Configure(func(name string, cfg *node.Config) {
		if name == "a" || name == "c" {
			cfg.Boot = cfg.Boot&^0xffff | 1
		}
	}))
	net.Within(5*time.Second, "a backbone", func() bool { return net.Node("d").Wave.Root() == net.ID("a") && treeSize(net) >= 3 })
}

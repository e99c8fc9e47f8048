package neighbors_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

func hasProblem(n *node.Node, code string) bool {
	return slices.ContainsFunc(n.Problems(), func(p proto.Problem) bool { return p.Code == code })
}

func changes(net *simtest.Net) (n uint64) {
	for _, name := range net.Names() {
		n += net.Node(name).Neighbors.Changes()
	}
	return n
}

func TestTwoHopViewFollowsLinks(t *testing.T) {
	net := simtest.New(t, "a-b b-c")
	seesC := func() bool {
		b := net.Node("a").Neighbors.Get(net.ID("b"))
		return b != nil && b.TwoWay && b.Linked(net.ID("c"))
	}
	net.Within(time.Second, "a to see c behind b", seesC)
	net.Run(10 * time.Second)
	net.Cut("b", "c")
	net.Within(5*time.Second, "a to learn that b has lost c", func() bool { return !seesC() })
}

func TestOneWayLinkIsShownAndUnused(t *testing.T) {
	for name, graph := range map[string]string{"from the start": "a>c a-b b-c", "later": "a-c a-b b-c"} {
		t.Run(name, func(t *testing.T) {
			net := simtest.New(t, graph)
			net.Settle()
			net.CutOneWay("c", "a")
			net.Run(20 * time.Second)
			c, before := net.Node("c"), changes(net)
			net.Throughout(time.Minute, "the link to carry no route and no backbone", func() bool {
				next, _ := c.Route.NextHop(net.ID("a"))
				return next == net.ID("b") && c.Backbone.Parent() != net.ID("a") && changes(net) == before
			})
			if oneWay := c.Neighbors.OneWay(); len(oneWay) != 1 || oneWay[0].ID != net.ID("a") || !hasProblem(c, "one_way_link") {
				t.Fatalf("c shows %v as one-way, with problems %v", oneWay, c.Problems())
			}
		})
	}
}

func TestDeafNodeSaysThatNobodyIsHeard(t *testing.T) {
	net := simtest.New(t, "a>b")
	net.Run(6 * time.Second)
	if !hasProblem(net.Node("a"), "nobody_heard") {
		t.Errorf("a reports %v", net.Node("a").Problems())
	}
	if oneWay := net.Node("b").Neighbors.OneWay(); len(oneWay) != 1 || oneWay[0].Name != "a" {
		t.Errorf("b shows %v as one-way", oneWay)
	}
}

func TestHardRadiosDoNotFlapNeighbors(t *testing.T) {
	bursts := func(length string) []string {
		return []string{"radio.burst_share=0.4", "radio.burst_multicast_only=true", "radio.burst_length=" + length}
	}
	for name, settings := range map[string][]string{
		"short bursts": bursts("200ms"), "long bursts": bursts("2s"), "power saving": {"radio.power_save=200ms"},
	} {
		t.Run(name, func(t *testing.T) {
			net := simtest.New(t, "a-b b-c c-a c-d d-e", simtest.Set(settings...))
			net.Run(30 * time.Second)
			before := changes(net)
			net.Throughout(5*time.Minute, "no link to come or go", func() bool { return changes(net) == before })
			if !net.Node("e").Neighbors.Up(net.ID("d")) {
				t.Fatal("the link never came up")
			}
		})
	}
}

func TestQualityFollowsLoss(t *testing.T) {
	net := simtest.New(t, "a-b a-c")
	net.Lossy("a", "c", 0.4)
	net.Run(time.Minute)
	near := net.Node("a").Neighbors
	if b, c := near.Get(net.ID("b")).Quality, near.Get(net.ID("c")).Quality; b != 1 || c < 0.35 || c > 0.85 {
		t.Fatalf("quality %.2f with no loss and %.2f with 40%%", b, c)
	}
}

func TestStillMeshSendsAboutAFramePerNodeAndSecond(t *testing.T) {
	net := simtest.New(t, "a-b a-c a-d a-e")
	net.Run(time.Minute)
	frames := 0
	net.Tap = func(sim.Packet) { frames++ }
	net.Run(time.Minute)
	if frames < 5*45 || frames > 5*120 {
		t.Fatalf("%d frames from 5 nodes in a minute", frames)
	}
}

func TestMissedListIsAskedForAgain(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d")
	net.Run(10 * time.Second)
	net.Lossy("a", "b", 0.5)
	for range 10 {
		for _, linked := range []bool{true, false} {
			if net.Cut("b", "d"); linked {
				net.Join("b", "d")
			}
			net.Within(time.Minute, "a to learn of the change", func() bool {
				b := net.Node("a").Neighbors.Get(net.ID("b"))
				return b != nil && b.Linked(net.ID("d")) == linked
			})
		}
	}
}

func TestOneNeighborPastTheLimitIsRefusedAndCounted(t *testing.T) {
	var star strings.Builder
	for i := range neighbors.Max + 1 {
		fmt.Fprintf(&star, "hub-n%d ", i)
	}
	net := simtest.New(t, star.String(), simtest.Voters())
	hub := net.Node("hub")
	net.Within(30*time.Second, "the hub to refuse one", func() bool {
		return len(hub.Neighbors.All()) >= neighbors.Max && hub.Link.Stats().Dropped[link.DropOverflow] > 0
	})
	net.Throughout(3*time.Second, "the hub to keep to its limit", func() bool { return len(hub.Neighbors.All()) <= neighbors.Max })
}

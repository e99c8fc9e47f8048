package route_test

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

const kindTest = proto.Kind(255)

func ping(net *simtest.Net, from, to string) (pong route.Pong, err error) {
	done, id := false, net.ID(to)
	net.Do(from, func(n *node.Node) {
		n.Route.Ping(id, 2*time.Second, func(p route.Pong, e error) { pong, err, done = p, e, true })
	})
	net.Within(3*time.Second, "the ping to end", func() bool { return done })
	return pong, err
}

func TestEveryNodeReachesEveryOther(t *testing.T) {
	net := simtest.From(t, scenario.New())
	net.Settle()
	for _, from := range net.Names() {
		for _, to := range net.Names() {
			if pong, err := ping(net, from, to); err != nil || pong.Hops > 12 || (pong.Hops == 0) != (from == to) {
				t.Fatalf("%s to %s: %+v, %v", from, to, pong, err)
			}
		}
	}
}

func TestMessageTakesAnotherWayWhenALinkBreaks(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d a-e e-f f-g g-h h-d")
	net.Run(10 * time.Second)
	if pong, err := ping(net, "a", "d"); err != nil || pong.Hops > 5 {
		t.Fatal(pong, err)
	}
	net.Cut("c", "d")
	if pong, err := ping(net, "a", "d"); err != nil || pong.RoundTrip > time.Second {
		t.Fatal(pong, err)
	}
	net.Cut("h", "d")
	if _, err := ping(net, "a", "d"); !errors.Is(err, route.ErrTimeout) {
		t.Fatalf("with no way at all: %v", err)
	}
}

func TestCallRunsOnceUnderLossAndRepeats(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d", simtest.Loss(0.3), simtest.Set("radio.duplicate=0.2"), simtest.Set("radio.reorder=0.2"))
	net.Settle()
	runs, answered := map[byte]int{}, 0
	net.Do("d", func(n *node.Node) {
		n.Route.Serve(kindTest, func(_ proto.NodeID, body []byte, reply func([]byte)) error {
			runs[body[0]]++
			n.Env.After(300*time.Millisecond, func() { reply(body) })
			return nil
		})
	})
	for i := range 50 {
		body := bytes.Repeat([]byte{byte(i)}, 1+i*i)
		net.Do("a", func(n *node.Node) {
			n.Route.Call(net.ID("d"), kindTest, body, proto.Normal, time.Minute, func(reply []byte, err error) {
				if answered++; err != nil || !bytes.Equal(reply, body) || runs[byte(i)] != 1 {
					t.Errorf("call %d ran %d times: %d bytes, %v", i, runs[byte(i)], len(reply), err)
				}
			})
		})
		net.Run(100 * time.Millisecond)
	}
	net.Within(time.Minute, "all answers", func() bool { return answered == 50 })
}

func TestCallToAnOlderReleaseSaysSo(t *testing.T) {
	net := simtest.New(t, "a-b")
	net.Settle()
	var got error
	net.Do("a", func(n *node.Node) {
		n.Route.Call(net.ID("b"), kindTest, nil, proto.Normal, time.Minute, func(_ []byte, err error) { got = err })
	})
	net.Within(time.Second, "the refusal", func() bool { return errors.Is(got, route.ErrUnsupported) })
}

func TestMessagesToADeadNodeDoNotKeepTheMeshFlooding(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d", simtest.Voters())
	net.Settle()
	dead := net.ID("d")
	net.Crash("d")
	for range 2000 {
		net.Do("a", func(n *node.Node) { n.Route.Send(dead, kindTest, nil, proto.Urgent) })
		net.Run(10 * time.Millisecond)
	}
	var floods uint64
	net.Each(func(n *node.Node) { floods += n.Route.Stats().Floods })
	if floods == 0 || floods > 60 {
		t.Fatalf("%d floods for 2000 messages in 20 s", floods)
	}
}

func TestNextHopThatMovesAwayIsFollowedWithoutAFlood(t *testing.T) {
	net := simtest.New(t, "a-b a-x x-b b-c c-d d-e", simtest.Voters())
	net.Run(10 * time.Second)
	if pong, err := ping(net, "a", "e"); err != nil || pong.Hops != 4 {
		t.Fatal(pong, err)
	}
	floods := net.Node("a").Route.Stats().Floods
	net.Cut("a", "b")
	if pong, err := ping(net, "a", "e"); err != nil || pong.Hops != 5 || net.Node("a").Route.Stats().Floods != floods {
		t.Fatalf("%+v, %v, after %d more floods", pong, err, net.Node("a").Route.Stats().Floods-floods)
	}
}

func TestManySendersToADeadNodeFloodAsOne(t *testing.T) {
	net := simtest.From(t, scenario.New(), simtest.Voters(), simtest.Set("nodes.count=60"))
	net.Settle()
	dead := net.ID("n60")
	net.Crash("n60")
	for range 100 {
		net.Each(func(n *node.Node) { n.Route.Send(dead, kindTest, nil, proto.Urgent) })
		net.Run(200 * time.Millisecond)
	}
	var floods uint64
	net.Each(func(n *node.Node) { floods += n.Route.Stats().Floods })
	if floods > 150 {
		t.Fatalf("%d floods from 59 senders in 20 s", floods)
	}
}

func TestTryIsAcknowledgedOnlyWhereLinksChange(t *testing.T) {
	net := simtest.New(t, "a-b b-c b-d")
	net.Run(20 * time.Second)
	arrived := 0
	net.Do("c", func(n *node.Node) {
		n.Route.Handle(kindTest, func(proto.NodeID, []byte) error { arrived++; return nil })
	})
	// acknowledged sends a message from b, and reports whether c sent any frame in return.
	acknowledged := func() bool {
		frames, before := net.Node("c").Link.Stats().FramesSent, arrived
		net.Do("b", func(n *node.Node) { n.Route.Try(net.ID("c"), kindTest, nil, proto.Urgent) })
		net.Run(5 * time.Millisecond)
		if arrived != before+1 {
			t.Fatalf("%d messages arrived", arrived-before)
		}
		return net.Node("c").Link.Stats().FramesSent > frames
	}
	count := func() (n int) {
		for range 10 {
			if net.Run(170 * time.Millisecond); acknowledged() {
				n++
			}
		}
		return n
	}
	if n := count(); n > 2 {
		t.Fatalf("%d of 10 were acknowledged on a still mesh", n)
	}
	net.Cut("b", "d")
	net.Within(5*time.Second, "b to miss d", func() bool { return !net.Node("b").Neighbors.Up(net.ID("d")) })
	if n := count(); n < 7 {
		t.Fatalf("%d of 10 were acknowledged just after a link was lost", n)
	}
}

func TestMeshThatBootsUnderCollisionsDoesNotJam(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("these meshes take several seconds: set CI=true")
	}
	for name, settings := range map[string][]string{
		"large":   {"nodes.count=500"},
		"dense":   {"nodes.count=100", "movement.width=600", "radio.loss=0.05", "seed=303"},
		"crowded": {"nodes.count=100", "movement.width=500", "radio.loss=0.05", "seed=305"},
	} {
		t.Run(name, func(t *testing.T) {
			net := simtest.From(t, scenario.New(), simtest.Set(settings...), simtest.Set("radio.collisions=true"))
			nodes := len(net.Names())
			for range 12 {
				before := net.Medium.Counters()
				net.Run(2 * time.Second)
				frames := net.Medium.Counters().Since(before).Frames
				t.Log(frames, "frames in 2 s, and n1 lists", len(net.Node("n1").Wave.Members()))
				if int(frames) < 8*nodes && net.All(func(n *node.Node) bool { return len(n.Wave.Members()) == nodes && n.Lease.Session() != 0 }) {
					return
				}
			}
			t.Fatal("the mesh has not calmed down in 24 s")
		})
	}
}

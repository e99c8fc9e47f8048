package node_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

// The ways in which a message can reach a service.
const (
	byLink = iota
	byFlood
	byRoute
	byCall
	byBroadcast
	ways
)

// tell has a, which holds the key, send any bytes to b as a message of any kind.
func tell(net *simtest.Net, way, kind byte, body []byte) {
	body, to, k := body[:min(len(body), link.MaxMessage-64)], net.ID("b"), proto.Kind(kind)
	net.Do("a", func(n *node.Node) {
		switch way % ways {
		case byLink:
			if len(body) > 0 {
				n.Link.Multicast(k, body)
			}
		case byFlood:
			n.Flood.Send(k, body, flood.Options{})
		case byRoute:
			n.Route.Send(to, k, body, proto.Normal)
		case byCall:
			n.Route.Call(to, k, body, proto.Normal, time.Second, func([]byte, error) {})
		case byBroadcast:
			n.Broadcast.Send(k, body, nil)
		}
	})
}

func threeVoters(t testing.TB) *simtest.Net {
	net := simtest.New(t, "a-b b-c", simtest.Voters("a", "b", "c"), simtest.Seed(1))
	net.Run(2 * time.Second)
	return net
}

func TestEveryKindSurvivesJunk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for kind := range 256 {
		if proto.Kind(kind).Service() == "unknown" {
			continue
		}
		net := threeVoters(t)
		for i := range 100 {
			body := make([]byte, random.IntN(1<<random.IntN(8)))
			for j := range body {
				body[j] = byte(random.IntN(1 << random.IntN(9)))
			}
			tell(net, byte(i), byte(kind), body)
			net.Run(10 * time.Millisecond)
		}
		if net.Node("b").Link.Stats().FramesReceived < 80 {
			t.Fatalf("b stopped listening during junk of kind %v", proto.Kind(kind))
		}
	}
}

func TestJunkAndReplaysAreCountedAndChangeNothing(t *testing.T) {
	net := simtest.New(t, "a-b b-c", simtest.Voters("a", "b", "c"))
	var recording []sim.Packet
	net.Filter = func(to *sim.Host, p sim.Packet) bool {
		if to.Name == "b" {
			recording = append(recording, p)
		}
		return true
	}
	net.Run(10 * time.Second)
	net.Restart("a") // so that part of the recording is of a boot that has ended
	net.Run(30 * time.Second)
	net.Filter = nil
	b, random := net.Node("b"), rand.New(rand.NewPCG(1, 2))
	session, changes := b.Lease.Session(), b.Neighbors.Changes()
	for i := range 60000 {
		p := recording[random.IntN(len(recording))]
		p.Data = bytes.Clone(p.Data)
		switch i % 3 {
		case 1:
			p.Data[random.IntN(len(p.Data))] ^= 1 << random.IntN(8)
		case 2:
			p.Data = p.Data[:random.IntN(len(p.Data))]
		}
		net.Host("b").Inject(p)
		net.Run(300 * time.Microsecond)
	}
	dropped := b.Link.Stats().Dropped
	if dropped[link.DropReplay] < 19000 || dropped[link.DropBadKey] < 19000 || dropped[link.DropMalformed] == 0 {
		t.Errorf("drops by cause: %v", dropped)
	}
	if session == 0 || b.Lease.Session() != session || b.Neighbors.Changes() != changes || len(b.Wave.Members()) != 3 {
		t.Errorf("b lost its lease, a link or a member")
	}
}

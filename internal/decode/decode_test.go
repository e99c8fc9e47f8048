package decode_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/decode"
	"manetd/internal/flood"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

var kindTest = proto.NewKind(240, "test", "message")

func TestEveryWrappingOfRealTrafficIsOpened(t *testing.T) {
	net := simtest.New(t, "a-b b-c c-d")
	d := decode.New([]proto.Key{{'o', 'l', 'd'}, sim.MeshKey})
	var lines []string
	var routed []byte
	net.Tap = func(p sim.Packet) {
		packet := d.Packet(p.Data)
		if packet.Error != "" {
			t.Error(packet.Error)
		}
		for _, m := range packet.Messages {
			lines = append(lines, packet.From+" "+m.To+" "+m.String()+" "+string(m.Body[:min(len(m.Body), 8)]))
			if packet.From == "c" && m.Is("test") && m.Is("route.routed") && m.Names("a") {
				routed = append(routed, m.Body...)
			}
		}
	}
	net.Settle()
	large := bytes.Repeat([]byte("large "), 700)
	net.Do("a", func(n *node.Node) {
		n.Flood.Send(kindTest, []byte("flooded"), flood.Options{Hops: 2})
		n.Route.Ping(net.ID("d"), time.Second, func(route.Pong, error) {})
		n.Route.Send(0x1234, kindTest, []byte("sought"), proto.Normal)
		n.Broadcast.Send(kindTest, []byte("one"), nil)
		n.Broadcast.Send(kindTest, []byte("two"), nil)
	})
	net.Run(time.Second)
	net.Do("a", func(n *node.Node) { n.Route.Send(net.ID("d"), kindTest, large, proto.Bulk) })
	net.Run(time.Second)
	net.Cut("c", "d")
	net.Do("a", func(n *node.Node) { n.Broadcast.Send(kindTest, []byte("missed"), nil) })
	net.Run(time.Second)
	net.Join("c", "d")
	net.Run(10 * time.Second)

	for _, pattern := range []string{
		`b  neighbors.hello`,
		`b  flood.flood\[from a #\d+ hop 2 of 2\] > test.message flooded`,
		`c d link.segment\[\w+ #\d+\] > route.routed\[from a to d hop \d\] > route.call\[#\d+\] > route.ping|route.seek\[from a to d\] > route.call\[#\d+\] > route.ping`,
		`b a link.segment\[\w+ #\d+\] > route.routed\[from d to a hop 3\] > route.reply\[#\d+\] > route.ping`,
		`route.seek\[from a to 00001234\] > test.message sought`,
		`broadcast.chunk\[#1\] > test.message one`,
		`broadcast.chunk\[#1\] > test.message two`,
		`broadcast.repair\[from a\] > broadcast.chunk\[#2\] > test.message missed`,
		`c d link.segment\[bulk #\d+ first part\] > route.routed\[from a to d hop 3\] > test.message large`,
		`c d link.segment\[bulk #\d+ continued\] > route.routed\[from a to d hop 3\] > test.message`,
	} {
		if !slices.ContainsFunc(lines, regexp.MustCompile(pattern).MatchString) {
			t.Errorf("no message matches %s", pattern)
		}
	}
	if !bytes.Equal(routed, large) {
		t.Errorf("the segments add up to %d bytes, not the %d that were sent", len(routed), len(large))
	}
	for _, line := range lines {
		if regexp.MustCompile(`unknown|(link.segment|flood.flood|route.(routed|seek|call|reply)) `).MatchString(line) {
			t.Errorf("left unopened: %q", line)
		}
	}
}

func TestWrongKeysAndRetriesAreTold(t *testing.T) {
	data := proto.NewSeal(sim.MeshKey, 7).Close(1, []byte{byte(kindTest), 0})
	if p := decode.New([]proto.Key{{1}}).Packet(data); !strings.Contains(p.Error, "another key") || len(p.Messages) > 0 {
		t.Errorf("under a wrong key: %+v", p)
	}
	d := decode.New([]proto.Key{sim.MeshKey})
	if first, again := d.Packet(data), d.Packet(data); first.Retry || !again.Retry {
		t.Errorf("got %+v and then %+v", first, again)
	}
}

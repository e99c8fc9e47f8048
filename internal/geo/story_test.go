package geo_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/device"
	"manetd/internal/geo"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// listen returns a test of whether every node has had just these messages, in this order.
func listen(net *simtest.Net) (heard func(want ...string) func() bool) {
	inboxes := map[*node.Node][]string{}
	net.Each(func(n *node.Node) {
		n.Broadcast.Subscribe("news", func(e broadcast.Event) { inboxes[n] = append(inboxes[n], string(e.Data)) })
	})
	return func(want ...string) func() bool {
		return func() bool { return net.All(func(n *node.Node) bool { return slices.Equal(inboxes[n], want) }) }
	}
}

func eachApproach(t *testing.T, story func(*testing.T, geo.Approach)) {
	for _, via := range []geo.Approach{geo.DFS, geo.SF} {
		t.Run(via.String(), func(t *testing.T) { story(t, via) })
	}
}

func publish(net *simtest.Net, from string, via geo.Approach, text string) {
	net.Do(from, func(n *node.Node) { n.Geo.Publish(via, "news", []byte(text), nil) })
}

// strip is five times as long as the radio's range, with a node or two in every cell.
var strip = []string{"nodes.count=51", "movement.model=grid", "movement.columns=17", "movement.spacing=75"}

func TestDenseFieldNeedsNoBackbone(t *testing.T) {
	eachApproach(t, func(t *testing.T, via geo.Approach) {
		net := field(t, append(strip, "position.lat=89.999", "position.lon=180")...)
		heard := listen(net)
		publish(net, "n26", via, "hello")
		net.Within(geo.Life, "the message", heard("hello"))
		net.Throughout(10*time.Second, "no second copy", heard("hello"))
		if got := fallbacks(net); slices.Max(got[:]) > 0 || net.Sent().Messages["broadcast.chunk"].Count > 0 {
			t.Errorf("fallbacks %v, floods %v", got, net.Sent().Messages["broadcast.chunk"])
		}
	})
}

func TestOrderHoldsWhicheverWayMessagesGo(t *testing.T) {
	net := field(t, append(strip, "radio.loss=0.2")...)
	heard := listen(net)
	var sent []string
	for i := range 9 {
		sent = append(sent, fmt.Sprint("message ", i))
		if i%3 == 2 {
			net.Do("n1", func(n *node.Node) { n.Broadcast.Publish("news", []byte(sent[i]), nil) })
		} else {
			publish(net, "n1", geo.Approach(1-i%3), sent[i])
		}
	}
	net.Within(20*time.Second, "all in order", heard(sent...))
}

func TestBackboneStepsInAndSaysWhy(t *testing.T) {
	for _, c := range []struct {
		reason   geo.Fallback
		text     string
		limit    time.Duration
		settings []string
	}{
		{geo.NoPosition, "hello", time.Second, []string{"position.unknown=n1"}},
		{geo.EmptyCell, "hello", geo.Life, []string{"movement.spacing=200"}},
		{geo.TooLarge, strings.Repeat("x", geo.MaxPayload), time.Second, nil},
		{geo.Unreached, "hello", 10 * time.Second, []string{"position.unknown=n4 n5"}},
	} {
		t.Run(c.reason.String(), func(t *testing.T) {
			eachApproach(t, func(t *testing.T, via geo.Approach) {
				net := field(t, append([]string{"nodes.count=10", "movement.model=chain", "movement.spacing=80"}, c.settings...)...)
				heard := listen(net)
				publish(net, "n1", via, c.text)
				net.Within(c.limit, "the message", heard(c.text))
				if got := fallbacks(net); got[c.reason] == 0 {
					t.Errorf("fallbacks %v", got)
				}
			})
		})
	}
}

func TestClockBoundWiderThanASlot(t *testing.T) {
	net := field(t, "nodes.count=6", "movement.model=chain", "movement.spacing=80", "radio.delay=30ms")
	heard := listen(net)
	bound := func(name string) time.Duration { return net.Node(name).Clock.Read(net.Host(name).Now()).Bound }
	sender := slices.MaxFunc(net.Names(), func(a, b string) int { return int(bound(a) - bound(b)) })
	publish(net, sender, geo.SF, "hello")
	net.Within(time.Second, "the message", heard("hello"))
	if got := fallbacks(net); got[geo.ClockBound] != 1 {
		t.Errorf("fallbacks %v at a bound of %v", got, bound(sender))
	}
}

func TestLongestMessageTravelsByLocation(t *testing.T) {
	name := strings.Repeat("n", 64)
	net := simtest.New(t, name+"-b")
	for i, at := range []string{name, "b"} {
		net.Do(at, func(n *node.Node) { n.Device.Position.Set(device.API, device.Point{}.Shift(80*float64(i), 0), 0) })
	}
	net.Run(10 * time.Second)
	heard, text := listen(net), strings.Repeat("x", geo.MaxPayload-len("news"))
	publish(net, name, geo.DFS, text)
	net.Within(time.Second, "the message", heard(text))
	if net.Node("b").Geo.Stats().Received != 1 {
		t.Errorf("fallbacks %v", fallbacks(net))
	}
}

func TestSparseFieldDoesNotWaitOutTheBroadcast(t *testing.T) {
	eachApproach(t, func(t *testing.T, via geo.Approach) {
		net := field(t, "nodes.count=10", "movement.model=chain", "movement.spacing=80", "position.unknown=n3 n4")
		heard := listen(net)
		publish(net, "n1", via, "hello")
		net.Within(geo.Life/2, "the message", heard("hello"))
	})
}

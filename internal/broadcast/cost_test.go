package broadcast_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/node"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
)

func (m *mesh) sent(message string) int64 { return m.Sent().Messages[message].Count }

func TestOffersMendLossesWithFewCopies(t *testing.T) {
	m := start(t, "a-b b-c c-d d-e", simtest.Seed(1), simtest.Loss(0.1))
	m.Run(5 * time.Second)
	const messages, hops = 100, 4
	var want []string
	slow := 0
	for i := range messages {
		want = append(want, fmt.Sprintf("%500d", i))
		began := m.Now()
		m.publish("a", want[i])
		if m.expect(5*time.Second, "b c d e", want...); m.Now()-began > 100*time.Millisecond {
			slow++
		}
		m.Run(200 * time.Millisecond)
	}
	if copies := m.sent("broadcast.chunk"); copies > messages*hops*5/4 || slow > 5 || m.sent("flood.ask") == 0 {
		t.Errorf("%d copies and %d asks; %d messages waited for a hello", copies, m.sent("flood.ask"), slow)
	}
}

func TestDigestNamesOneLostChunk(t *testing.T) {
	m := start(t, "a-b b-c")
	m.Run(5 * time.Second)
	var want []string
	lose := func(senders ...string) {
		m.Cut("b", "c")
		for _, from := range senders {
			want = append(want, "same")
			m.publish(from, "same")
		}
		m.Run(100 * time.Millisecond)
		m.Join("b", "c")
		m.expect(5*time.Second, "c", want...)
		m.Run(3 * time.Second)
	}
	lose("a") // its first
	lose("a")
	if heads := m.sent("broadcast.heads"); heads > 0 {
		t.Errorf("%d lists of heads were sent", heads)
	}
	lose("a", "b")
	if m.sent("broadcast.heads") == 0 {
		t.Error("two lost chunks were found with no list of heads")
	}
}

func TestLargeMessageAfterAPauseGoesNearTheRadiosSpeed(t *testing.T) {
	m := start(t, "a-b b-c")
	large := strings.Repeat("x", broadcast.MaxPayload)
	m.publish("a", large)
	m.expect(300*time.Millisecond, "b c", large) // its two copies fill the air for 200 ms
}

func TestRepairsDoNotSwampACollidingMesh(t *testing.T) {
	s := scenario.New()
	if err := s.Set("radio.collisions=true"); err != nil {
		t.Fatal(err)
	}
	net := simtest.From(t, s)
	net.Settle()
	reached := 0
	net.Each(func(n *node.Node) {
		n.Broadcast.Subscribe("t", func(e broadcast.Event) { reached += len(e.Data) / broadcast.MaxPayload })
	})
	before := net.Sent().Bytes
	net.Do("n1", func(n *node.Node) { n.Broadcast.Publish("t", make([]byte, broadcast.MaxPayload), nil) })
	net.Within(5*time.Second, "all to have it", func() bool { return reached == len(net.Names()) })
	if copies := int(net.Sent().Bytes-before) / broadcast.MaxPayload; copies > len(net.Names()) {
		t.Errorf("it took the air of %d copies, more than if every node had sent it", copies)
	}
}

func TestFewMessagesWaitForAHelloInACollidingGrid(t *testing.T) {
	s := scenario.New()
	net := simtest.From(t, s, simtest.Set("movement.model=grid", "nodes.count=36", "radio.collisions=true", "radio.loss=0.05"))
	net.Settle()
	net.Run(10 * time.Second)
	reached, slow := 0, 0
	net.Each(func(n *node.Node) { n.Broadcast.Subscribe("t", func(broadcast.Event) { reached++ }) })
	for i, name := range net.Names() {
		net.Do(name, func(n *node.Node) { n.Broadcast.Publish("t", make([]byte, 200), nil) })
		if net.Within(5*time.Second, "all to have it", func() bool { return reached == (i+1)*len(net.Names()) }) > 150*time.Millisecond {
			slow++
		}
		net.Run(200 * time.Millisecond)
	}
	if slow > 8 {
		t.Errorf("%d of 36 were slow", slow)
	}
}

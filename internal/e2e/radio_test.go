package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"manetd/client"
	"manetd/internal/config"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/scenario"
)

func expectProblem(mesh *labtest.Mesh, node, code string) {
	mesh.Eventually(func() error {
		problems := mesh.Status(node).Problems
		if slices.ContainsFunc(problems, func(p client.Problem) bool { return p.Code == code }) {
			return nil
		}
		return fmt.Errorf("%s does not report %s, but %+v", node, code, problems)
	})
}

func TestFirewallThatDropsInboundIsReported(t *testing.T) {
	t.Parallel()
	need.Program(t, "nft")
	mesh := labtest.Start(t, "a-b b-c", labtest.Each(func(n *lab.Node) { n.Daemon.Later = n.Name == "c" }))
	mesh.Exec("c", "nft", "add table inet wall; add chain inet wall in { type filter hook input priority 0; policy drop; }")
	mesh.Restart("c")

	expectProblem(mesh, "c", "nobody_heard")
	if doctor := mesh.Try("c", "doctor"); doctor.Code == 0 || !strings.Contains(doctor.Stdout, "firewall") {
		t.Errorf("doctor should fail and suspect a firewall: %+v", doctor)
	}
	expectProblem(mesh, "b", "one_way_link")
	expectMembers(t, mesh, "a", 2)
	if near := mesh.Status("b").Neighbors; len(near) != 1 {
		t.Errorf("b counts a link that works one way: %+v", near)
	}

	mesh.Exec("c", "nft", "flush ruleset")
	mesh.Formed()
}

// ipCensus counts the frames on air by what kind of IP packet they hold.
type ipCensus struct{ udp4, udp6, fragments, largest atomic.Int64 }

func (c *ipCensus) count(f lab.Frame) {
	const (
		ipv4, ipv6       = 0x0800, 0x86dd
		udp, fragmentExt = 17, 44
		moreOrOffset     = 0x3fff
	)
	packet := f.Data[14:]
	c.largest.Store(max(c.largest.Load(), int64(len(packet))))
	switch etherType := binary.BigEndian.Uint16(f.Data[12:]); {
	case etherType == ipv6 && packet[6] == fragmentExt, etherType == ipv4 && binary.BigEndian.Uint16(packet[6:])&moreOrOffset != 0:
		c.fragments.Add(1)
	case etherType == ipv6 && packet[6] == udp:
		c.udp6.Add(1)
	case etherType == ipv4 && packet[9] == udp:
		c.udp4.Add(1)
	}
}

func TestLargestPayloadCrossesALossyMTUOf1280Unfragmented(t *testing.T) {
	t.Parallel()
	for _, family := range []string{"IPv6", "IPv4"} {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			var census ipCensus
			mesh := labtest.Start(t, "a-b b-c c-d", labtest.Set("radio.loss=0.2"), labtest.Flags(fmt.Sprint("--ipv4=", family == "IPv4")),
				func(_ *scenario.Scenario, c *lab.Config) { c.MTU, c.Tap = 1280, census.count })
			mesh.Formed()
			payload := make([]byte, client.MaxPayload)
			_, _ = rand.NewChaCha8([32]byte{}).Read(payload) // it cannot fail
			far := subscribeTo(t, mesh, "d", "big")
			publishFrom(t, mesh, "a", "big", payload)
			if got := nextMessage(t, far); !bytes.Equal(got.Data, payload) {
				t.Errorf("d got %d bytes and the event %q", len(got.Data), got.Event)
			}

			if n := census.fragments.Load(); n > 0 || census.largest.Load() < 1200 {
				t.Errorf("%d fragments, and the largest packet has %d bytes", n, census.largest.Load())
			}
			if v4, v6 := census.udp4.Load(), census.udp6.Load(); (v4 > 0) != (family == "IPv4") || (v6 > 0) != (family == "IPv6") {
				t.Errorf("%d packets of IPv4 and %d of IPv6", v4, v6)
			}

			// The census does see a fragment when there is one.
			target := map[string]string{"IPv4": "10.76.0.2:9", "IPv6": "[ff02::1%2]:9"}[family]
			conn, err := mesh.Node("a").Dial(mesh.Context(), "udp", target)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			mesh.Until("an oversized datagram is seen in fragments", func() bool {
				_, _ = conn.Write(payload[:2000]) // nobody listens, which the kernel may report
				return census.fragments.Load() > 0
			})
		})
	}
}

func TestKeysRotateWhileANodeIsAway(t *testing.T) {
	t.Parallel()
	oldKey, newKey := config.NewKey(), config.NewKey()
	setKeys := func(n *lab.Node, keys ...string) {
		if err := n.SetKeys(keys...); err != nil {
			t.Fatal(err)
		}
	}
	mesh := labtest.Start(t, "a-b b-c", labtest.Each(func(n *lab.Node) { setKeys(n, oldKey) }))
	mesh.Formed()
	reload := func(nodes string, keys ...string) {
		for name := range strings.FieldsSeq(nodes) {
			n := mesh.Node(name)
			before := strings.Count(n.Log(), "reloaded")
			setKeys(n, keys...)
			n.Signal(syscall.SIGHUP)
			mesh.Until(name+" has reloaded", func() bool { return strings.Count(n.Log(), "reloaded") > before })
			mesh.CLI("a", "ping", "b", "--count", "1")
		}
	}

	// c leaves knowing the new key, but still sealing with the old one.
	reload("a b c", oldKey, newKey)
	mesh.Kill("c")
	reload("a b", newKey, oldKey)
	mesh.Restart("c")
	mesh.Eventually(func() error {
		_, err := mesh.Client("a").Ping(mesh.Context(), "c", 0)
		return err
	})

	// After the overlap it is a stranger, and its neighbour says why.
	mesh.Kill("c")
	reload("a b", newKey)
	setKeys(mesh.Node("c"), oldKey)
	mesh.Restart("c")
	expectProblem(mesh, "b", "wrong_key")
	expectProblem(mesh, "c", "wrong_key")
	expectMembers(t, mesh, "a", 2)

	reload("c", newKey)
	mesh.Formed()
}

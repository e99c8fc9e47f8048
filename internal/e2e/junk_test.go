package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/config"
	"manetd/internal/lease"
	"manetd/internal/proto"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
)

// tape holds the mesh's packets, as anyone in range can record them.
type tape struct {
	mu      sync.Mutex
	packets [][]byte
}

func (t *tape) record(f lab.Frame) {
	const nextHeader, udp = 14 + 6, 17
	if len(f.Data) > radio.Headers && f.Data[nextHeader] == udp && f.From != outsider {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.packets = append(t.packets, f.Data[radio.Headers:])
	}
}

func (t *tape) replay(random *rand.Rand) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.packets[random.IntN(len(t.packets))]
}

// junk is noise of any length, or a true packet with a byte changed, often in the sender's name.
func (t *tape) junk(random *rand.Rand) []byte {
	if random.IntN(4) > 0 {
		packet := bytes.Clone(t.replay(random))
		packet[random.IntN(len(packet))] ^= byte(1 + random.IntN(255))
		return packet
	}
	packet := make([]byte, 1+random.IntN(1<<random.IntN(11)))
	for i := range packet {
		packet[i] = byte(random.Uint32())
	}
	packet[0] = proto.Version
	return packet
}

// outsider is the index of the node that has a radio and no daemon.
const outsider = 0

// blare keeps the outsider's radio queue full until the test ends.
func (m lockMesh) blare(next func(*rand.Rand) []byte) {
	group := (&config.Config{Port: config.DefaultPort}).Endpoint()
	const wlan0 = "2"
	conn, err := m.Nodes[outsider].Dial(m.Context(), "udp", netip.AddrPortFrom(group.Addr().WithZone(wlan0), group.Port()).String())
	m.ok(err)
	var sending sync.WaitGroup
	m.t.Cleanup(sending.Wait)
	sending.Go(func() {
		defer conn.Close()
		random := m.World().Stream("outsider")
		for tick := time.Tick(10 * time.Millisecond); m.t.Context().Err() == nil; <-tick {
			for range 50 { // 5,000 a second, which is more than 6 Mbit/s carries of the smallest
				_, _ = conn.Write(next(random)) // the drops at the daemons are counted
			}
		}
	})
}

func metricOf(t *testing.T, mesh *labtest.Mesh, node, series string) float64 {
	t.Helper()
	page, err := mesh.Client(node).Metrics(mesh.Context(), "")
	succeed(t, err)
	return lab.Metric(page, series)
}

func usageOf(t *testing.T, mesh *labtest.Mesh, node string) report.Usage {
	t.Helper()
	usage, err := mesh.Node(node).Usage(mesh.Context())
	succeed(t, err)
	return usage
}

func TestJunkAndReplaysAtFullRateCostNoLockAndNoMemory(t *testing.T) {
	t.Parallel()
	for name, stream := range map[string]struct {
		next  func(*tape, *rand.Rand) []byte
		cause string
	}{"junk": {(*tape).junk, "bad_key"}, "replays": {(*tape).replay, "replay"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			recording := new(tape)
			m := lockMesh{labtest.Start(t, "0-a 0-b 0-c a-b b-c", labtest.Set("radio.loss=0.05", "nodes.voters=a,b,c"),
				labtest.Each(func(n *lab.Node) { n.Daemon.Later = n.Index == outsider }),
				func(_ *scenario.Scenario, c *lab.Config) { c.Tap = recording.record }), t}
			m.Ready()
			m.take("a", "door", client.LockOptions{}).Close()
			m.Restart("c") // so that part of the recording is of a boot that has ended
			m.Ready()
			held := m.take("a", "door", client.LockOptions{})
			awaitDrops := func(count float64) {
				for _, node := range []string{"a", "b", "c"} {
					m.Until(fmt.Sprint(node, " has dropped ", count, " packets"), func() bool {
						m.take(node, "window", client.LockOptions{}).Close() // locks are granted throughout
						time.Sleep(200 * time.Millisecond)
						return metricOf(t, m.Mesh, node, `manetd_drops_total{cause="`+stream.cause+`"}`) >= count
					})
				}
			}

			calm, logged := usageOf(t, m.Mesh, "b"), len(m.Node("b").Log())
			m.blare(func(random *rand.Rand) []byte { return stream.next(recording, random) })
			began := time.Now()
			awaitDrops(3000) // the garbage has been collected by then, so the heap is known
			early := usageOf(t, m.Mesh, "b")
			awaitDrops(13000)
			m.Until("the grant has had to be renewed", func() bool { return time.Since(began) > lease.Length })
			late := usageOf(t, m.Mesh, "b")

			if err := context.Cause(held.Context()); err != nil {
				t.Errorf("the lock was lost: %v", err)
			}
			m.Radio(func(medium *radio.Medium, _ time.Duration) {
				sent := medium.NodeCounters(outsider)
				t.Logf("%d frames took %v of %v; %v were %v, then %v, then %v", sent.Frames, sent.Airtime, time.Since(began), report.UsageNames, calm, early, late)
				if sent.QueueDrops == 0 {
					t.Error("the radio could have sent more")
				}
			})
			// That would be some 50 bytes for each packet. A scrape alone moves the heap by 150 KiB.
			if grown := late[report.LiveHeapKiB] - early[report.LiveHeapKiB]; grown > 512 || early[report.LiveHeapKiB] == 0 {
				t.Errorf("the heap grew from %v KiB by %v", early[report.LiveHeapKiB], grown)
			}
			if grown := len(m.Node("b").Log()) - logged; grown > 10<<10 {
				t.Errorf("the log grew by %d bytes", grown)
			}
		})
	}
}

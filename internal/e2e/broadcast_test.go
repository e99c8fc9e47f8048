package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/report"
)

func subscribeTo(t *testing.T, mesh *labtest.Mesh, node, topic string) *client.Stream[client.Message] {
	t.Helper()
	stream, err := mesh.Client(node).Subscribe(mesh.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func publishFrom(t *testing.T, mesh *labtest.Mesh, node, topic string, data []byte) {
	t.Helper()
	if err := mesh.Client(node).Publish(mesh.Context(), topic, data, client.PublishOptions{}); err != nil {
		t.Fatal(err)
	}
}

func nextMessage(t *testing.T, stream *client.Stream[client.Message]) client.Message {
	t.Helper()
	m, err := stream.Next()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// publishFlatOut publishes numbered messages until it is stopped, and counts those admitted.
func publishFlatOut(t *testing.T, c *client.Client, topic string, size int) (admitted *atomic.Uint64, stop func()) {
	admitted = new(atomic.Uint64)
	stopping, stopped := new(atomic.Bool), make(chan struct{})
	go func() {
		defer close(stopped)
		for !stopping.Load() {
			data := binary.BigEndian.AppendUint64(make([]byte, 0, size), admitted.Load())[:size]
			ctx, cancel := context.WithTimeout(context.Background(), labtest.Patience)
			err := c.Publish(ctx, topic, data, client.PublishOptions{})
			if cancel(); err != nil {
				t.Errorf("message %d: %v", admitted.Load(), err)
				return
			}
			admitted.Add(1)
		}
	}()
	stop = func() {
		stopping.Store(true)
		<-stopped
	}
	t.Cleanup(stop)
	return admitted, stop
}

func expectNumbered(t *testing.T, stream *client.Stream[client.Message], from, until uint64) {
	t.Helper()
	for number := from; number < until; number++ {
		if m := nextMessage(t, stream); m.Event != "" || binary.BigEndian.Uint64(m.Data) != number {
			t.Fatalf("in place of message %d came the event %q, or the data %.8x", number, m.Event, m.Data)
		}
	}
}

// watchStalls keeps asking the daemons for the time, and returns the longest that one left it waiting.
func watchStalls(t *testing.T, mesh *labtest.Mesh, nodes ...string) (longest func() time.Duration) {
	ctx, stop := context.WithCancel(t.Context())
	stalls := make([]time.Duration, len(nodes))
	var watching sync.WaitGroup
	for i, node := range nodes {
		c := mesh.Client(node)
		watching.Go(func() {
			for last := time.Now(); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, _ = c.Time(ctx) // any answer shows that it runs
				stalls[i], last = max(stalls[i], time.Since(last)), time.Now()
			}
		})
	}
	return func() time.Duration {
		stop()
		watching.Wait()
		return slices.Max(stalls)
	}
}

func TestFlatOutPublisherIsSlowedAndStarvesNobody(t *testing.T) {
	t.Parallel()
	const size, bitRate = 8 << 10, 6e6
	mesh := labtest.Start(t, "a-b b-c c-d b-e", labtest.Set("radio.loss=0.05", "radio.bit_rate=6e6", "nodes.voters=a,b,c"),
		labtest.Each(func(n *lab.Node) { n.Daemon.Later = n.Name == "e" }))
	mesh.Ready()
	grant, err := mesh.Client("d").Lock(mesh.Context(), "door", client.LockOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer grant.Close()
	far := subscribeTo(t, mesh, "d", "flood")

	changes := func() float64 {
		return metricOf(t, mesh, "b", "manetd_neighbor_changes_total") + metricOf(t, mesh, "c", "manetd_neighbor_changes_total")
	}
	began, before, longestStall := time.Now(), changes(), watchStalls(t, mesh, "a", "b", "c", "d")
	admitted, stop := publishFlatOut(t, mesh.Client("a"), "flood", size)
	// Past the length of a lease, the grant lives on renewals that crossed the flood.
	var read uint64
	for ; time.Since(began) < 7*time.Second; read++ {
		expectNumbered(t, far, read, read+1)
	}
	mesh.CLI("a", "lock", "window", "--", "true")
	// A daemon that the machine does not run for 70 ms is rightly taken for gone.
	if flaps, stall := changes()-before, longestStall(); flaps > 0 && stall < 60*time.Millisecond {
		t.Errorf("links came or went %v times, though no daemon stood still for over %v", flaps, stall)
	} else {
		t.Logf("%v changes of a link, and a stall of %v", flaps, stall)
	}
	// Hellos get through too: a newcomer joins in the thick of it.
	mesh.Restart("e")
	mesh.Formed()
	stop()
	if rate := float64(admitted.Load()) * size * 8 / time.Since(began).Seconds(); rate > bitRate {
		t.Errorf("the publisher was let through at %.0f bit/s, more than the air carries", rate)
	}
	expectNumbered(t, far, read, admitted.Load())
	if err := context.Cause(grant.Context()); err != nil {
		t.Errorf("the lock was lost: %v", err)
	}
}

func TestStalledSubscriberDelaysNobodyAndIsToldOfTheGap(t *testing.T) {
	t.Parallel()
	// By the first count the daemon's buffers are full: 4 MiB for its neighbours, and 1 MiB for the reader.
	const size, full, count = client.MaxPayload, 72, 104
	mesh := labtest.Start(t, "a-b", labtest.Set("radio.bit_rate=54e6"))
	mesh.Formed()
	stalled, lively := subscribeTo(t, mesh, "b", "news"), subscribeTo(t, mesh, "b", "news")
	admitted, stop := publishFlatOut(t, mesh.Client("a"), "news", size)
	expectNumbered(t, lively, 0, full)
	early := usageOf(t, mesh, "b")
	expectNumbered(t, lively, full, count)
	late := usageOf(t, mesh, "b")
	stop()
	t.Logf("%v were %v, then %v", report.UsageNames, early, late)
	if grown := late[report.LiveHeapKiB] - early[report.LiveHeapKiB]; grown > (count-full)*size>>10/2 || early[report.LiveHeapKiB] == 0 {
		t.Errorf("the heap grew from %v KiB by %v", early[report.LiveHeapKiB], grown)
	}
	expectNumbered(t, lively, count, admitted.Load())

	var kept uint64
	m := nextMessage(t, stalled)
	for ; m.Event == ""; m = nextMessage(t, stalled) {
		if kept++; kept == admitted.Load() {
			t.Fatalf("the daemon kept all %d KiB for a subscriber that did not read", kept*size>>10)
		}
	}
	if m.Event != client.EventGap || m.Reason != client.GapSlowReader {
		t.Fatalf("after %d messages came %+v, not a gap", kept, m)
	}
	publishFrom(t, mesh, "a", "news", []byte("again"))
	for string(nextMessage(t, stalled).Data) != "again" {
	}
}

func TestLeafOfATriangleGetsEverythingBesideADeafNeighbour(t *testing.T) {
	t.Parallel()
	const count = 100
	mesh := labtest.Start(t, "a-b b-c a-c c-leaf a-deaf", labtest.Set("radio.loss=0.05"))
	mesh.Formed()
	mesh.Lose("a", "deaf", 0.9)
	leaf := subscribeTo(t, mesh, "leaf", "news")
	admitted, stop := publishFlatOut(t, mesh.Client("a"), "news", 200)
	expectNumbered(t, leaf, 0, count)
	stop()
	expectNumbered(t, leaf, count, admitted.Load())
}

func TestPayloadOverTheLimitIsRefusedAtTheSender(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b")
	mesh.Formed()
	cmd := mesh.Node("a").Command("manetd", "publish", "news")
	cmd.Stdin = strings.NewReader(strings.Repeat("x", client.MaxPayload+1))
	if r := mesh.SpawnCmd("a", cmd).Wait(); r.Code == 0 || !strings.Contains(r.Stderr, fmt.Sprint(client.MaxPayload)) {
		t.Errorf("want a refusal that names the limit, got %+v", r)
	}
}

package sim_test

import (
	"errors"
	"strconv"
	"syscall"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/testbed/workload"
)

func TestTimerFollowsTheNodesOwnClock(t *testing.T) {
	net := simtest.New(t, "a", simtest.Clocks(func(_ string, o *sim.Oscillator) { o.PPM = 250_000 }))
	rang := false
	net.Do("a", func(n *node.Node) { n.Env.After(100*time.Second, func() { rang = true }) })
	if took := net.Within(time.Hour, "the timer", func() bool { return rang }); took != 80*time.Second {
		t.Errorf("100s on a clock that is a quarter fast took %v", took)
	}
}

func TestFrozenNodeIsSilentAndThenCatchesUp(t *testing.T) {
	net := simtest.New(t, "a-b")
	net.Settle()
	var woke proto.Time
	net.Do("a", func(n *node.Node) { n.Env.After(time.Second, func() { woke = n.Env.Now() }) })
	net.Freeze("a")
	heard := net.Node("a").Link.Stats().FramesReceived
	net.Tap = func(p sim.Packet) {
		if p.From == net.Host("a").Index {
			t.Error("a sent a packet while frozen")
		}
	}
	net.Throughout(5*time.Second, "a's timer to wait", func() bool { return woke == 0 })
	net.Tap = nil
	net.Thaw("a")
	if woke != net.Host("a").Now() {
		t.Errorf("the timer saw %d, not the time of the thaw, %d", woke, net.Host("a").Now())
	}
	if net.Node("a").Link.Stats().FramesReceived == heard {
		t.Error("the packets that came meanwhile were not handed over")
	}
}

func TestCrashBreaksClientsAndRestartIsANewNode(t *testing.T) {
	net := simtest.New(t, "a-b")
	net.Settle()
	before, sent := net.ID("a"), net.Sent().Messages["neighbors.hello"]
	var last workload.TopicEvent
	net.Subscribe(net.Host("a").Index, "news", func(e workload.TopicEvent) { last = e })
	net.Within(time.Second, "the subscription", func() bool { return last.Live })
	net.Restart("a")
	if got := net.Sent().Messages["neighbors.hello"]; got != sent || sent.Count == 0 {
		t.Errorf("hellos sent went from %v to %v", sent, got)
	}
	net.Within(time.Second, "the stream to break", func() bool { return errors.Is(last.Err, sim.ErrDown) })
	if net.Settle(); net.ID("a") == before {
		t.Error("a came back under its old address")
	}
}

func TestCrashKeepsAnyPrefixOfTheWritesUnderWay(t *testing.T) {
	seen := map[int]bool{}
	for seed := range uint64(40) {
		net := simtest.New(t, "a", simtest.Seed(seed), simtest.Voters())
		net.Run(time.Second)
		disk, synced := net.Host("a").Disk, 0
		disk.CrashAtWrite(2, nil)
		for i := range 4 {
			disk.Write([]proto.Record{{Bucket: "test", Key: strconv.Itoa(i), Value: []byte{1}}}, func(error) { synced++ })
		}
		net.Within(time.Second, "the crash", func() bool { return net.Host("a").Node == nil })
		net.Restart("a")
		net.Run(time.Second)
		kept := disk.Load("test")
		if synced != 1 || len(kept) == 0 || kept[len(kept)-1].Key != strconv.Itoa(len(kept)-1) {
			t.Fatalf("%d writes were told that they had synced, and the disk has %v", synced, kept)
		}
		seen[len(kept)] = true
	}
	if len(seen) != 4 {
		t.Errorf("want crashes that keep 1, 2, 3 and 4 writes, got %v", seen)
	}
}

func TestFullDiskRefusesWrites(t *testing.T) {
	net := simtest.New(t, "a", simtest.Voters())
	disk := net.Host("a").Disk
	disk.Full = true
	var got error
	disk.Write([]proto.Record{{Bucket: "test", Key: "k", Value: []byte{1}}}, func(err error) { got = err })
	net.Within(time.Second, "the write to fail", func() bool { return errors.Is(got, syscall.ENOSPC) })
	if kept := disk.Stored("test"); len(kept) > 0 {
		t.Errorf("a full disk stored %v", kept)
	}
}

func TestWireJoinsWhatTheRadioCannot(t *testing.T) {
	net := simtest.New(t, "a-b c-d", simtest.Wire("b", "c"))
	net.Settle()
	if members := net.Node("a").Wave.Members(); len(members) != 4 {
		t.Fatalf("a lists %v", members)
	}
	net.Filter = func(_ *sim.Host, p sim.Packet) bool { return !p.Wired }
	net.Within(15*time.Second, "the filter to part them", func() bool { return len(net.Node("a").Wave.Members()) == 2 })
}

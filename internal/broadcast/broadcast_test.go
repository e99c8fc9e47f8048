package broadcast_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"manetd/internal/broadcast"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

// mesh has a subscriber to one topic on every node.
type mesh struct {
	*simtest.Net
	t   *testing.T
	got map[string][]string // data, or "gap"
}

func start(t *testing.T, graph string, options ...simtest.Option) *mesh {
	m := &mesh{t: t, got: map[string][]string{}}
	m.Net = simtest.New(t, graph, append(options, simtest.OnStart(func(name string, n *node.Node) {
		m.got[name] = nil
		n.Broadcast.Subscribe("t", func(e broadcast.Event) {
			if e.Gap {
				e.Data = []byte("gap")
			}
			m.got[name] = append(m.got[name], string(e.Data))
		})
	}))...)
	m.Settle()
	return m
}

func (m *mesh) publish(from string, messages ...string) {
	m.Do(from, func(n *node.Node) {
		for _, data := range messages {
			n.Broadcast.Publish("t", []byte(data), func(err error) {
				if err != nil {
					m.t.Error(err)
				}
			})
		}
	})
}

func (m *mesh) expect(limit time.Duration, names string, want ...string) {
	m.t.Helper()
	deadline := m.Now() + limit
	for name := range strings.FieldsSeq(names) {
		m.Within(deadline-m.Now(), fmt.Sprintf("%s to get %d messages", name, len(want)), func() bool { return len(m.got[name]) >= len(want) })
		if !slices.Equal(m.got[name], want) {
			m.t.Fatalf("%s got %.20q, want %.20q", name, m.got[name], want)
		}
	}
}

func TestLeafOnATriangleGetsEveryMessage(t *testing.T) {
	for seed := range uint64(10) {
		m := start(t, "a-b b-c c-a c-d", simtest.Seed(seed), simtest.Loss(0.2))
		var want []string
		for i := range 30 {
			want = append(want, fmt.Sprint(i))
			m.publish(m.Names()[i%3], want[i])
			m.expect(8*time.Second, "a b c d", want...)
		}
	}
}

func TestLargestPayloadCrossesLossyHops(t *testing.T) {
	m := start(t, "a-b b-c c-d", simtest.Loss(0.2))
	m.Tap = func(p sim.Packet) {
		if len(p.Data) > proto.MaxPacket {
			t.Errorf("a packet of %d bytes", len(p.Data))
		}
	}
	large := strings.Repeat("0123456789abcdef", broadcast.MaxPayload/16)
	m.publish("a", "", large, "after")
	m.expect(8*time.Second, "a b c d", "", large, "after")
}

func TestPayloadOverTheLimitIsRefused(t *testing.T) {
	m := start(t, "a-b")
	var got error
	m.Do("a", func(n *node.Node) {
		n.Broadcast.Publish("t", make([]byte, broadcast.MaxPayload+1), func(err error) { got = err })
	})
	if !errors.Is(got, broadcast.ErrTooLarge) || !strings.Contains(got.Error(), "65536") {
		t.Fatalf("got %v", got)
	}
}

func TestShortAbsenceIsMendedAndALongOneIsTold(t *testing.T) {
	m := start(t, "a-b b-c")
	m.publish("a", "1")
	m.expect(time.Second, "c", "1")
	m.Cut("b", "c")
	m.publish("a", "2")
	m.Run(15 * time.Second)
	m.Join("b", "c")
	m.expect(4*time.Second, "c", "1", "2")
	m.Cut("b", "c")
	m.publish("a", "3")
	m.Run(2 * time.Minute)
	m.Join("b", "c")
	m.expect(5*time.Second, "c", "1", "2", "gap")
	m.publish("a", "4")
	m.expect(time.Second, "c", "1", "2", "gap", "4")
}

func TestFirstEverMessageMissedIsAGap(t *testing.T) {
	m := start(t, "a-b b-c")
	m.Cut("b", "c")
	m.publish("a", "1")
	m.Run(2 * time.Minute)
	m.Join("b", "c")
	m.expect(5*time.Second, "c", "gap")
}

func TestNewNodeIsToldOfNoGap(t *testing.T) {
	for _, pause := range []time.Duration{time.Minute, 20 * time.Minute} {
		m := start(t, "a-b b-c")
		m.publish("a", "old")
		m.Run(pause)
		m.Restart("c")
		m.Settle()
		m.publish("a", "new")
		m.Run(15 * time.Second)
		m.expect(0, "c", "new")
		m.expect(0, "b", "old", "new")
	}
}

func TestFlatOutSenderIsSlowedAndTheMeshHolds(t *testing.T) {
	for _, rate := range []string{"6e6", "1e6"} {
		m := start(t, "a-b b-c c-d a-e", simtest.Loss(0.05), simtest.Set("radio.bit_rate="+rate))
		m.Run(5 * time.Second)
		var want []string
		var next func(error)
		a, end := m.Node("a"), m.Now()+20*time.Second
		next = func(error) {
			if m.Now() < end {
				want = append(want, fmt.Sprintf("%8000d", len(want)))
				a.Broadcast.Publish("t", []byte(want[len(want)-1]), next)
			}
		}
		m.Do("a", func(*node.Node) { next(nil) })
		m.Throughout(21*time.Second, "all to stay members", func() bool { return len(m.Node("d").Wave.Members()) == 5 })
		m.expect(5*time.Second, "a b c d e", want...)
		if t.Logf("%s bit/s: %d kB/s", rate, len(want)*8/20); len(want) < 20 {
			t.Errorf("%s bit/s: only %d messages", rate, len(want))
		}
	}
}

func TestFullQueueRefuses(t *testing.T) {
	m := start(t, "a-b")
	refused := 0
	m.Do("a", func(n *node.Node) {
		for range 200 {
			n.Broadcast.Publish("t", make([]byte, broadcast.MaxPayload), func(err error) {
				if errors.Is(err, broadcast.ErrBusy) {
					refused++
				}
			})
		}
	})
	if refused < 60 || refused > 80 {
		t.Fatalf("%d of 200 were refused, with room for about 128", refused)
	}
}

func TestVeryLossyNeighborDelaysNobodyAndIsToldOfGaps(t *testing.T) {
	m := start(t, "a-b b-c b-d")
	m.Lossy("b", "d", 0.9)
	var want []string
	for i := range 600 {
		want = append(want, fmt.Sprintf("%1000d", i))
		m.publish("a", want[i])
		m.expect(100*time.Millisecond, "c", want...)
		m.Run(200 * time.Millisecond)
	}
	m.Join("b", "d")
	m.Run(time.Minute)
	next, excused := 0, false
	for _, data := range m.got["d"] {
		if data == "gap" {
			excused = true
			continue
		}
		at := slices.Index(want, data)
		if at < next || at > next && !excused {
			t.Fatalf("d got message %d when %d was next, with no gap told", at, next)
		}
		next, excused = at+1, false
	}
	if kept := m.Node("b").Broadcast.Stats().Kept; next != len(want) || kept != 0 {
		t.Fatalf("d ended at message %d, and b still keeps %d bytes", next, kept)
	}
}

func TestMessageToOneNodeSaysWhetherItArrived(t *testing.T) {
	m := start(t, "a-b b-c c-d", simtest.Loss(0.1))
	send := func(to string, data []byte) (result error) {
		done := false
		m.Do("a", func(n *node.Node) {
			n.Broadcast.PublishTo(to, "t", data, 5*time.Second, func(err error) { result, done = err, true })
		})
		m.Within(6*time.Second, "the result", func() bool { return done })
		return result
	}
	large := bytes.Repeat([]byte("x"), broadcast.MaxPayload)
	if err := send("d", large); err != nil || len(m.got["b"]) > 0 {
		t.Fatalf("%v; b got %d", err, len(m.got["b"]))
	}
	m.expect(0, "d", string(large))
	if err := send("z", nil); !errors.Is(err, broadcast.ErrNoSuchNode) {
		t.Errorf("to an unknown node: %v", err)
	}
	m.Crash("d")
	if err := send("d", nil); err == nil {
		t.Error("a message reached a dead node")
	}
}

func TestRestartedNodeSkipsNothingInSilence(t *testing.T) {
	for seed := range uint64(40) {
		m := start(t, "a-b b-c", simtest.Seed(seed), simtest.Loss(0.3), simtest.Voters(), simtest.Set("radio.reorder=0.3"), simtest.Set("radio.hold_back=2s"))
		for i := range 60 {
			if m.publish("a", fmt.Sprint(i)); i == 30 {
				m.Restart("c")
			}
			m.Run(50 * time.Millisecond)
		}
		m.Run(20 * time.Second)
		got := m.got["c"]
		for i := 1; i < len(got); i++ {
			before, err1 := strconv.Atoi(got[i-1])
			if after, err2 := strconv.Atoi(got[i]); err1 == nil && err2 == nil && after != before+1 {
				t.Fatalf("seed %d: c got %v", seed, got)
			}
		}
		if len(got) == 0 {
			t.Fatalf("seed %d: c got nothing", seed)
		}
	}
}

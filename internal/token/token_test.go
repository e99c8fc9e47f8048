package token_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/token"
)

// mesh has no voters, and a subscriber on every node.
type mesh struct {
	*simtest.Net
	t   *testing.T
	got map[string][]string // data, "epoch" or "gap"
}

func start(t *testing.T, graph string, options ...simtest.Option) *mesh {
	m := &mesh{t: t, got: map[string][]string{}}
	m.Net = simtest.New(t, graph, append(options, simtest.Voters(), simtest.OnStart(func(name string, n *node.Node) {
		m.got[name] = nil
		n.Order.Subscribe("t", func(e token.Event) {
			line := string(e.Data)
			if e.Gap {
				line = "gap"
			} else if e.NewEpoch {
				line = "epoch"
			}
			m.got[name] = append(m.got[name], line)
		})
	}))...)
	m.Settle()
	m.Run(2 * time.Second)
	return m
}

func (m *mesh) publish(from, data string) (place token.Place) {
	m.t.Helper()
	m.Do(from, func(n *node.Node) {
		n.Order.Publish("t", []byte(data), token.DefaultTimeout, func(p token.Place, err error) {
			if place = p; err != nil {
				m.t.Errorf("%s: %v", data, err)
			}
		})
	})
	m.Within(token.DefaultTimeout, data+" to get a number", func() bool { return place.Number > 0 })
	m.Run(time.Second)
	return place
}

func (m *mesh) expect(name, want string) {
	m.t.Helper()
	if got := strings.Join(m.got[name], " "); got != want {
		m.t.Fatalf("%s got %q, want %q", name, got, want)
	}
}

func (m *mesh) total() (sum token.Stats) {
	m.Each(func(n *node.Node) {
		s := n.Order.Stats()
		sum.Fetches, sum.Circulations, sum.Tokens = sum.Fetches+s.Fetches, sum.Circulations+s.Circulations, sum.Tokens+s.Tokens
	})
	return sum
}

func TestLoneSenderFetchesTheToken(t *testing.T) {
	m := start(t, "a-b b-c c-d")
	for i, from := range []string{"a", "d", "d", "b"} {
		if place := m.publish(from, from); place.Number != uint64(i+1) {
			t.Fatalf("message %d is at %+v", i+1, place)
		}
	}
	m.expect("c", "epoch a d d b")
	if s := m.total(); s.Circulations != 0 || s.Fetches < 2 || s.Tokens != 1 {
		t.Fatalf("%+v", s)
	}
}

func TestManySendersShareOneOrderByLR(t *testing.T) {
	m := start(t, "a-b b-c c-d d-a d-e e-f", simtest.Loss(0.05))
	m.publish("a", "first")
	for i := range 600 {
		from := m.Names()[i%6]
		m.Do(from, func(n *node.Node) {
			n.Order.Publish("t", fmt.Append(nil, from, i), token.DefaultTimeout, func(token.Place, error) {})
		})
		m.Run(time.Millisecond)
	}
	m.Run(5 * time.Second)
	for _, name := range m.Names() {
		if len(m.got[name]) != 602 || !slices.Equal(m.got[name], m.got["a"]) {
			t.Fatalf("%s has %d of 602 lines, or another order than a", name, len(m.got[name]))
		}
	}
	if s := m.total(); s.Circulations == 0 || s.Tokens != 1 {
		t.Fatalf("%+v", s)
	}
}

func TestBothSidesOfASplitGoOnAndOneTokenSurvivesTheMerge(t *testing.T) {
	m := start(t, "a-b b-c c-d")
	whole := m.publish("a", "1")
	m.Cut("b", "c")
	east := m.publish("d", "east")
	m.Settle()
	west := m.publish("b", "west")
	m.Run(40 * time.Second) // too long for broadcast to carry either across
	m.Join("b", "c")
	m.Settle()
	merged := m.publish("a", "2")
	m.publish("d", "3")
	if east.Epoch <= whole.Epoch || west.Epoch <= whole.Epoch || east.Epoch == west.Epoch || merged.Epoch <= max(east.Epoch, west.Epoch) {
		t.Errorf("epochs: whole %d, east %d, west %d, merged %d", whole.Epoch, east.Epoch, west.Epoch, merged.Epoch)
	}
	for name, want := range map[string]string{"a": "epoch 1 epoch west epoch 2 3", "d": "epoch 1 epoch east epoch 2 3"} {
		m.got[name] = slices.DeleteFunc(m.got[name], func(line string) bool { return line == "gap" })
		m.expect(name, want)
	}
	if s := m.total(); s.Tokens != 1 {
		t.Errorf("%d tokens", s.Tokens)
	}
}

func TestLostTokenIsMadeAgain(t *testing.T) {
	m := start(t, "a-b b-c c-a")
	m.publish("a", "1")
	m.Crash("a")
	m.publish("b", "2")
	m.expect("c", "epoch 1 epoch 2")
}

func TestRestartedSenderJoinsTheHighestEpoch(t *testing.T) {
	m := start(t, "a-b b-c")
	for range 3 {
		for _, name := range []string{"a", "c"} {
			m.Restart(name)
			m.Settle()
			m.publish(name, name)
		}
	}
	m.expect("b", strings.TrimSpace(strings.Repeat("epoch a epoch c ", 3)))
}

func TestIdleTopicCostsNothingAndItsTokenEnds(t *testing.T) {
	m := start(t, "a-b b-c")
	m.publish("a", "1")
	m.publish("c", "2")
	sent := func() (n uint64) {
		m.Each(func(on *node.Node) {
			for kind, traffic := range on.Link.Stats().ByKind {
				if proto.Kind(kind).Service() == "order" {
					n += traffic.Bytes
				}
			}
		})
		return n
	}
	before := sent()
	m.Run(5 * time.Minute)
	if before == 0 || sent() != before || m.total().Tokens != 0 {
		t.Fatalf("%d bytes before and %d after, with %d tokens", before, sent(), m.total().Tokens)
	}
	m.publish("b", "3")
	m.expect("a", "epoch 1 2 epoch 3")
}

func TestMessageThatTimesOutIsNeverSent(t *testing.T) {
	m := start(t, "a-b")
	var got error
	m.Do("a", func(n *node.Node) {
		n.Order.Publish("t", []byte("late"), time.Millisecond, func(_ token.Place, err error) { got = err })
	})
	m.Run(10 * time.Second)
	if m.expect("b", ""); !errors.Is(got, token.ErrNotSent) {
		t.Fatal(got)
	}
}

func TestMakersWithLikeAddressesNeverShareAnEpoch(t *testing.T) {
	boots := map[string]proto.BootID{"a": 0x10000007, "b": 0x10400007}
	m := start(t, "a-b", simtest.Configure(func(name string, cfg *node.Config) { cfg.Boot = boots[name] }))
	whole := m.publish("a", "1")
	m.Cut("a", "b")
	m.Settle()
	if west, east := m.publish("a", "west"), m.publish("b", "east"); west.Epoch == east.Epoch || min(west.Epoch, east.Epoch) <= whole.Epoch {
		t.Fatalf("after %+v, the two sides are at %+v and %+v", whole, west, east)
	}
}

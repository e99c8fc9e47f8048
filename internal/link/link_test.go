package link

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"manetd/internal/proto"
)

const kindTest = proto.Kind(255)

// pair is two link services with nothing above them, joined by a wire that a
// test controls.
type pair struct {
	now    proto.Time
	ends   [2]*end
	flying []flight
	delay  func(proto.Outgoing) time.Duration // negative to lose the packet
}

type end struct {
	*Service
	pair *pair
	side int
	got  [][]byte
	sent []proto.Outgoing
}

type flight struct {
	at proto.Time
	to int
	proto.Outgoing
}

func (e *end) Send(out proto.Outgoing) {
	e.sent = append(e.sent, out)
	if d := e.pair.delay(out); d >= 0 {
		e.pair.flying = append(e.pair.flying, flight{e.pair.now.Add(d), 1 - e.side, out})
	}
}

func (e *end) hear(out proto.Outgoing) {
	e.Receive(proto.Incoming{Interface: 1, From: netip.IPv6Loopback(), Multicast: !out.To.IsValid(), Data: out.Data, At: e.pair.now})
}

func (p *pair) boot(t *testing.T, side int, boot proto.BootID, keys ...proto.Key) *end {
	e := &end{pair: p, side: side}
	env := proto.NewEnv(p.now, boot, "n", rand.New(rand.NewPCG(uint64(boot), 0)), slog.New(slog.DiscardHandler))
	var err error
	if e.Service, err = New(env, e, keys); err != nil {
		t.Fatal(err)
	}
	e.SetInterfaces([]proto.Interface{{Index: 1}})
	e.Handle(kindTest, func(_ proto.NodeID, body []byte) error {
		e.got = append(e.got, body)
		return nil
	})
	p.ends[side] = e
	return e
}

func (p *pair) run(d time.Duration) {
	for until := p.now.Add(d); p.now < until; p.now = p.now.Add(250 * time.Microsecond) {
		flying := p.flying
		p.flying = nil
		for _, e := range p.ends {
			e.env.Advance(p.now)
		}
		for _, f := range flying {
			if f.at <= p.now {
				p.ends[f.to].hear(f.Outgoing)
			} else {
				p.flying = append(p.flying, f)
			}
		}
		for _, e := range p.ends {
			e.Flush()
		}
	}
}

// meet returns two ends that trust each other, after a has said "first".
func meet(t *testing.T) (p *pair, a, b *end) {
	p = &pair{now: 1, delay: func(proto.Outgoing) time.Duration { return time.Millisecond }}
	a, b = p.boot(t, 0, 10, proto.Key{1}), p.boot(t, 1, 11, proto.Key{1})
	a.Multicast(kindTest, []byte("first"))
	p.run(50 * time.Millisecond)
	if len(b.got) != 1 {
		t.Fatalf("a stranger's frame was delivered %d times after its challenge", len(b.got))
	}
	b.got = nil
	return p, a, b
}

func TestRecordingIsUselessLater(t *testing.T) {
	p, a, b := meet(t)
	recording := slices.Clone(a.sent)
	replay := func(to *end, when string) {
		for _, out := range recording {
			to.hear(out)
		}
		p.run(100 * time.Millisecond)
		if len(to.got) > 0 {
			t.Fatalf("%s, a replay was delivered", when)
		}
	}
	replay(b, "at once")
	if n := b.Stats().Dropped[DropReplay]; n != uint64(len(recording)) {
		t.Errorf("%d of %d replays were counted", n, len(recording))
	}
	p.run(3 * time.Second)
	replay(p.boot(t, 1, 12, proto.Key{1}), "to a restarted receiver while the sender lives")
	p.boot(t, 0, 13, proto.Key{1})
	replay(p.boot(t, 1, 14, proto.Key{1}), "after the sender's end")
}

func TestKeysRotate(t *testing.T) {
	p, a, b := meet(t)
	old, next := proto.Key{1}, proto.Key{2}
	for _, step := range []struct {
		end  *end
		keys []proto.Key
	}{{a, []proto.Key{old, next}}, {b, []proto.Key{old, next}}, {a, []proto.Key{next, old}}, {b, []proto.Key{next, old}}, {a, []proto.Key{next}}} {
		if err := step.end.SetKeys(step.keys); err != nil {
			t.Fatal(err)
		}
		a.Multicast(kindTest, nil)
		b.Multicast(kindTest, nil)
		p.run(10 * time.Millisecond)
	}
	if len(a.got) != 5 || len(b.got) != 5 || a.Problems() != nil {
		t.Fatalf("%d and %d of 5 arrived; problems: %v", len(a.got), len(b.got), a.Problems())
	}
	stale := p.boot(t, 1, 12, old)
	for range 2 {
		stale.Multicast(kindTest, nil)
		p.run(10 * time.Millisecond)
	}
	if problems := a.Problems(); len(a.got) != 5 || len(problems) != 1 || problems[0].Code != "wrong_key" {
		t.Fatalf("after the overlap: %d messages, problems %v", len(a.got), problems)
	}
}

func TestChannelKeepsOrderUnderLossAndReordering(t *testing.T) {
	for seed := range uint64(10) {
		p, a, b := meet(t)
		random := rand.New(rand.NewPCG(seed, 0))
		p.delay = func(proto.Outgoing) time.Duration { return time.Duration(random.IntN(3300)-300) * time.Microsecond }
		var want [][]byte
		for i := range 60 {
			want = append(want, bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(15))))
			a.Service.Send(11, kindTest, want[i], proto.Normal, nil)
		}
		p.run(5 * time.Second)
		if !slices.EqualFunc(b.got, want, bytes.Equal) {
			t.Fatalf("seed %d: %d of %d messages, or out of order", seed, len(b.got), len(want))
		}
		if i := slices.IndexFunc(a.sent, func(out proto.Outgoing) bool { return len(out.Data) > proto.MaxPacket }); i >= 0 {
			t.Fatalf("a packet of %d bytes", len(a.sent[i].Data))
		}
	}
}

func TestDeadLinkFailsSoonAndRecovers(t *testing.T) {
	p, a, b := meet(t)
	var results []bool
	send := func(text string) {
		a.Service.Send(11, kindTest, []byte(text), proto.Urgent, func(ok bool) { results = append(results, ok) })
		p.run(150 * time.Millisecond)
	}
	send("before")
	working := p.delay
	p.delay = func(proto.Outgoing) time.Duration { return -1 }
	send("lost")
	p.delay = working
	send("after")
	if !slices.Equal(results, []bool{true, false, true}) || string(bytes.Join(b.got, nil)) != "beforeafter" {
		t.Fatalf("results %v, delivered %q", results, b.got)
	}
}

func TestStalledUnicastIsBypassed(t *testing.T) {
	p, a, b := meet(t)
	p.delay = func(out proto.Outgoing) time.Duration {
		if out.To.IsValid() {
			return -1
		}
		return time.Millisecond
	}
	ok := false
	a.Service.Send(11, kindTest, nil, proto.Urgent, func(arrived bool) { ok = arrived })
	p.run(50 * time.Millisecond)
	if !ok || len(b.got) != 1 {
		t.Fatalf("acknowledged %v, delivered %d times", ok, len(b.got))
	}
}

func TestRetransmissionsFollowTheRoundTrip(t *testing.T) {
	p, a, _ := meet(t)
	p.delay = func(proto.Outgoing) time.Duration { return 100 * time.Millisecond }
	send := func(n int) uint64 {
		before := a.Stats().Retransmissions
		for range n {
			a.Service.Send(11, kindTest, nil, proto.Urgent, nil)
			p.run(500 * time.Millisecond)
		}
		return a.Stats().Retransmissions - before
	}
	if first, later := send(2), send(10); first == 0 || later != 0 {
		t.Fatalf("%d retransmissions at first and %d later, want some and then none", first, later)
	}
}

func TestUrgentOvertakesBulk(t *testing.T) {
	p, a, b := meet(t)
	a.Service.Send(11, kindTest, make([]byte, 200<<10), proto.Bulk, nil)
	a.Service.Send(11, kindTest, []byte("urgent"), proto.Urgent, nil)
	p.run(time.Second)
	if len(b.got) != 2 || string(b.got[0]) != "urgent" {
		t.Fatalf("%d messages, or the bulk one first", len(b.got))
	}
}

func TestUnknownKindIsSkipped(t *testing.T) {
	p, a, b := meet(t)
	a.Multicast(254, []byte("from a later release"))
	a.Multicast(kindTest, nil)
	p.run(10 * time.Millisecond)
	if len(b.got) != 1 || b.Stats().Dropped[DropUnknownKind] != 1 {
		t.Fatalf("%d delivered, drops %v", len(b.got), b.Stats().Dropped)
	}
}

func TestRecordingsOfManyBootsCostNoNeighbourAndLittleAir(t *testing.T) {
	p, a, b := meet(t)
	before := len(b.sent)
	for boot := range proto.BootID(3 * maxPeers) {
		b.hear(proto.Outgoing{Data: proto.NewSeal(proto.Key{1}, 100+boot).Close(1, nil)})
	}
	a.Multicast(kindTest, nil)
	p.run(100 * time.Millisecond)
	if b.peers.Len() > maxPeers || len(b.got) != 1 || len(b.sent)-before > 30 {
		t.Fatalf("%d peers, %d messages from the neighbour, %d frames sent", b.peers.Len(), len(b.got), len(b.sent)-before)
	}
}

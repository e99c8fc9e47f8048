package node_test

import (
	"bytes"
	"testing"
	"time"

	"manetd/internal/area"
	"manetd/internal/backbone"
	"manetd/internal/broadcast"
	"manetd/internal/device"
	"manetd/internal/geo"
	"manetd/internal/lock"
	"manetd/internal/node"
	"manetd/internal/query"
	"manetd/internal/route"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/token"
)

// story is a few seconds in which a small mesh uses some services. It goes by
// the clock and expects nothing, so it plays on whatever becomes of its packets.
type story struct {
	name, graph string
	options     []simtest.Option
	seconds     float64
	script      func(stage)
}

var (
	noVoters = []simtest.Option{simtest.Voters()}
	oneVoter = []simtest.Option{simtest.Voters("a")}
	rcds     = simtest.Configure(func(_ string, cfg *node.Config) { cfg.Backbone = backbone.RCDS })
)

var stories = []story{
	{"topics", "a-b b-c", noVoters, 7, topics},
	{"backlog", "a-b b-c", noVoters, 6, backlog},
	{"offers", "a-b b-c a-c c-d", []simtest.Option{simtest.Voters(), simtest.Loss(0.25)}, 5, offers},
	{"listing", "a-b", oneVoter, 4, listing},
	{"latecomer", "a-b b-c", oneVoter, 8, latecomer},
	{"order", "a-b b-c", noVoters, 7, order},
	{"queries", "a-b b-c", noVoters, 5, queries},
	{"routes", "a-b b-c c-d b-e e-d c-e", []simtest.Option{simtest.Voters(), rcds}, 7, routes},
	{"time", "a-b b-c", noVoters, 10, sources},
	{"location", "a-b b-c", noVoters, 9, location},
	{"voters", "a-b b-c a-c c-d", []simtest.Option{simtest.Voters("a", "b", "c")}, 14, voters},
	{"recovery", "a-b b-c", []simtest.Option{simtest.Voters("a", "b")}, 16, recovery},
	{"krlf", "a-b b-c", oneVoter, 5, contest("krlf", lock.Leased)},
	{"krl", "a-b b-c", oneVoter, 5, contest("krl", lock.Leased)},
	{"ring", "a-b b-c", oneVoter, 5, contest("ring", lock.Leased)},
	{"permission", "a-b b-c", oneVoter, 5, contest("permission", lock.Leased)},
	{"proxy", "a b-c", []simtest.Option{simtest.Voters("a"), simtest.Wire("a", "b")}, 5, contest("proxy", lock.Leased)},
	{"sticky", "a-b b-c", oneVoter, 5, contest("krlf", lock.Sticky)},
	{"roaming", "a-b b-c", oneVoter, 5, contest("krlf", lock.Roaming)},
}

func (s story) start(t testing.TB) *simtest.Net {
	net := simtest.New(t, s.graph, append([]simtest.Option{simtest.Seed(1)}, s.options...)...)
	s.script(stage{net})
	return net
}

type stage struct{ *simtest.Net }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (s stage) at(second float64, f func()) { s.After(seconds(second), f) }

func (s stage) on(second float64, name string, f func(*node.Node)) {
	h := s.Host(name)
	s.at(second, func() { h.Do(func() { f(h.Node) }) })
}

// cut breaks a link for a while.
func (s stage) cut(from, to float64, a, b string) {
	s.at(from, func() { s.Cut(a, b) })
	s.at(to, func() { s.Join(a, b) })
}

func (s stage) reboot(second float64, name string) {
	s.at(second, func() {
		s.Crash(name)
		_ = s.Host(name).Start() // it may refuse what lies have left on its disk
	})
}

func ignore(error) {}

var short, long = []byte("short"), bytes.Repeat([]byte("long"), 400)

func topics(s stage) {
	for _, name := range s.Names() {
		s.on(0, name, func(n *node.Node) { n.Broadcast.Subscribe("t", func(broadcast.Event) {}) })
	}
	s.on(1.5, "a", func(n *node.Node) {
		n.Broadcast.Publish("t", short, ignore)
		n.Broadcast.Publish("t", long, ignore)
		n.Broadcast.PublishTo("c", "t", long, time.Second, ignore)
	})
	s.cut(2, 2.3, "b", "c")
	s.on(2.1, "a", func(n *node.Node) { n.Broadcast.Publish("t", short, ignore) })
	s.on(2.4, "a", func(n *node.Node) { n.Broadcast.Publish("t", short, ignore) })
	s.reboot(4, "c")
}

// backlog has c lose parts of large messages, the last of which nobody has any more.
func backlog(s stage) {
	s.on(1.5, "a", func(n *node.Node) { n.Broadcast.Publish("t", bytes.Repeat(long, 12), ignore) })
	s.cut(1.52, 1.6, "b", "c")
	s.at(1.6, func() { s.Lossy("b", "c", 0.4) })
	s.on(2, "a", func(n *node.Node) { n.Broadcast.Publish("t", bytes.Repeat(long, 12), ignore) })
	s.at(2.03, func() { s.Crash("a") })
	s.reboot(2.03, "b")
	s.at(2.5, func() { s.Join("b", "c") })
}

// offers sends long messages one at a time, over links that lose some.
func offers(s stage) {
	for i := range 12 {
		s.on(2+float64(i)/5, "a", func(n *node.Node) { n.Broadcast.Publish("t", long[:900], ignore) })
	}
}

// listing lists more than fits in one message.
func listing(s stage) {
	s.on(1.5, "b", func(n *node.Node) {
		for range 100 {
			_, _ = n.Locks.Acquire(lock.Request{Name: "door", Note: string(long[:lock.MaxNote])}, func(lock.Event) {})
		}
	})
	s.on(2, "a", func(n *node.Node) { n.Locks.List("", func(lock.Listing, error) {}) })
}

func order(s stage) {
	for i, name := range []string{"a", "c", "b", "c", "a", "b", "c"} {
		s.on(1.5+float64(i)/2, name, func(n *node.Node) {
			n.Order.Subscribe("t", func(token.Event) {})
			n.Order.Publish("t", short, time.Second, func(token.Place, error) {})
		})
	}
	s.reboot(3.7, "a")
	s.reboot(4.6, "b")
	s.on(5.6, "b", func(n *node.Node) { n.Order.Publish("t", short, time.Second, func(token.Place, error) {}) })
}

func queries(s stage) {
	for _, name := range s.Names() {
		s.on(0, name, func(n *node.Node) { _, _ = n.Query.Set("k", []byte("12.5"), 0) })
	}
	for i, r := range []query.Request{{}, {Where: "k > 1", Steady: true}, {Aggregate: query.Sum}, {Hops: 1}, {}} {
		r.Keys, r.Timeout = []string{"k"}, time.Second
		s.on(1.5+float64(i)/5, "a", func(n *node.Node) { _, _ = n.Query.Ask(r, func(*query.Result, error) {}) })
	}
	s.cut(2.25, 2.6, "b", "c")
}

func routes(s stage) {
	for i := range 20 {
		to := s.ID("d")
		s.on(2+float64(i)/5, "a", func(n *node.Node) { n.Route.Ping(to, time.Second, func(route.Pong, error) {}) })
	}
	s.cut(2.9, 3.9, "c", "d")
	s.cut(4.4, 5.4, "e", "d")
	s.cut(4.9, 6, "b", "c")
}

// sources gives two nodes UTC.
func sources(s stage) {
	for i := range 20 {
		s.on(float64(i)/2, []string{"a", "c"}[i%2], func(n *node.Node) { n.Clock.Source(n.Env.Now(), sim.Epoch+int64(s.Now())) })
	}
}

func location(s stage) {
	origin := device.Point{Lat: 47, Lon: 8}
	for i, name := range s.Names() {
		s.on(0, name, func(n *node.Node) {
			n.Device.Position.Set(device.API, origin.Shift(80*float64(i), 0), time.Minute)
			n.Area.Subscribe("t", func(area.Event) {})
		})
	}
	s.on(1.5, "a", func(n *node.Node) {
		_ = n.Area.Publish(area.Circle{Centre: origin, Radius: 100}, time.Minute, "t", short)
	})
	s.on(2, "a", func(n *node.Node) {
		_ = n.Area.Publish(area.Circle{Centre: origin, Radius: 500}, time.Minute, "t", long)
	})
	s.on(3, "c", func(n *node.Node) { n.Device.Position.Set(device.API, origin, time.Minute) })
	s.on(6, "a", func(n *node.Node) { n.Geo.Publish(geo.DFS, "t", short, ignore) })
	s.on(7, "b", func(n *node.Node) { n.Geo.Publish(geo.SF, "t", short, ignore) })
}

func voters(s stage) {
	s.on(2, "d", func(n *node.Node) { _, _ = n.Locks.Acquire(lock.Request{Name: "door"}, func(lock.Event) {}) })
	s.on(2.5, "d", func(n *node.Node) { n.Lease.AddVoter("d", ignore) })
	s.on(3.5, "b", func(n *node.Node) { n.Lease.RemoveVoter("b", ignore) })
	s.on(4.5, "a", func(n *node.Node) { n.Lease.Leave(ignore) })
	s.reboot(5.5, "c")
	s.cut(6, 9, "c", "d")
}

// latecomer has c fetch what it missed, and b come and go.
func latecomer(s stage) {
	s.cut(0, 2.5, "b", "c")
	s.on(2, "a", func(n *node.Node) { n.Locks.Define(lock.Definition{Name: "door", Slots: 2}, ignore) })
	s.on(2.9, "c", func(n *node.Node) { hold(n, lock.Leased) })
	s.reboot(4, "b")
	s.on(4.1, "b", func(n *node.Node) { hold(n, lock.Leased) })
	s.on(6.5, "c", func(n *node.Node) { n.Lease.Leave(ignore) })
}

func recovery(s stage) {
	s.on(2, "c", func(n *node.Node) { _, _ = n.Locks.Acquire(lock.Request{Name: "door"}, func(lock.Event) {}) })
	s.at(2.5, func() { s.Crash("a") })
	s.on(9, "b", func(n *node.Node) { n.Lease.Recover(ignore) })
}

// contest has three nodes pass a lock round, while one watches and lists it.
func contest(algorithm string, mode lock.Mode) func(stage) {
	return func(s stage) {
		s.on(1.5, "c", func(n *node.Node) {
			n.Locks.Define(lock.Definition{Name: "door", Algorithm: algorithm, Mode: mode}, ignore)
		})
		for i, name := range []string{"a", "c", "b", "a", "c"} {
			s.on(2+float64(i)/20, name, func(n *node.Node) { hold(n, mode) })
		}
		s.on(2.1, "a", func(n *node.Node) {
			_, _ = n.Locks.Watch("door", func([]lock.Holder) {})
			n.Locks.List("", func(lock.Listing, error) {})
		})
		s.on(2.8, "a", func(n *node.Node) { _, _ = n.Locks.Acquire(lock.Request{Name: "door", Try: true}, func(lock.Event) {}) })
		s.on(3, "b", func(n *node.Node) { n.Locks.Recover("door", 0, ignore) })
		s.on(3.3, "c", func(n *node.Node) { n.Locks.Leave(ignore) })
	}
}

func hold(n *node.Node, mode lock.Mode) {
	var claim *lock.Claim
	claim, _ = n.Locks.Acquire(lock.Request{Name: "door", Note: "note"}, func(e lock.Event) {
		if e.Kind != lock.Granted {
			return
		}
		n.Env.After(120*time.Millisecond, func() {
			if claim.Close(); mode != lock.Leased {
				n.Locks.Release("door", e.Slot, ignore)
			}
		})
	})
}

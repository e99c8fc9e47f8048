// Package node assembles the services into one stack, which the daemon and the
// simulator drive alike. It has no goroutine, socket, disk or clock: its host
// calls it with the time, one call after another.
package node

import (
	"log/slog"
	"math/rand/v2"
	"slices"

	"manetd/internal/area"
	"manetd/internal/backbone"
	"manetd/internal/broadcast"
	"manetd/internal/clock"
	"manetd/internal/device"
	"manetd/internal/flood"
	"manetd/internal/geo"
	"manetd/internal/lease"
	"manetd/internal/lease/slot"
	"manetd/internal/link"
	"manetd/internal/lock"
	"manetd/internal/lock/krlf"
	"manetd/internal/lock/permission"
	"manetd/internal/lock/proxy"
	"manetd/internal/lock/ring"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/query"
	"manetd/internal/route"
	"manetd/internal/token"
	"manetd/internal/wave"
)

// Config is all that a node is told.
type Config struct {
	Name string
	Boot proto.BootID // random for each start
	Seed [32]byte     // likewise, and secret: challenges are drawn from it
	Keys []proto.Key
	Log  *slog.Logger // nil for none

	Backbone string // an algorithm's name; empty for MCDS

	Voters    []string
	StateID   uint64         // the state directory's random id, or zero without one
	DiskFault *proto.Problem // why the disk cannot be trusted with a vote or a token

	Algorithms []lock.Algorithm // beside those that every node has

	LeaseFault lease.Fault // for tests alone
	LockFault  slot.Fault  // likewise

	Query query.Config
	Geo   geo.Config

	WallClock int64 // Unix nanoseconds at the start, as the host believes

	// Clashed is called, on the loop and perhaps often, if the mesh knows another
	// node by the address in Boot. Only a new start mends that.
	Clashed func()
}

// Node is one run of the stack. Its services may be used only inside Do.
type Node struct {
	Env       *proto.Env
	Device    *device.Service
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service
	Backbone  backbone.Service
	Route     *route.Service
	Broadcast *broadcast.Service
	Order     *token.Service
	Clock     *clock.Service
	Geo       *geo.Service
	Area      *area.Service
	Query     *query.Service
	Lease     *lease.Service
	Locks     *lock.Service
	Stations  *proxy.Stations
}

// New returns a node that starts now. It is silent until it has an interface.
func New(now proto.Time, cfg Config, net proto.Network, disk proto.Disk) (*Node, error) {
	if err := proto.CheckName("node", cfg.Name); err != nil {
		return nil, err
	}
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	env := proto.NewEnv(now, cfg.Boot, cfg.Name, rand.New(rand.NewChaCha8(cfg.Seed)), cfg.Log)
	links, err := link.New(env, net, cfg.Keys)
	if err != nil {
		return nil, err
	}
	n := &Node{Env: env, Device: device.New(env), Link: links}
	n.Neighbors = neighbors.New(env, n.Link)
	n.Flood = flood.New(env, n.Link, n.Neighbors)
	n.Wave = wave.New(env, n.Link, n.Neighbors, n.Flood)
	n.Link.Unhurried = n.Wave.WellConnected
	if cfg.Clashed != nil {
		n.Link.Clashed = cfg.Clashed
	}
	n.Backbone = backbone.New(env, cfg.Backbone, backbone.Links{Link: n.Link, Neighbors: n.Neighbors, Energy: n.energy})
	n.Wave.OnRoot(func() { n.Backbone.SetRoot(n.Wave.Root()) })
	n.Route = route.New(env, route.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave, OverBackbone: cfg.Backbone == backbone.RCDS})
	n.Broadcast = broadcast.New(env, broadcast.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave, Route: n.Route})
	n.Order = token.New(env, token.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave, Route: n.Route, Broadcast: n.Broadcast})
	n.Clock = clock.New(env, clock.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave}, cfg.WallClock)
	n.Geo = geo.New(env, geo.Links{Link: n.Link, Wave: n.Wave, Broadcast: n.Broadcast, Clock: n.Clock, Device: n.Device}, cfg.Geo)
	n.Area = area.New(env, area.Links{Link: n.Link, Neighbors: n.Neighbors, Wave: n.Wave, Device: n.Device}, n.Geo.Range())
	n.Query = query.New(env, query.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave, Route: n.Route}, cfg.Query)
	n.provideDevice()
	n.provideTopology()
	leases := lease.Config{Voters: cfg.Voters, State: lease.StateID(cfg.StateID), DiskFault: cfg.DiskFault, Fault: cfg.LeaseFault}
	date := func() int64 { return n.Clock.Read(env.Now()).Mesh }
	if n.Lease, err = lease.New(env, leases, lease.Links{Flood: n.Flood, Wave: n.Wave, Route: n.Route, Date: date}, disk); err != nil {
		return nil, err
	}
	n.Stations = proxy.NewStations(env, n.Link, n.Neighbors, n.Wave)
	n.Locks = n.newLocks(cfg, disk)
	return n, nil
}

func (n *Node) newLocks(cfg Config, disk proto.Disk) *lock.Service {
	if cfg.DiskFault != nil {
		disk = nil
	}
	algorithms := []lock.Algorithm{
		krlf.Forwarding(),
		krlf.Reversal(),
		ring.Algorithm(),
		permission.Algorithm(),
	}
	links := lock.Links{Link: n.Link, Neighbors: n.Neighbors, Flood: n.Flood, Wave: n.Wave, Route: n.Route, Lease: n.Lease}
	return lock.New(n.Env, links, lock.Config{Algorithms: slices.Concat(algorithms, n.Stations.Algorithms(), cfg.Algorithms), Disk: disk, Fault: cfg.LockFault})
}

// energy takes a node that reports no battery to be on mains power.
func (n *Node) energy() (percent float64, mains bool) {
	b, known := n.Device.Battery.Get()
	return b.Percent, b.Mains || !known
}

// Do runs f as one event. Timers that are due run first, so that after a pause
// nothing is done on the strength of a lease that has ended.
func (n *Node) Do(now proto.Time, f func()) {
	n.Env.Advance(now)
	f()
	n.Wake(now)
}

// Receive takes a packet.
func (n *Node) Receive(now proto.Time, in proto.Incoming) {
	n.Do(now, func() { n.Link.Receive(in) })
}

// Wake runs the timers that are due and sends what is waiting.
func (n *Node) Wake(now proto.Time) {
	for again := true; again; again = n.Env.Deadline() <= n.Env.Now() {
		n.Env.Advance(now)
		n.Link.Flush()
	}
}

// Deadline returns when Wake must next be called.
func (n *Node) Deadline() proto.Time { return n.Env.Deadline() }

// Problems returns what the services find wrong.
func (n *Node) Problems() []proto.Problem {
	return slices.Concat(
		n.Link.Problems(),
		n.Neighbors.Problems(n.Wave.NameOf),
		n.Wave.Problems(),
		n.Backbone.Problems(),
		n.Clock.Problems(),
		n.Lease.Problems(),
		n.Locks.Problems(),
	)
}

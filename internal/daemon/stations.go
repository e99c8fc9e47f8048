package daemon

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"manetd/internal/link"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/station"
)

// stationsEvery is how often a station looks at its address, its keys and its wired neighbours.
const stationsEvery = 500 * time.Millisecond

// stationTask keeps a pool open on the first wired interface that has an address.
type stationTask struct {
	*Daemon
	pool   *station.Pool // nil without an address
	config station.Config
	iface  int // its index
	tried  int // joins so far, to take the strangers in turn
}

func findStations(ctx context.Context, d *Daemon) error {
	if len(d.Config.Wired) == 0 {
		return nil
	}
	t := &stationTask{Daemon: d}
	defer t.close()
	tick := time.NewTicker(stationsEvery)
	defer tick.Stop()
	for {
		d.stationProblem.Store(t.look())
		var changed <-chan struct{}
		if t.pool != nil {
			changed = t.pool.Changed()
		}
		select {
		case <-tick.C:
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// look tells the node who is alive, and joins one station that the mesh hears by
// wire. So no list of addresses is needed, and pools that were split merge again.
func (t *stationTask) look() *proto.Problem {
	err := t.open()
	var alive []proto.NodeID
	if t.pool != nil {
		alive = t.pool.Alive()
	}
	var strangers []link.Peer
	t.Do(func(n *node.Node) {
		n.Stations.Set(alive)
		strangers = n.Stations.Strangers()
	})
	if err != nil {
		return &proto.Problem{
			Code:   "station_port",
			Cause:  "this node cannot act as a station: " + err.Error(),
			Remedy: "stop what uses the port, or give every station another station-port",
		}
	}
	strangers = slices.DeleteFunc(strangers, func(p link.Peer) bool { return p.Interface != t.iface })
	if t.pool == nil || len(strangers) == 0 {
		return nil
	}
	t.tried++
	stranger := strangers[t.tried%len(strangers)]
	if err := t.pool.Join(stranger.Addr); err != nil {
		t.Log.Debug("cannot join a station", "station", stranger.Name, "error", err)
		return &proto.Problem{
			Code:   "station_apart",
			Cause:  fmt.Sprintf("station %s is heard by wire, but does not answer on port %d", stranger.Name, t.Config.StationPort),
			Remedy: "give every station the same station-port, and let its TCP and UDP through their firewalls",
		}
	}
	return nil
}

// open starts the pool afresh if the address or the keys have changed.
func (t *stationTask) open() (err error) {
	cfg := station.Config{Keys: *t.keys.Load(), Log: t.Log}
	t.Do(func(n *node.Node) { cfg.ID = n.Env.ID })
	t.iface = 0
	for _, l := range slices.Backward(t.network.Links()) {
		if addr, err := netip.ParseAddr(l.Address); err == nil && l.Wired {
			t.iface, cfg.Address = l.Index, netip.AddrPortFrom(addr.WithZone(strconv.Itoa(l.Index)), t.Config.StationPort)
		}
	}
	if t.pool != nil && cfg.Address == t.config.Address && slices.Equal(cfg.Keys, t.config.Keys) {
		return nil
	}
	if t.close(); cfg.Address.IsValid() {
		t.config = cfg
		t.pool, err = station.Open(cfg)
	}
	return err
}

func (t *stationTask) close() {
	if t.pool == nil {
		return
	}
	if err := t.pool.Close(); err != nil {
		t.Log.Debug("the other stations were not told that this one stops", "error", err)
	}
	t.pool = nil
}

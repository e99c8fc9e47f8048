package sim

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/proto"
)

// A daemon learns of the other stations from memberlist, which has goroutines and
// a clock of its own. The simulator models its outcome: a station is found at the
// next look, and stays listed for a while after it has gone.
const (
	stationsLook = 500 * time.Millisecond
	stationsLag  = 5 * time.Second
)

// watchStations lasts for one life of a wired host.
func (h *Host) watchStations() {
	s, life := h.sim, h.life
	seen := map[proto.NodeID]time.Duration{}
	var look func()
	look = func() {
		if h.life != life {
			return
		}
		if s.After(stationsLook, look); h.frozen {
			return
		}
		for _, i := range append(s.Medium.OnWire(h.Index), h.Index) {
			if other := s.Hosts[i]; other.Running() {
				seen[other.Node.Env.ID] = s.now
			}
		}
		maps.DeleteFunc(seen, func(_ proto.NodeID, at time.Duration) bool { return s.now-at > stationsLag })
		h.Do(func() { h.Node.Stations.Set(slices.Collect(maps.Keys(seen))) })
	}
	s.After(0, look)
}

package radio

import "time"

// Loss returns the share of multicast frames from one node that another misses
// in the long run, by the better of radio and wire and leaving collisions aside.
func (m *Medium) Loss(now time.Duration, from, to int) float64 {
	arrives := 0.0
	for _, h := range m.hops(now, from) {
		if h.to == to {
			arrives = (1 - h.loss) * (1 - m.noise.Loss) * (1 - m.cfg.MulticastLoss) * (1 - m.cfg.BurstShare)
			break
		}
	}
	for _, h := range m.nodes[from].wires {
		if h.to == to && m.open(from, to) {
			arrives = max(arrives, 1-h.loss)
		}
	}
	return 1 - float64(arrives)
}

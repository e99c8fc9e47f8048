package radio

import (
	"time"

	"manetd/internal/fmath"
)

// Noise is passing trouble on top of the Config's, each part a share of frames.
type Noise struct{ Loss, Duplicate, Reorder float64 }

// SetNoise replaces the noise. The zero Noise ends it.
func (m *Medium) SetNoise(n Noise) { m.noise = n }

// receiver is the listening half of a station.
type receiver struct {
	inBurst   bool
	burstSeen time.Duration // when inBurst was drawn
	wakePhase time.Duration
	lastReady time.Duration
}

func (m *Medium) chance(share float64) bool { return share > 0 && m.rand.Float64() < share }

// upTo draws from 0 to d.
func (m *Medium) upTo(d time.Duration) time.Duration {
	if d == 0 {
		return 0
	}
	return time.Duration(m.rand.Int64N(int64(d) + 1))
}

// receives decides whether the try that ends now got across one hop.
func (m *Medium) receives(now, began time.Duration, h hop, multicast bool) bool {
	switch s := &m.stations[h.to]; {
	case m.off[h.to]:
	case m.cfg.Collisions && s.clash >= began:
		s.counters.Collided++
	case m.chance(h.loss), m.chance(m.noise.Loss), multicast && m.chance(m.cfg.MulticastLoss),
		m.cfg.BurstShare > 0 && (multicast || !m.cfg.BurstMulticast) && s.bursting(m, now):
		s.counters.Lost++
	default:
		return true
	}
	return false
}

// bursting samples the Gilbert model in continuous time: the chance of being in
// a burst decays from the last state seen towards the long-run share.
func (r *receiver) bursting(m *Medium, now time.Duration) bool {
	share := m.cfg.BurstShare
	memory := fmath.Exp(-float64(now-r.burstSeen) / (float64(m.cfg.BurstLength) * (1 - share)))
	chance := float64(share * (1 - memory))
	if r.inBurst {
		chance += memory
	}
	r.inBurst, r.burstSeen = m.chance(chance), now
	return r.inBurst
}

// ready returns when the receiver gets round to a frame that ends now.
func (r *receiver) ready(m *Medium, now time.Duration) time.Duration {
	if period := m.cfg.PowerSave; period > 0 {
		now += period - (now+r.wakePhase)%period
	}
	r.lastReady = max(r.lastReady, now+m.upTo(m.cfg.Jitter))
	return r.lastReady
}

// forward brings a frame that got across to its receiver, perhaps late or twice.
func (m *Medium) forward(now, at time.Duration, to int, f Frame) {
	counters := &m.stations[to].counters
	if m.chance(max(m.cfg.Duplicate, m.noise.Duplicate)) {
		counters.Duplicated++
		m.schedule(at+m.upTo(m.cfg.HoldBack), arrival, to, new(f))
	}
	if m.chance(max(m.cfg.Reorder, m.noise.Reorder)) {
		counters.Reordered++
		at += m.upTo(m.cfg.HoldBack)
	}
	if at > now {
		m.schedule(at, arrival, to, new(f))
	} else {
		m.deliver(now, to, f)
	}
}

func (m *Medium) deliver(now time.Duration, to int, f Frame) {
	if !m.off[to] {
		m.stations[to].counters.Delivered++
		m.host.Deliver(now, to, f)
	}
}

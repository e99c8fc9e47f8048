package sim

import (
	"manetd/internal/clock"
	"manetd/internal/node"
	"manetd/internal/testbed/history"
)

// ReadTime implements workload.TimeDriver.
func (s *Sim) ReadTime(index int, done func(history.TimeReading, string, error)) {
	ask(s, index, func(r clock.Reading, err error) {
		done(history.TimeReading{At: s.now, Mesh: r.Mesh, Bound: r.Bound, Likely: r.Likely, Epoch: r.Epoch, Synchronized: r.Synchronized}, r.Root, err)
	}, func(n *node.Node, answer func(clock.Reading, error)) { answer(n.Clock.Read(n.Env.Now()), nil) })
}

// roughen gives a clock the flaws that the scenario's time section asks for.
func (h *Host) roughen(o *Oscillator) {
	if t := h.sim.World.Time; t != nil {
		o.Wander, o.RxStep, o.RxJitter, o.RxTail = t.WanderPPM, t.Stagger, t.Jitter, t.Tail
		o.TxBias, o.NoTxStamps = upTo(h.chance, t.Asymmetry), !t.TxStamps
	}
}

package radio

import (
	"math/rand/v2"
	"time"

	"manetd/internal/fmath"
	"manetd/internal/testbed/mobility"
)

// Channel access, after 802.11a/g.
const (
	preamble     = 100 * time.Microsecond // with the gaps and the acknowledgement
	slot         = 9 * time.Microsecond
	firstWindow  = 16 // slots; it doubles with each retry
	widestWindow = 1024
	foreignSize  = 500
)

// Medium carries frames between the nodes of a plan. All start switched on.
type Medium struct {
	topology
	host     Host
	rand     *rand.Rand
	stations []station
	agenda   agenda
	noise    Noise
	heard    []hop // scratch for finish
}

// station is one node's radio: idle, backing off, or sending.
type station struct {
	busyUntil time.Duration // it hears or sends something until then
	clash     time.Duration // when two frames last began to overlap here
	due       time.Duration // end of the back-off or the transmission
	sending   bool
	life      uint16

	queue     []Frame // the first is being sent
	began     time.Duration
	audience  []hop // who heard this try begin
	try       int
	delivered bool // the addressee has the frame, though the sender may not know

	receiver
	counters Counters
}

// New returns a medium. All its chance comes from random.
func New(cfg Config, plan *mobility.Plan, random *rand.Rand, host Host) *Medium {
	m := &Medium{topology: newTopology(cfg, plan, random.Uint64()), host: host, rand: random}
	m.stations = make([]station, len(plan.Names))
	for i := range m.stations {
		s := &m.stations[i]
		s.clash, s.inBurst = -1, random.Float64() < cfg.BurstShare
		s.wakePhase = m.upTo(cfg.PowerSave)
	}
	if cfg.Background > 0 {
		m.planForeign(0)
	}
	return m
}

// Send queues a frame, and never calls the host. The events before now should have been run.
func (m *Medium) Send(now time.Duration, f Frame) {
	if m.off[f.From] {
		return
	}
	if f.Size == 0 {
		f.Size = len(f.Data)
	}
	switch s := &m.stations[f.From]; {
	case f.Wired:
		m.schedule(now, wireSend, f.From, new(f))
	case len(s.queue) < m.cfg.Queue:
		if s.queue = append(s.queue, f); len(s.queue) == 1 {
			m.backOff(now, f.From)
		}
	case !f.foreign:
		s.counters.QueueDrops++
	}
}

// Next returns when Advance next has something to do, or Never. Ask again after Send.
func (m *Medium) Next() time.Duration {
	if len(m.agenda.events) == 0 {
		return Never
	}
	return m.agenda.events[0].at
}

// Advance runs the events that are due by now, each at its own time.
func (m *Medium) Advance(now time.Duration) {
	for len(m.agenda.events) > 0 && m.Next() <= now {
		e := m.agenda.pop()
		node := int(e.node)
		switch s := &m.stations[node]; {
		case e.kind == foreignDue:
			m.Send(e.at, Frame{From: node, To: Everyone, Size: foreignSize, foreign: true})
			m.planForeign(e.at)
		case e.life != s.life:
		case e.kind == arrival:
			m.deliver(e.at, node, *e.frame)
		case e.kind == wireSend:
			m.sendWired(e.at, *e.frame)
		case s.due > e.at: // the back-off was paused meanwhile
			m.schedule(s.due, stationDue, node, nil)
		case s.sending:
			m.finish(e.at, node)
		default:
			m.begin(e.at, node)
		}
	}
}

// SetOn switches a node's radio and wires on or off. Switching off loses what
// it had queued and what was on its way to it.
func (m *Medium) SetOn(node int, on bool) {
	if m.off[node] != on {
		return
	}
	m.off[node] = !on
	m.version++
	s := &m.stations[node]
	s.life++
	s.queue, s.sending, s.try, s.delivered = nil, false, 0, false
}

// Counters returns the totals of all nodes.
func (m *Medium) Counters() Counters {
	var total Counters
	for i := range m.stations {
		total = total.Add(m.stations[i].counters)
	}
	return total
}

// NodeCounters returns what one node sent, and what became of frames meant for it.
func (m *Medium) NodeCounters(node int) Counters { return m.stations[node].counters }

func (m *Medium) schedule(at time.Duration, kind eventKind, node int, f *Frame) {
	m.agenda.push(event{at: at, kind: kind, node: int32(node), life: m.stations[node].life, frame: f})
}

func (m *Medium) planForeign(now time.Duration) {
	gap := fmath.Exponential(m.rand) / (m.cfg.Background * float64(len(m.stations)))
	m.schedule(now+time.Duration(min(gap, mobility.MaxTime.Seconds())*1e9), foreignDue, m.rand.IntN(len(m.stations)), nil)
}

func (m *Medium) backOff(now time.Duration, node int) {
	s := &m.stations[node]
	s.due = max(now, s.busyUntil) + slot*time.Duration(m.rand.IntN(min(firstWindow<<s.try, widestWindow)))
	m.schedule(s.due, stationDue, node, nil)
}

func (m *Medium) begin(now time.Duration, node int) {
	s := &m.stations[node]
	f, rate := s.queue[0], m.cfg.BitRate
	if f.To != Everyone {
		rate = max(rate, m.cfg.UnicastBitRate)
	}
	airtime := preamble + time.Duration(float64(f.Size)*8e9/rate)
	s.sending, s.began, s.due = true, now, now+airtime
	s.audience = append(s.audience[:0], m.hops(now, node)...)
	s.occupy(now, s.due)
	for _, h := range s.audience {
		m.stations[h.to].occupy(now, s.due)
	}
	m.schedule(s.due, stationDue, node, nil)
	if f.foreign {
		return
	}
	s.counters.Frames++
	s.counters.Bytes += int64(f.Size)
	s.counters.Airtime += airtime
	if m.host.Transmit != nil {
		m.host.Transmit(now, f, s.try)
	}
}

// occupy makes the channel busy here. A back-off does not count down meanwhile.
func (s *station) occupy(now, until time.Duration) {
	if s.busyUntil > now {
		s.clash = now
	}
	if until > s.busyUntil {
		if !s.sending {
			s.due += until - max(now, s.busyUntil)
		}
		s.busyUntil = until
	}
}

func (m *Medium) finish(now time.Duration, node int) {
	s := &m.stations[node]
	f, heard := s.queue[0], m.heard[:0]
	for _, h := range s.audience {
		if !f.foreign && (f.To == Everyone || f.To == h.to) && m.receives(now, s.began, h, f.To == Everyone) {
			heard = append(heard, h)
		}
	}
	m.heard = heard

	done := true
	if f.To != Everyone {
		// Over a one-way link the frame arrives but its acknowledgement does
		// not. The sender tries on, and the receiver's radio drops the repeats.
		done = len(heard) > 0 && m.reaches(now, f.To, node)
		if s.delivered {
			heard = nil
		}
		s.delivered = s.delivered || len(heard) > 0
	}
	if !done && s.try < m.cfg.Retries {
		s.try++
		s.counters.Retries++
	} else {
		if !done {
			s.counters.RetryDrops++
		}
		s.dequeue()
	}
	if s.sending = false; len(s.queue) > 0 {
		m.backOff(now, node)
	}

	// The host runs last, since it may send. No receiver is always told first.
	m.rand.Shuffle(len(heard), func(i, j int) { heard[i], heard[j] = heard[j], heard[i] })
	for _, h := range heard {
		m.forward(now, m.stations[h.to].ready(m, now)+h.delay, h.to, f)
	}
}

func (s *station) dequeue() {
	s.queue[0], s.try, s.delivered = Frame{}, 0, false
	if len(s.queue) == 1 {
		s.queue = s.queue[:0] // the usual case keeps its memory
	} else {
		s.queue = s.queue[1:]
	}
}

func (m *Medium) sendWired(now time.Duration, f Frame) {
	s := &m.stations[f.From]
	s.counters.WiredFrames++
	s.counters.WiredBytes += int64(f.Size)
	if m.host.Transmit != nil {
		m.host.Transmit(now, f, 0)
	}
	for _, h := range m.nodes[f.From].wires {
		switch {
		case f.To != Everyone && f.To != h.to || !m.open(f.From, h.to):
		case m.chance(h.loss):
			m.stations[h.to].counters.Lost++
		default:
			m.forward(now, now+h.delay, h.to, f)
		}
	}
}

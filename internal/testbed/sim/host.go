package sim

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"manetd/internal/geo"
	"manetd/internal/lock"
	"manetd/internal/lock/krlf"
	"manetd/internal/lock/proxy"
	"manetd/internal/node"
	"manetd/internal/proto"
)

// MeshKey is the key that nodes start with.
var MeshKey = proto.Key{'s', 'i', 'm'}

// ErrDown is what a client gets from a node that has crashed.
var ErrDown = errors.New("the daemon is not running")

// Epoch is the true start of every run, in Unix nanoseconds: 1 January 2030.
const Epoch int64 = 1893456000e9

const (
	socketBuffer = 200         // packets that wait for a frozen node
	longestSleep = time.Minute // so that a wandering clock is never worked out far ahead
)

// Host is the device that one node runs on.
type Host struct {
	Index int
	Name  string
	Node  *node.Node // nil while it is down, and new after each start
	Clock *Clock     // likewise new, as after a reboot
	Disk  *Disk

	sim    *Sim
	chance *rand.Rand
	life   int // rises with each crash
	ppm    float64
	err    error // why it is down

	inside   bool // the node is handling an event
	deadline proto.Time
	due      time.Duration   // the deadline in true time
	alarms   []time.Duration // the calls of ring that are queued, latest first
	ring     func()

	frozen  bool
	backlog []func() // what happened meanwhile
	packets int      // how many of those are packets
	calls   []*call  // clients to tell of a crash

	links linkLog // for the query oracle
}

func newHost(s *Sim, index int) *Host {
	spec := s.World.Nodes[index]
	h := &Host{Index: index, Name: spec.Name, sim: s, chance: s.World.Stream("host " + spec.Name), ppm: spec.DriftPPM}
	h.Disk = &Disk{SyncTime: 2 * time.Millisecond, host: h}
	h.Disk.Wipe()
	h.ring = h.wake
	return h
}

// Running reports whether the node is neither down nor frozen.
func (h *Host) Running() bool { return h.Node != nil && !h.frozen }

// Now reads the node's own clock.
func (h *Host) Now() proto.Time { return h.Clock.Read(h.sim.now) }

// Start boots a node that is down, from whatever its disk holds.
func (h *Host) Start() error {
	if h.Node != nil {
		return nil
	}
	s, spec := h.sim, h.sim.World.Nodes[h.Index]
	o := Oscillator{Offset: spec.Offset, PPM: h.ppm}
	cfg := node.Config{
		Name: h.Name, Boot: proto.BootID(h.chance.Uint64() | 1), Keys: []proto.Key{MeshKey},
		Voters: s.World.Voters, Log: s.Logger().With("node", h.Name), StateID: h.Disk.id,
		Backbone:  s.World.Scenario.Nodes.Backbone,
		Geo:       geo.Config{Range: s.World.Radio.Range},
		WallClock: Epoch + int64(s.now+spec.Offset),
	}
	life := h.life
	cfg.Clashed = func() { // as systemd would
		s.After(0, func() {
			if h.life == life {
				h.Crash()
				_ = h.Start() // if it fails, the host keeps the error
			}
		})
	}
	cfg.Algorithms = []lock.Algorithm{krlf.Printed(), proxy.Raymond()} // for comparison, and in no daemon
	binary.BigEndian.PutUint64(cfg.Seed[:], h.chance.Uint64())
	h.roughen(&o)
	if s.opts.Oscillator != nil {
		s.opts.Oscillator(h.Name, &o)
	}
	if s.opts.Configure != nil {
		s.opts.Configure(h.Name, &cfg)
	}
	h.Clock = newClock(o, s.now, rand.New(rand.NewPCG(h.chance.Uint64(), 0)))
	h.Disk.mount()
	s.Medium.SetOn(h.Index, true)
	n, err := node.New(h.Now(), cfg, network{h}, h.Disk)
	if err != nil {
		h.powerOff(err)
		return err
	}
	h.Node, h.deadline = n, 0
	interfaces := []proto.Interface{{Index: RadioInterface, Name: "wlan0"}}
	if spec.Wired {
		interfaces = append(interfaces, proto.Interface{Index: WiredInterface, Name: "eth0", Wired: true})
		h.watchStations()
	}
	h.Do(func() {
		s.watchToken(n)
		if s.opts.Started != nil {
			s.opts.Started(h.Name, n)
		}
		n.Link.SetInterfaces(interfaces)
	})
	return nil
}

// Crash cuts the node's power. It must not be called from that node's own loop.
func (h *Host) Crash() {
	if h.Node != nil {
		addTraffic(h.sim.buried, h.Node)
		h.powerOff(ErrDown)
	}
}

func (h *Host) powerOff(why error) {
	h.life++
	h.Node, h.err, h.due = nil, why, never
	h.frozen, h.backlog, h.packets = false, nil, 0
	h.Disk.cutPower()
	h.sim.Medium.SetOn(h.Index, false)
	for _, c := range slices.Clone(h.calls) {
		c.fail(why)
	}
}

// Freeze stops the daemon, as SIGSTOP does. Its clock, radio and disk go on.
func (h *Host) Freeze() { h.frozen = h.Node != nil }

// Thaw lets a frozen daemon go on, and meet all that happened meanwhile.
func (h *Host) Thaw() {
	backlog := h.backlog
	h.frozen, h.backlog, h.packets = false, nil, 0
	for _, run := range backlog {
		run()
	}
	h.Do(func() {})
}

// SetDrift changes the rate of the node's clock, within a few seconds.
func (h *Host) SetDrift(ppm float64) {
	h.ppm = ppm
	h.Clock.SetPPM(h.sim.now, ppm)
	h.deadline = 0 // its true time may have changed
	h.Do(func() {})
}

// Do runs f on the node's loop: now, after the thaw if it is frozen, or never if it is down.
func (h *Host) Do(f func()) {
	switch {
	case h.Node == nil:
	case h.inside:
		f()
	case h.frozen:
		h.backlog = append(h.backlog, func() { h.Do(f) })
	default:
		h.inside = true
		h.Node.Do(h.Now(), f)
		h.leave()
	}
}

func (h *Host) receive(in proto.Incoming) {
	switch {
	case h.Running():
		h.inside = true
		h.Node.Receive(h.Now(), in)
		h.leave()
	case h.frozen && h.packets < socketBuffer:
		h.hold(in)
	}
}

// hold is apart from receive so that only a held packet is copied to the heap.
func (h *Host) hold(in proto.Incoming) {
	h.packets++
	h.backlog = append(h.backlog, func() { h.receive(in) })
}

func (h *Host) wake() {
	h.alarms = h.alarms[:len(h.alarms)-1]
	if !h.Running() {
		return
	}
	if h.due <= h.sim.now {
		h.inside, h.deadline = true, 0
		h.Node.Wake(h.Now())
	}
	h.leave()
}

// leave ends an event, and sees that the node is woken by its deadline. Alarms
// are never taken out of the queue: one that rings early sets the next.
func (h *Host) leave() {
	h.inside = false
	if deadline := h.Node.Deadline(); deadline != h.deadline {
		h.deadline = deadline
		h.due = max(h.Clock.True(min(deadline, h.Now().Add(longestSleep))), h.sim.now)
	}
	if len(h.alarms) == 0 || h.due < h.alarms[len(h.alarms)-1] {
		h.alarms = append(h.alarms, h.due)
		h.sim.queue.push(h.due, h.ring)
	}
}

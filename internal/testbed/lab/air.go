package lab

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
)

// Frame is one try of a frame, as it goes on air or on a wire.
type Frame struct {
	At       time.Duration // since the lab began
	From, To int           // To is radio.Everyone for multicast
	Wired    bool
	Try      int    // from 0
	Data     []byte // from the Ethernet header on; it may be kept, but not changed
}

const (
	ethernetHeader = 14
	// lateness is how far behind the model a delivery may be before it counts as late.
	lateness = time.Millisecond
	// readsPerTurn keeps a node that floods from holding up what is due.
	readsPerTurn = 32
)

// port is the hub's end of one node's interface.
type port struct {
	node  int
	wired bool
}

// air drives a radio.Medium in real time. One thread sleeps on the ports and on
// a timerfd, since Go's timers are a millisecond coarse and a frame takes less.
type air struct {
	epoch        time.Duration // on CLOCK_BOOTTIME, like a grant's expiry
	epoll, timer int
	sockets      map[port]int
	ports        map[int]port // by socket
	nodes        int
	running      sync.WaitGroup

	mu        sync.Mutex
	medium    *radio.Medium
	late      int64
	uncounted radio.Counters
	closed    bool
}

func newAir(w *scenario.World, tap func(Frame)) (a *air, err error) {
	a = &air{sockets: map[port]int{}, ports: map[int]port{}, nodes: len(w.Nodes)}
	a.medium = w.NewMedium(radio.Host{
		Deliver:  a.deliver,
		Transmit: func(at time.Duration, f radio.Frame, try int) { tap(Frame{at, f.From, f.To, f.Wired, try, f.Data}) },
	})
	if a.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, fmt.Errorf("make an epoll: %w", err)
	}
	if a.timer, err = unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_CLOEXEC); err != nil {
		unix.Close(a.epoll)
		return nil, fmt.Errorf("make a timer: %w", err)
	}
	return a, a.watch(a.timer)
}

func (a *air) watch(fd int) error {
	return unix.EpollCtl(a.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// attach takes over a packet socket. It comes before start.
func (a *air) attach(p port, socket int) error {
	a.sockets[p], a.ports[socket] = socket, p
	return a.watch(socket)
}

func (a *air) start() {
	a.epoch = client.Boottime()
	a.running.Go(func() { _ = onSpareThread(a.carry) })
}

func (a *air) now() time.Duration { return client.Boottime() - a.epoch }

func (a *air) carry() error {
	// Only root may have real-time priority. Without it more frames are late, and counted so.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	events, buffer := make([]unix.EpollEvent, 64), make([]byte, 1<<16)
	for open := true; open; {
		n, err := unix.EpollWait(a.epoll, events, -1)
		if err != nil && !errors.Is(err, unix.EINTR) {
			panic(fmt.Errorf("the lab's radio: %w", err))
		}
		a.with(func(_ *radio.Medium, now time.Duration) {
			open = !a.closed
			for _, e := range events[:max(n, 0)] {
				if p, ok := a.ports[int(e.Fd)]; ok {
					a.collect(now, p, buffer)
				}
			}
		})
	}
	return nil
}

// with calls f with the medium brought up to the present.
func (a *air) with(f func(m *radio.Medium, now time.Duration)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	if a.closed {
		f(a.medium, now)
		return
	}
	a.medium.Advance(now)
	f(a.medium, now)
	a.wakeAt(a.medium.Next())
}

// wakeAt also clears the timer's last ring, so that it never needs reading.
func (a *air) wakeAt(at time.Duration) {
	var spec unix.ItimerSpec
	if at != radio.Never {
		spec.Value = unix.NsecToTimespec(int64(a.epoch + at))
	}
	_ = unix.TimerfdSettime(a.timer, unix.TFD_TIMER_ABSTIME, &spec, nil) // fails only for a bad descriptor
}

// collect puts on air what a node has sent.
func (a *air) collect(now time.Duration, p port, buffer []byte) {
	network := byte(radioNet)
	if p.wired {
		network = wiredNet
	}
	for range readsPerTurn {
		n, err := unix.Read(a.sockets[p], buffer)
		if err != nil || n < ethernetHeader {
			return
		}
		to := radio.Everyone
		if multicast := buffer[0]&1 != 0; !multicast {
			if to = nodeOf(network, buffer); to < 0 {
				to = a.nodes // nobody
			}
		}
		a.medium.Send(now, radio.Frame{From: p.node, To: to, Wired: p.wired, Data: slices.Clone(buffer[:n])})
	}
}

func (a *air) deliver(at time.Duration, to int, f radio.Frame) {
	if a.now()-at > lateness {
		a.late++
	}
	_, _ = unix.Write(a.sockets[port{to, f.Wired}], f.Data) // a node whose interface is down misses it
}

// beginCounting leaves all that came before out of figures.
func (a *air) beginCounting() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.uncounted, a.late = a.medium.Counters(), 0
}

// figures says what became of frames at their receivers. The late ones are those
// that this machine was too busy to deliver on time.
func (a *air) figures() report.Section {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.medium.Counters().Since(a.uncounted)
	share := func(key string, part, whole int64) report.Figure {
		return report.Figure{Key: key, Value: math.Round(1e4*float64(part)/float64(max(whole, 1))) / 1e4}
	}
	all := c.Delivered + c.Lost + c.Collided
	return report.Section{Name: "receptions", Figures: []report.Figure{
		share("share_lost", c.Lost, all), share("share_collided", c.Collided, all), share("share_late", a.late, c.Delivered),
	}}
}

func (a *air) close() {
	a.mu.Lock()
	a.closed = true
	a.wakeAt(0)
	a.mu.Unlock()
	a.running.Wait()
	// The kernel takes some milliseconds over each packet socket.
	var closing sync.WaitGroup
	for socket := range a.ports {
		closing.Go(func() { unix.Close(socket) })
	}
	closing.Wait()
	unix.Close(a.timer)
	unix.Close(a.epoll)
}

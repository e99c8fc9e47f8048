// Package hostclock is the daemon's one source of time. The local clock is
// CLOCK_BOOTTIME, which counts through suspend and never steps, with the skew
// that a test asks for.
package hostclock

import (
	"fmt"
	"math"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// Clock is safe for use by several goroutines.
type Clock struct {
	skew Skew

	mu     sync.Mutex
	wall   span       // CLOCK_REALTIME less CLOCK_BOOTTIME
	steady proto.Time // the wall clock has not stepped since
}

// New returns the local clock.
func New(skew Skew) (*Clock, error) {
	c := &Clock{skew: skew, wall: calibrate(wallNow)}
	c.steady = c.Now()
	if c.steady <= 0 {
		return nil, fmt.Errorf("%s: offset=%v would put the clock before the host's boot: use a smaller one", SkewVariable, skew.Offset)
	}
	return c, nil
}

// Now reads the local clock.
func (c *Clock) Now() proto.Time { return c.skew.apply(boottime()) }

// Boottime returns what the host's CLOCK_BOOTTIME reads when the local clock reads t.
func (c *Clock) Boottime(t proto.Time) int64 { return c.skew.remove(t) }

// Reading is the clocks at one instant. All but Local are the host's, unskewed.
type Reading struct {
	Local                     proto.Time
	Unix, Monotonic, Boottime int64
}

// Read reads all the clocks, to well within a microsecond of each other.
func (c *Clock) Read() Reading {
	wall, _ := c.wallOffset()
	asleep := calibrate(func() int64 { return read(unix.CLOCK_MONOTONIC) }).middle()
	boot := boottime()
	return Reading{Local: c.skew.apply(boot), Unix: boot + wall, Monotonic: boot + asleep, Boottime: boot}
}

// WallOffset is what to add to the local clock to get this node's idea of Unix
// time in nanoseconds: the host's wall clock with the same skew.
func (c *Clock) WallOffset() int64 {
	wall, _ := c.wallOffset()
	return wall
}

// FromWall turns a kernel timestamp, which is on the wall clock, into local
// time. The result is right if the stamp was taken after steady, which is when
// the wall clock was last seen to have stepped.
func (c *Clock) FromWall(unixNano int64) (at, steady proto.Time) {
	wall, steady := c.wallOffset()
	return c.skew.apply(unixNano - wall), steady
}

// wallOffset rests on the kernel slewing both clocks alike, so that only a step
// changes their difference. It is measured with care once, and checked at each use.
func (c *Clock) wallOffset() (int64, proto.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := sample(wallNow); s.hi < c.wall.lo || s.lo > c.wall.hi {
		c.wall, c.steady = calibrate(wallNow), c.Now()
	}
	return c.wall.middle(), c.steady
}

// span bounds another clock's lead over CLOCK_BOOTTIME.
type span struct{ lo, hi int64 }

func (s span) middle() int64 { return s.lo + (s.hi-s.lo)/2 }

func sample(other func() int64) span {
	before, boot, after := other(), boottime(), other()
	return span{before - boot, after - boot}
}

// calibrate keeps the narrowest of several samples: one that nothing interrupted.
func calibrate(other func() int64) span {
	best := span{0, math.MaxInt64}
	for range 8 {
		if s := sample(other); s.lo <= s.hi && s.hi-s.lo < best.hi-best.lo {
			best = s
		}
	}
	return best
}

func wallNow() int64  { return time.Now().UnixNano() }
func boottime() int64 { return read(unix.CLOCK_BOOTTIME) }

// read is a raw call: it cannot block or fail, and an ordinary one would wake
// the Go runtime's monitor thread for every packet.
func read(clock uintptr) int64 {
	var ts unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&ts)), 0)
	return ts.Nano()
}

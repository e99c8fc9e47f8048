// Package hostclock is the daemon's one source of time. The local clock is
// CLOCK_BOOTTIME without the slewing: the raw oscillator plus the time spent in
// suspend. So it never steps, and its drift stays within the oscillator's even
// while an NTP daemon steers the host. A test may add a skew.
package hostclock

import (
	"fmt"
	"math"
	"sync"
	"time"

	"manetd/internal/proto"
)

// rateSpan is the least time over which the wall clock's rate is measured.
const rateSpan = 10 * time.Millisecond

// Clock is safe for use by several goroutines.
type Clock struct {
	host host
	skew Skew
	// narrow is the width of a bracket that nothing interrupted.
	narrow int64

	mu     sync.Mutex
	asleep span       // CLOCK_BOOTTIME less CLOCK_MONOTONIC: changes only on resume
	wall   span       // CLOCK_REALTIME less CLOCK_MONOTONIC: also when the clock is set
	steady proto.Time // neither has changed since
	anchor struct{ monotonic, raw int64 }
	rate   float64 // raw nanoseconds in one of the wall clock's
	pace   struct {
		since Reading
		rate  float64
	}
}

// New returns the local clock.
func New(skew Skew) (*Clock, error) { return newClock(kernel(), skew) }

func newClock(h host, skew Skew) (*Clock, error) {
	c := &Clock{host: h, skew: skew, rate: 1}
	s, _ := h.bracket(h.raw, 0)
	c.narrow = 2 * s.width()
	c.asleep, _ = h.bracket(h.boottime, 0)
	c.wall, _ = h.bracket(h.wall, 0)
	if c.steady = c.Now(); c.steady <= 0 {
		return nil, fmt.Errorf("%s: offset=%v would put the clock before the host's boot: use a smaller one", SkewVariable, skew.Offset)
	}
	return c, nil
}

// Skew returns the skew that a test asked for.
func (c *Clock) Skew() Skew { return c.skew }

// Now reads the local clock.
func (c *Clock) Now() proto.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	raw := c.host.raw()
	c.follow(&c.asleep, c.host.boottime)
	return c.local(raw)
}

func (c *Clock) local(raw int64) proto.Time { return c.skew.apply(raw + c.asleep.middle()) }

// follow checks an offset that is measured once, with care, and seldom changes.
func (c *Clock) follow(offset *span, clock func() int64) {
	if s, _ := c.host.bracket(clock, math.MaxInt64); s.hi < offset.lo || s.lo > offset.hi {
		*offset, _ = c.host.bracket(clock, 0)
		c.steady = c.local(c.host.raw())
	}
}

// Reading is the clocks at one instant. All but Local are the host's, unskewed.
type Reading struct {
	Local                     proto.Time
	Unix, Monotonic, Boottime int64
}

// Read reads all the clocks, to within a microsecond of each other.
func (c *Clock) Read() Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read()
}

func (c *Clock) read() Reading {
	s, raw := c.host.bracket(c.host.raw, c.narrow)
	monotonic := raw - s.middle()
	c.follow(&c.asleep, c.host.boottime)
	c.follow(&c.wall, c.host.wall)
	if since := monotonic - c.anchor.monotonic; since >= int64(rateSpan) {
		if c.anchor.raw != 0 {
			c.rate = float64(raw-c.anchor.raw) / float64(since)
		}
		c.anchor.monotonic, c.anchor.raw = monotonic, raw
	}
	return Reading{Local: c.local(raw), Unix: monotonic + c.wall.middle(), Monotonic: monotonic, Boottime: monotonic + c.asleep.middle()}
}

// Rate returns the local nanoseconds in one of the host's. It is measured between
// calls at least half a second apart, so it is fresh only if it is called often.
func (c *Clock) Rate() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, p := c.read(), &c.pace
	if p.rate == 0 || p.since.Local < c.steady {
		p.since, p.rate = now, 1+c.skew.PPM/1e6
	} else if passed := now.Monotonic - p.since.Monotonic; passed >= int64(time.Second/2) {
		p.since, p.rate = now, float64(now.Local-p.since.Local)/float64(passed)
	}
	return p.rate
}

// Boottime returns what the host's CLOCK_BOOTTIME will read when the local clock
// reads t, if it is not slewed meanwhile. Two calls may differ by a little.
func (c *Clock) Boottime(t proto.Time) int64 {
	if t == proto.Never {
		return math.MaxInt64
	}
	now := c.Read()
	return now.Boottime + c.skew.remove(t) - c.skew.remove(now.Local)
}

// Deadline returns a reading that the host's CLOCK_BOOTTIME reaches no later than
// the local clock reaches t, however it is slewed from now on.
func (c *Clock) Deadline(t proto.Time) int64 {
	now := c.Read()
	left := c.skew.remove(t) - c.skew.remove(now.Local)
	return now.Boottime + left - int64(Slewed(time.Duration(max(left, 0))))
}

// Slewed returns the most that a time daemon can hold the host's clocks back in d.
// adjtimex(2) takes a tick that is a tenth short, of which chrony uses 8.3 % by
// default, and the kernel's own loop works off at most an eighth of a second in one.
func Slewed(d time.Duration) time.Duration { return d / 8 }

// WallOffset is what to add to the local clock to get this node's idea of Unix
// time in nanoseconds: the host's wall clock, with the same skew.
func (c *Clock) WallOffset() int64 {
	now := c.Read()
	return now.Unix - c.skew.remove(now.Local)
}

// FromWall turns a recent kernel timestamp, which is on the wall clock, into
// local time. The result is right if the stamp was taken after steady, which is
// when the wall clock was last seen to have stepped. It also returns the present.
func (c *Clock) FromWall(unixNano int64) (at, steady, now proto.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.read()
	age := float64(r.Unix-unixNano) * c.rate * (1 + c.skew.PPM/1e6)
	return r.Local - proto.Time(age), c.steady, r.Local
}

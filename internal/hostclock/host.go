package hostclock

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// host is the kernel's clocks, in nanoseconds. It slews all but raw alike.
type host struct{ monotonic, boottime, wall, raw func() int64 }

func kernel() host {
	// Go's own readings need no system call, but count from an origin of their own.
	origin := time.Now()
	h := host{
		monotonic: func() int64 { return int64(time.Since(origin)) },
		boottime:  func() int64 { return read(unix.CLOCK_BOOTTIME) },
		wall:      func() int64 { return time.Now().UnixNano() },
		raw:       func() int64 { return read(unix.CLOCK_MONOTONIC_RAW) },
	}
	lead, _ := h.bracket(func() int64 { return read(unix.CLOCK_MONOTONIC) }, 0)
	origin = origin.Add(-time.Duration(lead.middle()))
	return h
}

// read is a raw call: it cannot block or fail, and an ordinary one would wake
// the Go runtime's monitor thread for every packet.
func read(clock uintptr) int64 {
	var ts unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&ts)), 0)
	return ts.Nano()
}

// span bounds a clock's lead over CLOCK_MONOTONIC.
type span struct{ lo, hi int64 }

func (s span) width() int64  { return s.hi - s.lo }
func (s span) middle() int64 { return s.lo + s.width()/2 }

// bracket reads a clock between two readings of CLOCK_MONOTONIC. It tries a few
// times for a width of at most narrow, and returns its best try.
func (h host) bracket(clock func() int64, narrow int64) (best span, reading int64) {
	best = span{0, math.MaxInt64}
	for range 8 {
		before, value, after := h.monotonic(), clock(), h.monotonic()
		if after-before < best.width() {
			best, reading = span{value - after, value - before}, value
		}
		if best.width() <= narrow {
			break
		}
	}
	return best, reading
}

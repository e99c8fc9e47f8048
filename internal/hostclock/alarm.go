package hostclock

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// Alarm rings at a time on the local clock. Unlike Go's timers it counts
// suspend, and is good to tens of microseconds. While the host's clock is being
// slewed it rings early or late by that share of the wait.
type Alarm struct {
	clock *Clock
	file  *os.File
	raw   syscall.RawConn
}

// NewAlarm returns an alarm that is not set.
func (c *Clock) NewAlarm() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("creating a timer: %w", err)
	}
	file := os.NewFile(uintptr(fd), "timerfd")
	raw, err := file.SyscallConn()
	return &Alarm{clock: c, file: file, raw: raw}, err
}

// Set replaces the time at which the alarm rings. Once closed it does nothing.
func (a *Alarm) Set(at proto.Time) {
	var spec unix.ItimerSpec
	if at != proto.Never {
		spec.Value = unix.NsecToTimespec(max(a.clock.Boottime(at), 1)) // zero would unset it
	}
	_ = a.raw.Control(func(fd uintptr) {
		_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, unix.TFD_TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	})
}

// Run calls ring each time the alarm rings, until it is closed.
func (a *Alarm) Run(ring func()) {
	var count uint64
	_ = a.raw.Read(func(fd uintptr) bool {
		if _, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&count)), 8); errno == 0 {
			ring()
		}
		return false
	})
}

// Close ends Run. It waits for a ring under way, so ring must not call it.
func (a *Alarm) Close() error { return a.file.Close() }

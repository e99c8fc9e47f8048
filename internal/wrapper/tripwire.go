package wrapper

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// connFloor is the least descriptor of the lock's connection in the guardian.
const connFloor = 100

// tripwire has the kernel kill the job's process group if the guardian dies, or
// is still frozen at a deadline. It needs no process to be running.
//
// Closing either end of a pipe sends the I/O signal of the other end to that
// end's owner (fcntl(2), F_SETSIG). Only the guardian has the two ends, their
// signal is KILL and their owner is the job's group. A POSIX timer on
// CLOCK_BOOTTIME kills the guardian at the deadline.
type tripwire struct {
	ends  [2]int
	timer int32
}

// sigevent is the kernel's struct of that name.
type sigevent struct {
	value  uintptr
	signal int32
	notify int32 // 0 is SIGEV_SIGNAL
	_      [56]byte
}

func newTripwire(conn int) (*tripwire, error) {
	t := &tripwire{}
	if err := unix.Pipe2(t.ends[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("making the tripwire: %w", err)
	}
	// With an end on each side of the connection, the wire trips before the slot
	// is freed, in whichever direction the kernel closes a dead process's files.
	high, err := unix.FcntlInt(uintptr(t.ends[1]), unix.F_DUPFD_CLOEXEC, conn)
	if err != nil {
		return nil, fmt.Errorf("making the tripwire: %w", err)
	}
	unix.Close(t.ends[1])
	t.ends[1] = high
	event := sigevent{signal: int32(unix.SIGKILL)}
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&t.timer)))
	if errno != 0 {
		return nil, fmt.Errorf("making the tripwire's timer: %w", errno)
	}
	return t, nil
}

func (t *tripwire) aim(group int) error {
	for _, end := range t.ends {
		for _, op := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), op[0], op[1]); err != nil {
				return fmt.Errorf("the tripwire could not be set: %w", err)
			}
		}
	}
	return nil
}

// setDeadline cannot fail, since the timer exists and the time is in range.
func (t *tripwire) setDeadline(at time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	_, _, _ = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(t.timer), unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

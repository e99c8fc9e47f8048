// Package systime connects mesh time with the host's system clock, which it
// only ever reads: it says whether that clock can serve as a source of UTC, and
// offers mesh time to chrony.
package systime

import (
	"encoding/binary"
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// maxError is the most error that the kernel may admit to. Left alone, its
// figure grows by half a millisecond a second, so a lost source expires. A sound
// one gets to 1.024 s: systemd-timesyncd leaves it alone for up to 2,048 s.
const maxError = 1100 * time.Millisecond

// Disciplined reports whether the kernel says that something keeps the system clock on UTC.
func Disciplined() bool {
	var status unix.Timex // with no modes set, the call only reads
	state, err := unix.Adjtimex(&status)
	return err == nil && disciplined(state, time.Duration(status.Maxerror)*time.Microsecond)
}

func disciplined(state int, admitted time.Duration) bool {
	return state != unix.TIME_ERROR && admitted < maxError
}

// sample is what chronyd reads from a SOCK reference clock.
type sample struct {
	System               unix.Timeval
	Offset               float64 // seconds that the system clock is behind
	Pulse, Leap, _, Mark int32
}

const sampleMark = 'S'<<24 | 'O'<<16 | 'C'<<8 | 'K'

// Feed tells the chronyd at a socket what mesh time was when the system clock
// read system. Both are Unix nanoseconds.
func Feed(socket string, system, mesh int64) error {
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return fmt.Errorf("reaching chronyd: %w", err)
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(100 * time.Millisecond)); err != nil {
		return err
	}
	s := sample{System: unix.NsecToTimeval(system), Offset: float64(mesh-system) / 1e9, Mark: sampleMark}
	if err := binary.Write(conn, binary.NativeEndian, s); err != nil {
		return fmt.Errorf("writing to chronyd: %w", err)
	}
	return nil
}

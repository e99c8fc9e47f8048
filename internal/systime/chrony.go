package systime

import (
	"encoding/binary"
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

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

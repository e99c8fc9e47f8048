// Package systime connects mesh time with the host's system clock, which it
// only ever reads: it says whether that clock can serve as a source of UTC, and
// offers mesh time to chrony.
package systime

import (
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

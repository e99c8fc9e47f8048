package client

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// StopMargin is how long before a grant expires its holder is told to stop.
const StopMargin = time.Second

// The events of a lock request. Any number of LockWaiting come first. Then comes
// LockRefused, or else LockGranted, any number of LockRenewed and perhaps LockLost.
const (
	LockWaiting = "waiting"
	LockGranted = "granted"
	LockRenewed = "renewed"
	LockLost    = "lost"
	LockRefused = "refused"
)

// LockEvent is one line of the stream that answers a lock request.
type LockEvent struct {
	Event  string `json:"event"`
	Reason string `json:"reason,omitempty"` // why it waits, or was lost

	Slot  *int   `json:"slot,omitempty"`
	Fence uint64 `json:"fence,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// ExpiresBoottimeNS is a reading of this host's CLOCK_BOOTTIME. A sticky or
	// roaming slot has none.
	ExpiresBoottimeNS int64 `json:"expires_boottime_ns,omitempty"`

	Error  string `json:"error,omitempty"`  // why it was refused
	Status int    `json:"status,omitempty"` // the HTTP status of that refusal
}

// DetachedGrant is a grant whose stream another process will follow. The slot
// is held until every copy of Conn is closed.
type DetachedGrant struct {
	Granted LockEvent // with the latest expiry read so far
	Unread  []byte    // the stream's next bytes, which come before those of Conn
	Conn    *os.File
}

// Boottime reads CLOCK_BOOTTIME, the clock of expiries. It counts through suspend.
func Boottime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

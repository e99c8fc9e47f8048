package history

import "time"

// Lock is a lock's definition.
type Lock struct {
	Name      string
	Slots     int
	Mode      string // leased, sticky or roaming
	Algorithm string // empty for the default
}

// Leased reports whether a slot ends with its request and its lease.
func (l Lock) Leased() bool { return l.Mode == "leased" }

// Locks is the record of the lock workload.
type Locks struct {
	Locks    []Lock
	Requests []*LockRequest // in the order made

	DefineErr string // why a lock has not been defined yet, if so
}

// LockRequest is one client's wish for a slot, and what came of it.
type LockRequest struct {
	Lock int // index in Locks
	Node int
	Made time.Duration
	Err  string // the last error or reason for waiting that the client was given

	Errors    int  // how often it was refused or broke, and was made again
	Dropped   bool // the client gave up, or its daemon died, before a grant
	DroppedAt time.Duration

	Granted time.Duration // or Never
	Slot    int
	Fence   uint64
	Expires time.Duration // the latest expiry promised; Never unless leased

	// Released is when the client let go, or Never. A leased grant that was
	// lost is never let go: it runs until it expires.
	Released time.Duration
	Lost     bool // the daemon took the grant away, or died under it

	// Regained is what a sticky or roaming holder was given on asking again after a restart.
	Regained []Regrant
}

// Regrant is a grant to a node that already owned a slot.
type Regrant struct {
	At    time.Duration
	Slot  int
	Fence uint64
}

// Until returns when the grant ceased to be valid, or Never.
func (r *LockRequest) Until() time.Duration { return min(r.Expires, r.Released) }

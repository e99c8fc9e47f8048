package lock

import (
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

// Limits and defaults.
const (
	MaxSlots         = slot.MaxSlots
	MaxLocks         = slot.MaxLocks
	MaxNote          = slot.MaxNote
	MaxPriority      = 9
	MaxOvertakes     = 8    // times in a row that the longest waiter is passed over
	MaxClaims        = 8192 // open requests on one node
	MaxWatchers      = 1024 // on one node
	DefaultAlgorithm = "krlf"
)

// Mode says what becomes of a slot whose holder vanishes.
type Mode = slot.Mode

// The modes.
const (
	Leased  = slot.Leased
	Sticky  = slot.Sticky
	Roaming = slot.Roaming
)

// ParseMode reads a mode's name. The empty name is the zero Mode.
func ParseMode(name string) (Mode, error) { return slot.ParseMode(name) }

// Definition is a lock's name, slots, algorithm, mode and home. Given to
// Define, its zero fields mean one slot, DefaultAlgorithm and Leased.
type Definition = slot.Definition

// The classes of refusal, for errors.Is. An error's own text gives the cause
// and what to do.
var (
	ErrInvalid     = slot.ErrInvalid     // the request could never be served
	ErrConflict    = slot.ErrConflict    // the lock is defined otherwise, or is held
	ErrNotFound    = slot.ErrNotFound    // the lock does not exist
	ErrNotHeld     = slot.ErrNotHeld     // there is nothing to release
	ErrBusy        = slot.ErrBusy        // a try found no free slot
	ErrLimit       = slot.ErrLimit       // a table or queue is full
	ErrUnavailable = slot.ErrUnavailable // no majority, no disk, a shared name, or leaving
)

// AnySlot stands for no slot in particular.
const AnySlot = -1

// Request asks for one slot. Only Name is needed.
type Request struct {
	Name     string
	Slots    int  // refused unless the lock has so many; 0 accepts any, and makes a new lock with one
	Mode     Mode // refused unless the lock is defined so; 0 accepts any
	Try      bool // refuse with ErrBusy rather than wait for a holder
	Priority int  // 0 to MaxPriority; higher goes sooner
	Slot     *int // this slot and no other
	Note     string
	Expect   time.Duration // how long the client means to hold it
}

// EventKind says what happened to a claim.
type EventKind uint8

// A claim sees any number of Waiting, then Refused, or else Granted, any number
// of Renewed and perhaps Lost. Nothing follows Refused, Lost or Close.
const (
	Waiting EventKind = iota + 1
	Granted
	Renewed
	Lost
	Refused
)

func (k EventKind) String() string {
	return [...]string{"", "waiting", "granted", "renewed", "lost", "refused"}[k]
}

// Event is news of a claim.
type Event struct {
	Kind    EventKind
	Reason  string // why it waits, or was lost
	Err     error  // why it was refused
	Slot    int
	Fence   uint64     // below 2^53; rises within a slot, but a sticky or roaming owner that asks again gets its fence again
	Expires proto.Time // on this node's clock; proto.Never for sticky and roaming slots
	Mode    Mode
}

// Holder is a slot that is taken.
type Holder struct {
	Slot   int
	Node   string
	Fence  uint64
	Note   string
	For    time.Duration // 0 if not known
	Expect time.Duration
	Away   bool // its node did not answer, so this is the last that was known
}

// Waiter is a request that has not been granted.
type Waiter struct {
	Node     string
	Slot     int // or AnySlot
	Priority int
	Note     string
	For      time.Duration
	Reason   string
}

// Token is a slot's token that nobody is using.
type Token struct {
	Slot int
	Node string
}

// Info is the state of one lock across the mesh.
type Info struct {
	Definition
	Defined      bool     // made by Define, so it persists
	Holders      []Holder // by slot
	Waiters      []Waiter // longest wait first
	Idle         []Token
	OutOfService []int
	Unseen       []int // slots whose token no answering node has: in flight, out of reach or lost
}

// Listing is what the nodes in reach say about locks.
type Listing struct {
	Locks   []Info   // by name
	Missing []string // members that did not answer
}

// Stats counts what this node has done since it started.
type Stats struct {
	Requests, Grants, Releases, Lost, Refused, Abandoned uint64
	HandOffsSent, HandOffsReceived, HandOffRetries       uint64
	Censuses, Minted, Proposals                          uint64

	Locks, Tokens, Held, Waiting int // now
}

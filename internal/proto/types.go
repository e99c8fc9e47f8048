// Package proto is what every service stands on: identities, local time,
// timers, the wire encoding, and the effects that a node may ask of its host.
// It does no I/O and reads no clock.
package proto

import (
	"fmt"
	"math"
	"time"
)

// Time is a reading of the node's own clock in nanoseconds. It counts through
// suspend, never steps, is above zero, and means nothing on another node.
type Time int64

// Never is later than every reading.
const Never Time = math.MaxInt64

// Add returns the reading d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// BootID names one run of one daemon. It is random and never zero.
type BootID uint64

// NodeID is the short form of a BootID that addresses messages, so a restarted
// node is a new node. Nothing safe may rest on its being unique.
type NodeID uint32

// ID returns the boot's address, which is never zero.
func (b BootID) ID() NodeID { return max(NodeID(b), 1) }

func (b BootID) String() string  { return fmt.Sprintf("%016x", uint64(b)) }
func (id NodeID) String() string { return fmt.Sprintf("%08x", uint32(id)) }

// Class orders traffic where it queues.
type Class uint8

// The classes, most urgent first.
const (
	Urgent Class = iota // leases, locks and the mesh's own upkeep
	Normal              // users' small messages and queries
	Bulk                // large payloads and remote scrapes
	Classes
)

// MaxName is the longest name of a node, lock, topic or value, in bytes.
const MaxName = 64

// wellFormed is no regular expression, because a list of members has thousands of names.
func wellFormed(name string) bool {
	for i, c := range []byte(name) {
		word := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
		if !word && (i == 0 || c != '.' && c != ':' && c != '-') {
			return false
		}
	}
	return name != ""
}

// CheckName says why name cannot be the name of a what, such as a "lock".
func CheckName(what, name string) error {
	if len(name) > MaxName {
		return fmt.Errorf("%s name is %d bytes long, over the limit of %d: shorten it", what, len(name), MaxName)
	}
	if !wellFormed(name) {
		return fmt.Errorf("%s name %q is not valid: use letters, digits and _ . : -, starting with a letter, digit or _", what, name)
	}
	return nil
}

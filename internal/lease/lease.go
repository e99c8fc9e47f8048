// Package lease decides which nodes may hold locks, and until when.
//
// A few voters agree, through raft, on a table of sessions and on the state of
// one Machine, and every node keeps a replica of both. Each node has one session
// and one lease on it. The promise is that the end of a session is committed
// only after every lease on it has run out, unless its own node gave it up. That
// assumes clocks within MaxDrift that count through pauses, and voters whose
// state is not cloned or rolled back. It assumes nothing about message delay.
//
// Cost: about nine bytes in each pulse of the wave while nothing changes.
package lease

import (
	"errors"
	"fmt"
	"time"

	"manetd/internal/proto"
)

const (
	// Length is the longest that a lease runs.
	Length = 5 * time.Second
	// MaxDrift is how far any clock may run from true time, in parts per million.
	MaxDrift = 5000
	// MaxCommand is the size of the largest command, in bytes.
	MaxCommand = 16 << 10
	// MaxPending is how many of one node's commands may wait to be applied.
	MaxPending = 4096
	// MaxVoters is the most voters that a cluster has.
	MaxVoters = 9
	// MaxSessions is the most sessions that a cluster has at once.
	MaxSessions = 8192
	// EpochBits is the width of an epoch, which leaves 20 of a fence's 53 bits to count in.
	EpochBits = 33
	// Level is the feature level of this release. See Entry.Level.
	Level = 1
)

// ClusterID names one founding, or one forced recovery. Zero is no cluster.
// Sessions, views and indexes mean nothing outside their cluster.
type ClusterID uint32

func (c ClusterID) String() string { return fmt.Sprintf("%08x", uint32(c)) }

// SessionID names a session. Ids count up from 1 and are never used again, so a
// session that started later has a higher one. Zero is no session.
type SessionID uint64

// StateID is the random id of a state directory. An emptied directory gets a
// new one. Zero means that the node has no storage that may be trusted.
type StateID uint64

// Session is one node's membership, from its commit to its committed end. A boot
// has at most one at a time, and takes another when that one has ended.
type Session struct {
	ID    SessionID
	Boot  proto.BootID
	State StateID
	Name  string // not unique: a restarted node's old session lasts out its lease
}

// Node returns the address of the session's node.
func (s Session) Node() proto.NodeID { return s.Boot.ID() }

// Machine is state that every node replicates. What it keeps must follow from
// these calls alone. Within them it may read Service.Lookup, Sessions,
// LastSession and View, which are replicated too and stand at the same point in
// the log, and it may propose. It may also act locally, on Service.Session for
// one, if that leaves the replicated state alone.
type Machine interface {
	// Apply carries out a command. An error means that this release does not
	// know the command: the replica then stops for good rather than skip it. A
	// command that is merely refused returns nil. The machine may keep command.
	Apply(e Entry, command []byte) error
	// OnView starts view e.View. The ended sessions have left the table, and
	// their leases have run out. There are none if a new leader began the view.
	OnView(e Entry, ended []Session)
	// Snapshot returns the whole state.
	Snapshot() []byte
	// Restore replaces the whole state, in place of any number of Apply and
	// OnView calls, perhaps with that of another cluster. An empty snapshot is
	// the state of a new cluster. An error stops the replica, as in Apply.
	Restore(snapshot []byte) error
}

// Entry is the place in the log at which a Machine is called.
type Entry struct {
	Index uint64  // several calls may share one
	View  uint64  // counts up from 1
	From  Session // who proposed the command, live at this point; zero for OnView
	Level int     // the feature level that every voter has reached; newer commands must wait for theirs

	epoch *uint64
}

// NewEpoch returns a number above every epoch before it, also across a forced
// recovery. It changes the replicated state, so call it only during the
// Machine call that was given e, and alike on every node.
func (e Entry) NewEpoch() uint64 {
	*e.epoch++
	return *e.epoch
}

// Events are a user's callbacks, any of which may be nil. They run on the loop
// and may call the Service.
type Events struct {
	// Started: this node has a new session. It runs before the machine sees any
	// later command, or just after Restore. The first lease may come later.
	Started func(Session)
	// Renewed: LeaseExpiry has moved later. A lease that ran out can be renewed,
	// as long as the session has not ended.
	Renewed func(expiry proto.Time)
	// Ended: this node's session is over for good. Session is already zero. It
	// runs before the OnView or Restore that shows it.
	Ended func(Session)
	// Advanced: the replica has applied entries or a snapshot.
	Advanced func()
	// Changed: Leader, Leading or Ready may give a new answer.
	Changed func()
}

// ErrRefused marks an operator's request that is wrong as it stands, and changed nothing.
var ErrRefused = errors.New("refused")

// The reasons for which a proposal fails.
var (
	ErrNoSession = errors.New("this node has no session with the voters")
	ErrEnded     = errors.New("this node's session ended before the voters confirmed the change, which may or may not have been made")
	ErrBusy      = fmt.Errorf("over %d changes are waiting for the voters: try again later", MaxPending)
	ErrTooLarge  = fmt.Errorf("the change is over the limit of %d bytes", MaxCommand)
)

// Fault removes one safety rule, so that a test can prove that a checker
// notices. No flag or configuration file sets it.
type Fault string

// The faults that can be planted.
const (
	EarlyExpiry      Fault = "early-expiry"       // the leader ends sessions whose leases still run
	NoTakeoverWait   Fault = "no-takeover-wait"   // a new leader does not wait out its predecessor's leases
	NoMajority       Fault = "no-majority"        // a leader renews, and stays, without a majority's promise
	LeaseFromArrival Fault = "lease-from-arrival" // a lease counts from the answer, not the request
	RepeatedPulse    Fault = "repeated-pulse"     // a lease counts from the echo of a pulse that came a second time
	RenewExpiring    Fault = "renew-expiring"     // the leader renews a session whose end it has proposed
	SendBeforeSync   Fault = "send-before-sync"   // a voter answers before its disk has the data
	NoRecoveryWait   Fault = "no-recovery-wait"   // forced recovery does not wait out the old leases
)

// Config is what a node is told of its part.
type Config struct {
	// Voters names the founders. It has no effect once a cluster exists.
	Voters []string
	// State is the id of the state directory, or zero without one.
	State StateID
	// DiskFault, if not nil, says why the disk cannot be trusted. The node then
	// does not vote, and its StateID is zero.
	DiskFault *proto.Problem
	// Fault is for tests alone.
	Fault Fault
}

// Voter describes one voter, as this node sees it.
type Voter struct {
	Name      string
	ID        uint64 // its raft id; zero before the cluster is founded
	Leader    bool
	Reachable bool
}

package lock

import (
	"time"

	"manetd/internal/proto"
)

// Algorithm decides who goes next, and nothing else. Whatever it does, a slot
// never has two holders: it can only move tokens through its Site, and only a
// token's node can grant the slot.
type Algorithm struct {
	Name string
	Can  Abilities
	// Messages names its messages by their first byte, so that they are counted.
	Messages map[byte]string
	// New starts the algorithm for one lock on one node. That happens when the
	// node first has a waiter, a token or a message for the lock, so the
	// algorithm cannot assume that it runs anywhere else yet.
	New func(*Site) Scheduler
}

// Abilities are what an algorithm serves beyond one leased slot. A definition or
// request that needs another is refused.
type Abilities struct {
	Slots     bool // more than one
	Sticky    bool
	Roaming   bool
	Priority  bool
	GivenSlot bool
	// Concurrent promises that a free slot reaches a waiter even if the other
	// holders never let go. Nothing is refused for the lack of it.
	Concurrent bool
}

// Scheduler is an algorithm's state for one lock on one node. It must send
// nothing while nobody waits, and must not rest on any one message arriving.
//
// Tokens also come and go without its say: they are minted after a loss, handed
// over on leaving, and sent home. So it reads the Site rather than remember it.
type Scheduler interface {
	// Step does whatever now follows. It is called after anything may have
	// changed: waiters, tokens, the view, members, or a call below. While this
	// node has waiters it is also called twice a second.
	Step()
	// Receive takes a message that another node sent through its Site.
	Receive(from proto.NodeID, body []byte) error
	// Arrived tells that slot n's token was handed to this node. The payload is
	// empty unless the sender's scheduler gave one.
	Arrived(n int, from proto.NodeID, payload []byte)
}

// Explainer is a Scheduler that may know better why its node's clients wait.
type Explainer interface {
	// Reason is empty if there is nothing to add. Clients are told of each change.
	Reason() string
}

// Want describes the waiter that a slot would serve.
type Want struct {
	Priority int
	Given    bool // it takes no other slot
	Expect   time.Duration
	Since    proto.Time
}

// Package lock gives a node's clients the slots of named locks.
//
// Every method runs on the node's loop. Callbacks run there too, never inside
// the call that was given them, and may call the service.
package lock

import (
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

// Service is one node's locks.
type Service struct{}

// Claim is one client's request, and then its grant.
type Claim struct{}

var errNoCluster = slot.Errorf(ErrUnavailable, "this node has not joined a cluster")

// Acquire asks for a slot. It fails at once if the request is bad in itself.
// A timeout is the caller's Close.
func (s *Service) Acquire(req Request, notify func(Event)) (*Claim, error) { return nil, errNoCluster }

// Close leaves the queue, or frees a leased slot. A sticky or roaming slot
// stays taken. Closing twice is harmless.
func (c *Claim) Close() {}

// Release frees this node's sticky or roaming slot n, or with AnySlot all that
// it has of the lock. It is done once that is on disk, and delivered later if
// the voters are out of reach.
func (s *Service) Release(name string, n int, done func(error)) { done(errNoCluster) }

// Define makes a lock that persists, or defines it anew while nobody holds it.
func (s *Service) Define(def Definition, done func(error)) { done(errNoCluster) }

// Recover frees sticky slot n, or replaces roaming slot n's token, on an
// operator's word that its holder is gone.
func (s *Service) Recover(name string, n int, done func(error)) { done(errNoCluster) }

// SetService takes slot n out of service, or puts it back. A holder keeps it.
func (s *Service) SetService(name string, n int, inService bool, done func(error)) {
	done(errNoCluster)
}

// Lookup returns a lock's definition as this node knows it.
func (s *Service) Lookup(name string) (Definition, bool) { return Definition{}, false }

// List asks the nodes in reach about one lock, or with no name about all.
func (s *Service) List(name string, done func(Listing, error)) { done(Listing{}, errNoCluster) }

// Watch tells of a lock's holders, at first and whenever they change.
func (s *Service) Watch(name string, notify func([]Holder)) (cancel func(), err error) {
	return nil, errNoCluster
}

// Leave refuses waiting and new requests, and hands over idle tokens. It fails
// with ErrConflict if a client still holds a leased slot.
func (s *Service) Leave(done func(error)) { done(errNoCluster) }

// Ready reports whether a leased lock could be granted here now.
func (s *Service) Ready() bool { return false }

// Algorithms returns the names that Define accepts.
func (s *Service) Algorithms() []string { return nil }

// OnGrant calls f with the wait of every grant, for metrics.
func (s *Service) OnGrant(f func(def Definition, wait time.Duration)) {}

// Stats returns the counters.
func (s *Service) Stats() Stats { return Stats{} }

// Problems returns what a person should mend.
func (s *Service) Problems() []proto.Problem { return nil }

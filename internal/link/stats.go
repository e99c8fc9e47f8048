package link

import (
	"errors"
	"fmt"
	"time"

	"manetd/internal/proto"
)

// Drop is why a packet or message was thrown away.
type Drop uint8

// The causes of a drop.
const (
	DropMalformed   Drop = iota
	DropVersion          // not a packet of this protocol
	DropBadKey           // forged, damaged, or sealed under a key that we lack
	DropReplay           // seen before, or older than its sender's challenge
	DropUnconfirmed      // its sender never answered a challenge
	DropUnknownKind      // from a later release
	DropOverflow         // a queue or table was full
	DropNoRoute
	Drops
)

func (d Drop) String() string {
	return [Drops]string{"malformed", "version", "bad_key", "replay", "unconfirmed", "unknown_kind", "overflow", "no_route"}[d]
}

// ErrUnknownKind is returned by a handler whose message wraps one that no
// service here takes.
var ErrUnknownKind = errors.New("unknown message kind")

// Traffic counts what was sent of one kind.
type Traffic struct {
	Messages uint64
	Bytes    uint64 // with an even share of the frame's seal and its UDP, IPv6 and Ethernet headers
}

// Stats are totals since the start.
type Stats struct {
	FramesSent, FramesReceived uint64
	BytesSent, BytesReceived   uint64 // UDP payload
	Retransmissions            uint64
	Failures                   uint64 // times that a neighbour left all retries unanswered
	ByKind                     [256]Traffic
	Dropped                    [Drops]uint64
}

// Stats returns the totals.
func (s *Service) Stats() Stats { return s.stats }

// Count records a drop made by a service above.
func (s *Service) Count(cause Drop) { s.stats.Dropped[cause]++ }

// CountError records the drop that a handler's error stands for, if any.
func (s *Service) CountError(err error) {
	switch {
	case err == nil:
	case errors.Is(err, ErrUnknownKind):
		s.Count(DropUnknownKind)
	default:
		s.Count(DropMalformed)
	}
}

// badKeyPause is the silence after which a wrong key is no longer reported.
const badKeyPause = 10 * time.Second

func (s *Service) noteBadKey() {
	s.Count(DropBadKey)
	if s.env.Since(s.badKeyAt) > badKeyPause {
		s.badKeyRun = 0
	}
	s.badKeyAt = s.env.Now()
	s.badKeyRun++
}

// Problems reports a node in range whose key we lack.
func (s *Service) Problems() []proto.Problem {
	if s.badKeyRun < 2 || s.env.Since(s.badKeyAt) > badKeyPause {
		return nil
	}
	return []proto.Problem{{
		Code:   "wrong_key",
		Cause:  fmt.Sprintf("%d recent packets were sealed with a key that this node does not have", s.badKeyRun),
		Remedy: "give every node the same key file and reload; if another fleet is in range, give the two different ports",
	}}
}

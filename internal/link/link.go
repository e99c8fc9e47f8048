// Package link carries messages one hop. It seals packets, trusts a sender only
// after a challenge, packs what one event sends into few frames, and keeps a
// reliable, ordered channel to each neighbour.
//
// It assumes nothing of the radio. Cost: 28 bytes a frame above UDP, three small
// frames when two nodes meet, and an acknowledgement for each reliable frame.
package link

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	// MaxMessage is the longest body that fits in one frame.
	MaxMessage = proto.MaxContent - 3
	// MaxReliable is the longest body that Send takes.
	MaxReliable = 1<<20 + 1024
)

var (
	kindTo        = proto.NewKind(1, "link", "to")
	kindChallenge = proto.NewKind(2, "link", "challenge")
	kindAnswer    = proto.NewKind(3, "link", "answer")
	kindName      = proto.NewKind(4, "link", "name")
	kindSegment   = proto.NewKind(5, "link", "segment")
	kindAck       = proto.NewKind(6, "link", "ack")
)

// Frame tells of one packet, sent or received.
type Frame struct {
	From      proto.NodeID
	Counter   uint64 // with From, names the frame at every node that hears it
	At        proto.Time
	Stamped   bool // At is the kernel's transmit timestamp
	Multicast bool
	Size      int // of the UDP payload
	Interface int
}

// Handler takes a message from a neighbour.
type Handler func(from proto.NodeID, body []byte) error

// Service is a node's end of all its links.
type Service struct {
	// Unhurried, if set, names the strangers that we can reach well enough without
	// this link. Their handshake rides on frames that leave anyway.
	Unhurried func(proto.NodeID) bool
	// Clashed is called on finding that another node has our address, here or in a service above.
	Clashed func()

	env        *proto.Env
	net        proto.Network
	keys       []proto.Key
	seal       *proto.Seal
	interfaces []proto.Interface

	peers           proto.Table[*peer]
	sweep           *proto.Timer
	challengesUntil proto.Time // paces challenges
	gathered        []message
	segments        uint64        // ever queued; a new channel counts on from here
	strainUntil     proto.Time    // runs ahead of the clock while messages need retries
	rtt             time.Duration // smoothed over all neighbours

	outbox
	handlers   [256]Handler
	wrappers   [256]func(body []byte) proto.Kind
	riders     []func(room int)
	onFrame    []func(Frame)
	onTransmit []func(Frame)
	onProof    []func(proto.NodeID)
	onFailure  []func(proto.NodeID)
	stats      Stats
	clashAt    proto.Time // no look at a clash before
	badKeyAt   proto.Time
	badKeyRun  int // packets that no key opened, with no long pause between them
}

// New returns the service, with no interface yet.
func New(env *proto.Env, net proto.Network, keys []proto.Key) (*Service, error) {
	s := &Service{Clashed: func() {}, env: env, net: net, rtt: firstRoundTrip}
	s.sweep = env.NewTimer(s.forgetSilent)
	return s, s.SetKeys(keys)
}

// SetKeys replaces the mesh keys. The first seals, and any of them opens.
func (s *Service) SetKeys(keys []proto.Key) error {
	if len(keys) == 0 {
		return errors.New("no mesh key: make one with `manetd keygen`")
	}
	if len(keys) > proto.MaxKeys {
		return fmt.Errorf("%d mesh keys, over the limit of %d: remove the oldest", len(keys), proto.MaxKeys)
	}
	s.keys, s.seal = slices.Clone(keys), proto.NewSeal(keys[0], s.env.Boot)
	for _, p := range s.peers.All() {
		p.seal = nil
	}
	return nil
}

// SetInterfaces replaces the interfaces that are up.
func (s *Service) SetInterfaces(interfaces []proto.Interface) {
	s.interfaces = slices.Clone(interfaces)
}

// Interfaces returns the interfaces that are up.
func (s *Service) Interfaces() []proto.Interface { return s.interfaces }

// Handle names the function that takes messages of a kind.
func (s *Service) Handle(kind proto.Kind, h Handler) { s.handlers[kind] = h }

// Wraps says that a kind carries other services' messages, and how to find the
// kind inside, under which its bytes on air are then counted.
func (s *Service) Wraps(kind proto.Kind, inner func(body []byte) proto.Kind) {
	s.wrappers[kind] = inner
}

// Ride has f called as each multicast frame is about to leave with room bytes
// to spare. What f multicasts shares the frame, if it fits.
func (s *Service) Ride(f func(room int)) { s.riders = append(s.riders, f) }

// OnFrame has f called for each accepted frame, before its messages.
func (s *Service) OnFrame(f func(Frame)) { s.onFrame = append(s.onFrame, f) }

// OnTransmit has f called for each frame of ours on each interface: first with
// a time before it left, and again if the kernel stamps it.
func (s *Service) OnTransmit(f func(Frame)) { s.onTransmit = append(s.onTransmit, f) }

// OnProof has f called whenever a neighbour shows that it has just heard us.
func (s *Service) OnProof(f func(proto.NodeID)) { s.onProof = append(s.onProof, f) }

// OnFailure has f called when a neighbour has left all retries unanswered.
func (s *Service) OnFailure(f func(proto.NodeID)) { s.onFailure = append(s.onFailure, f) }

// RoundTrip returns how long an acknowledgement lately takes, over all neighbours.
func (s *Service) RoundTrip() time.Duration { return s.rtt }

func tell[T Frame | proto.NodeID](listeners []func(T), event T) {
	for _, f := range listeners {
		f(event)
	}
}

// Crowd returns how many nodes are heard, trusted yet or not.
func (s *Service) Crowd() int { return s.peers.Len() }

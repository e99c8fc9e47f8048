package ring

import (
	"math"
	"slices"
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
	"manetd/internal/token/lr"
	"manetd/internal/wave"
)

// The messages, by their first byte.
const (
	msgToken    byte = iota + 1 // the paper's m-token
	msgJoin                     // and its j-token
	msgProgress                 // to the origin: the phase is slow, and its token not lost
	msgDone                     // a token back at its origin
)

// phase is a token's id. It wraps round, so no value is out of range.
type phase uint16

func readPhase(r *proto.Reader) phase { return phase(r.Count(math.MaxUint16)) }

// token says whose turn it is. It is not the slot's token, and may be lost or copied.
type token struct {
	phase  phase
	origin proto.NodeID

	ring      []proto.NodeID // the members yet to have their turn, in order
	newcomers []proto.NodeID // those yet to learn the phase
	route     []proto.NodeID // of both, those that stay, as the token first met them: the next ring

	hops   int
	visits lr.Visits
	quiet  time.Duration // spent in turns since the origin last had word
	slot   slot.Position
}

func (t *token) encode(kind byte) []byte {
	w := proto.Writer{kind}
	w.Count(int(t.phase))
	w.Node(t.origin)
	w.Nodes(t.ring)
	w.Nodes(t.newcomers)
	w.Nodes(t.route)
	w.Count(t.hops)
	w.Nodes(t.visits[max(len(t.visits)-wave.MaxMembers, 0):])
	w.Millis(t.quiet)
	t.slot.Write(&w)
	return w
}

func readToken(r *proto.Reader) *token {
	const most = wave.MaxMembers
	return &token{
		phase: readPhase(r), origin: r.Node(), ring: r.Nodes(most), newcomers: r.Nodes(most), route: r.Nodes(2 * most),
		hops: r.Count(math.MaxInt32), visits: r.Nodes(most), quiet: r.Millis(), slot: slot.ReadPosition(r),
	}
}

// drop leaves a node out of the rest of this phase, and out of the next.
func (t *token) drop(node proto.NodeID) {
	t.ring, t.newcomers, t.route = without(t.ring, node), without(t.newcomers, node), without(t.route, node)
}

// awaited returns the node that the token must reach next, or 0 if it is done.
func (t *token) awaited() proto.NodeID {
	if len(t.ring) > 0 {
		return t.ring[0]
	}
	if len(t.newcomers) > 0 {
		return t.newcomers[0]
	}
	return 0
}

func without(nodes []proto.NodeID, node proto.NodeID) []proto.NodeID {
	return slices.DeleteFunc(nodes, func(other proto.NodeID) bool { return other == node })
}

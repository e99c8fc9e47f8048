// Package lr is Chen's Local-Recency rule for moving a token: it goes to the
// neighbour that had it least recently. On a connected graph it visits every
// node, on radio-like graphs in about as many hops as there are nodes.
package lr

import (
	"cmp"
	"slices"

	"manetd/internal/proto"
)

// Visits travels with a token. It lists the nodes that have had it, the least
// recent first, which is all that the paper's timestamps say.
type Visits []proto.NodeID

// Visit records that a node has the token.
func (v *Visits) Visit(id proto.NodeID) {
	if i := slices.Index(*v, id); i >= 0 {
		*v = slices.Delete(*v, i, i+1)
	}
	*v = append(*v, id)
}

// Next returns the neighbour that gets the token, or zero if there is none.
// Among those that never had it, the smallest id wins.
func (v Visits) Next(neighbors []proto.NodeID) proto.NodeID {
	if len(neighbors) == 0 {
		return 0
	}
	return slices.MinFunc(neighbors, func(a, b proto.NodeID) int {
		return cmp.Or(cmp.Compare(slices.Index(v, a), slices.Index(v, b)), cmp.Compare(a, b))
	})
}

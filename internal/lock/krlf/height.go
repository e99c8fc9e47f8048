package krlf

import (
	"cmp"
	"math"

	"manetd/internal/proto"
)

// height directs a link from the higher of its nodes to the lower. Every node
// starts at (0, 0, its ID), which its neighbours know without being told.
type height struct {
	h1, h2 int64
	node   proto.NodeID
}

// summit is the first part of the height of a node that takes no part.
const summit = math.MaxInt32

func (h height) compare(o height) int {
	return cmp.Or(cmp.Compare(h.h1, o.h1), cmp.Compare(h.h2, o.h2), cmp.Compare(h.node, o.node))
}

func (h height) below(o height) bool { return h.compare(o) < 0 }

// under is the height that a node takes on getting a token from one at h.
func (h height) under(node proto.NodeID) height { return height{h.h1, h.h2 - 1, node} }

// raised is the partial reversal of Gafni and Bertsekas: just above the lowest
// of the neighbours, and below the others where that is possible.
func (h height) raised(around []height) height {
	h.h1 = math.MaxInt64
	for _, o := range around {
		h.h1 = min(h.h1, o.h1+1)
	}
	first := true
	for _, o := range around {
		if o.h1 == h.h1 && (first || o.h2 <= h.h2) {
			h.h2, first = o.h2-1, false
		}
	}
	return h
}

// lowered is the reverse of raised: just below the highest of the neighbours.
func (h height) lowered(around []height) height {
	mirrored := make([]height, len(around))
	for i, o := range around {
		mirrored[i] = o.mirrored()
	}
	return h.mirrored().raised(mirrored).mirrored()
}

func (h height) mirrored() height { return height{-h.h1, -h.h2, h.node} }

func (h height) encode(kind byte) []byte {
	w := proto.Writer{kind}
	w.Int(h.h1)
	w.Int(h.h2)
	return w
}

func decodeHeight(body []byte, node proto.NodeID) (kind byte, h height, err error) {
	r := proto.NewReader(body)
	kind, h = r.Byte(), height{r.Int(), r.Int(), node}
	return kind, h, r.Err()
}

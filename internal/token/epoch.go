package token

import (
	"cmp"
	"math/bits"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

// epoch names one token. Its maker never uses a count twice.
type epoch struct {
	count uint64
	maker proto.NodeID
}

const makerBits = 20

func (e epoch) after(other epoch) bool {
	return cmp.Or(cmp.Compare(e.public(), other.public()), cmp.Compare(e.maker, other.maker)) > 0
}

// public is the epoch as clients see it: rising, and below 2^53.
func (e epoch) public() uint64 { return e.count<<makerBits | uint64(e.maker)%(1<<makerBits) }

func (e epoch) encode(w *proto.Writer) {
	if w.Uint(e.count); e.count > 0 {
		w.Node(e.maker)
	}
}

func decodeEpoch(r *proto.Reader) (e epoch) {
	if e.count = r.Uint(); e.count > 0 {
		e.maker = r.Node()
	}
	if e.count >= 1<<(53-makerBits) {
		r.Fail()
	}
	return e
}

// noteLookalikes looks for members whose epochs would read like ours to clients, since
// only the low bits of a maker are public. They stay noted, for when they are cut off.
func (s *Service) noteLookalikes(joined, _ []wave.Member) {
	for _, m := range joined {
		if differ := uint64(m.ID() ^ s.env.ID); differ != 0 && differ%(1<<makerBits) == 0 {
			s.countMask |= 1 << bits.TrailingZeros64(differ>>makerBits)
		}
	}
}

// nextEpoch skips the counts that a lookalike might use: each keeps to those which
// have its own value of a bit in which the two addresses differ.
func (s *Service) nextEpoch() epoch {
	s.highest++
	for (s.highest^uint64(s.env.ID)>>makerBits)&s.countMask != 0 {
		s.highest++
	}
	return epoch{s.highest, s.env.ID}
}

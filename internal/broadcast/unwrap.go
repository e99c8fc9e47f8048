package broadcast

import (
	"fmt"

	"manetd/internal/proto"
)

// Unwrap opens a message if it is a well-formed chunk or repair. A chunk encloses
// the messages that begin in it.
func Unwrap(m proto.Enclosed) (e proto.Envelope, ok bool) {
	r := proto.NewReader(m.Body)
	switch m.Kind {
	case kindRepair:
		origin, _ := r.Node(), r.Millis()
		return proto.Envelope{From: origin, Inside: []proto.Enclosed{{Kind: kindChunk, Body: r.Rest()}}}, r.Err() == nil
	case kindChunk:
		seq, _, _ := r.Uint(), r.Bool(), r.Name()
		e.Note = fmt.Sprintf("#%d", seq)
		for r.More() {
			if flags, piece := r.Byte(), r.Bytes(); flags&pieceFirst != 0 && len(piece) > 0 {
				e.Inside = append(e.Inside, proto.Enclosed{Kind: proto.Kind(piece[0]), Body: piece[1:]})
			}
		}
		return e, r.Err() == nil
	}
	return e, false
}

package route

import (
	"fmt"

	"manetd/internal/proto"
)

// Unwrap opens a message if it is a well-formed routed message, search, call or reply.
func Unwrap(m proto.Enclosed) (e proto.Envelope, ok bool) {
	r := proto.NewReader(m.Body)
	switch m.Kind {
	case kindRouted, kindSeek:
		p, err := decode(m.Body)
		e = proto.Envelope{From: p.src, To: p.dst, Inside: []proto.Enclosed{{Kind: p.kind, Body: p.body}}}
		if m.Kind == kindRouted {
			e.Note = fmt.Sprintf("hop %d", p.hops+1)
		}
		return e, err == nil
	case kindCall, kindReply:
		kind, _, id := proto.Kind(r.Byte()), r.Byte(), r.Uint()
		if m.Kind == kindCall {
			r.Uint() // how far back the oldest open call is
		}
		return proto.Envelope{Note: fmt.Sprintf("#%d", id), Inside: []proto.Enclosed{{Kind: kind, Body: r.Rest()}}}, r.Err() == nil
	}
	return e, false
}

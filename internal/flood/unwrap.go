package flood

import (
	"fmt"

	"manetd/internal/proto"
)

// Unwrap opens a message if it is a well-formed flood.
func Unwrap(m proto.Enclosed) (proto.Envelope, bool) {
	if m.Kind != kindFlood {
		return proto.Envelope{}, false
	}
	r := proto.NewReader(m.Body)
	kind, hops, flags, origin, seq := proto.Kind(r.Byte()), int(r.Byte())+1, r.Byte(), r.Node(), r.Uint()
	note := fmt.Sprintf("#%d hop %d", seq, hops)
	if flags&flagLimit != 0 {
		note += fmt.Sprintf(" of %d", r.Byte())
	}
	return proto.Envelope{From: origin, Note: note, Inside: []proto.Enclosed{{Kind: kind, Body: r.Rest()}}}, r.Err() == nil
}

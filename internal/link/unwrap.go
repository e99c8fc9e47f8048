package link

import "manetd/internal/proto"

// Addressed is a message as it stands in a packet.
type Addressed struct {
	To proto.NodeID // zero for everyone
	proto.Enclosed
}

// Unpack returns the messages of an opened packet, whoever they are for. After a
// fault it returns those before it.
func Unpack(content []byte) (messages []Addressed, err error) {
	var to proto.NodeID
	for r := proto.NewReader(content); r.More(); {
		switch kind, body := r.Message(); {
		case r.Err() != nil:
			return messages, r.Err()
		case kind == kindTo:
			to = proto.NewReader(body).Node()
		default:
			messages = append(messages, Addressed{to, proto.Enclosed{Kind: kind, Body: body}})
		}
	}
	return messages, nil
}

// SenderName returns the name that a message gives for its sender, or "".
func SenderName(m proto.Enclosed) string {
	r := proto.NewReader(m.Body)
	switch m.Kind {
	case kindAnswer:
		_, _ = r.Uint64(), r.Uint()
		return r.Name()
	case kindName:
		return r.Name()
	}
	return ""
}

// Segment is a part of a reliable message. The first begins with the message's kind.
type Segment struct {
	Class       proto.Class
	Number      uint64 // rises by one within a class, from one node to another
	First, Last bool
	Data        []byte // never empty
}

// ReadSegment reports whether a message is a well-formed segment, and returns it.
func ReadSegment(m proto.Enclosed) (Segment, bool) {
	r := proto.NewReader(m.Body)
	flags, base, offset, _ := r.Byte(), r.Uint(), r.Uint(), r.Raw(2)
	s := Segment{proto.Class(flags & classMask), base + offset, flags&flagFirst != 0, flags&flagLast != 0, r.Rest()}
	return s, m.Kind == kindSegment && len(s.Data) > 0 && s.Class < proto.Classes
}

// Package decode opens captured packets for people to read. It checks seals, but
// cannot tell a replay from a fresh packet as a node does.
package decode

import (
	"fmt"
	"slices"
	"strings"

	"manetd/internal/broadcast"
	"manetd/internal/flood"
	"manetd/internal/link"
	_ "manetd/internal/node" // whose services declare the names of the kinds
	"manetd/internal/proto"
	"manetd/internal/route"
)

// unwrappers has a line for each service whose messages carry others.
var unwrappers = []func(proto.Enclosed) (proto.Envelope, bool){
	flood.Unwrap,
	route.Unwrap,
	broadcast.Unwrap,
}

const (
	maxDepth      = 8
	maxRemembered = 1 << 16 // entries of each table, which then starts afresh
)

// Packet is an opened packet, or why it could not be opened. Nodes go by their
// names once a packet has told those, and by their addresses until then.
type Packet struct {
	From     string    `json:"from,omitempty"`
	Boot     string    `json:"boot,omitempty"`
	Counter  uint64    `json:"counter"`
	Retry    bool      `json:"retry,omitempty"` // its sender's last packet again, as a radio sends when unacknowledged
	Error    string    `json:"error,omitempty"`
	Messages []Message `json:"messages"`
}

// Message is an innermost message.
type Message struct {
	To     string  `json:"to,omitempty"` // the neighbour that it is for, if not all
	Kind   string  `json:"kind"`
	Within []Layer `json:"within"` // outermost first
	Body   []byte  `json:"body"`   // as much of it as is in this packet
}

// Layer is a message that carries another.
type Layer struct {
	Kind string `json:"kind"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	Note string `json:"note,omitempty"`
}

// Decoder remembers what earlier packets of a capture have told.
type Decoder struct {
	keys       []proto.Key
	senders    map[proto.BootID]*sender
	names      map[proto.NodeID]string
	unfinished map[segmentID]Message // what a segment that is not a message's last was part of
}

type sender struct {
	seal    *proto.Seal
	counter uint64
}

type segmentID struct {
	from, to proto.NodeID
	class    proto.Class
	number   uint64
}

// New returns a decoder that tries each of the keys.
func New(keys []proto.Key) *Decoder {
	return &Decoder{keys, map[proto.BootID]*sender{}, map[proto.NodeID]string{}, map[segmentID]Message{}}
}

// Packet decodes a UDP payload.
func (d *Decoder) Packet(data []byte) Packet {
	p := Packet{Messages: []Message{}}
	sealed, err := proto.ParsePacket(data)
	if err != nil {
		p.Error = "not a packet of this release: " + err.Error()
		return p
	}
	from := sealed.Boot.ID()
	content, s := d.open(sealed)
	messages, err := link.Unpack(content)
	for _, m := range messages {
		if name := link.SenderName(m.Enclosed); name != "" {
			remember(d.names, from, name)
		}
		for _, inner := range d.message(from, m) {
			inner.To = d.name(m.To)
			p.Messages = append(p.Messages, inner)
		}
	}
	p.From, p.Boot, p.Counter = d.name(from), sealed.Boot.String(), sealed.Counter
	if s == nil {
		p.Error = "sealed under another key, or damaged"
		return p
	}
	if p.Retry, s.counter = s.counter == sealed.Counter, sealed.Counter; err != nil {
		p.Error = "it ends in a " + err.Error()
	}
	return p
}

func (d *Decoder) open(p proto.Packet) ([]byte, *sender) {
	if s := d.senders[p.Boot]; s != nil {
		if content, ok := s.seal.Open(p); ok {
			return content, s
		}
	}
	for _, key := range d.keys {
		s := &sender{seal: proto.NewSeal(key, p.Boot)}
		if content, ok := s.seal.Open(p); ok {
			remember(d.senders, p.Boot, s)
			return content, s
		}
	}
	return nil, nil
}

// message names a later segment after the one before it, since only the first has the headers.
func (d *Decoder) message(from proto.NodeID, m link.Addressed) []Message {
	s, ok := link.ReadSegment(m.Enclosed)
	if !ok {
		return d.unwrap(nil, m.Enclosed)
	}
	layer := Layer{Kind: m.Kind.String(), Note: fmt.Sprintf("%s #%d", [...]string{"urgent", "normal", "bulk"}[s.Class], s.Number)}
	switch {
	case !s.First:
		layer.Note += " continued"
	case !s.Last:
		layer.Note += " first part"
	}
	var inside []Message
	if s.First {
		inside = d.unwrap([]Layer{layer}, proto.Enclosed{Kind: proto.Kind(s.Data[0]), Body: s.Data[1:]})
	} else if before, ok := d.unfinished[segmentID{from, m.To, s.Class, s.Number - 1}]; ok {
		inside = []Message{{Kind: before.Kind, Within: append([]Layer{layer}, before.Within[1:]...), Body: s.Data}}
	} else {
		return []Message{{Kind: layer.Kind, Within: []Layer{}, Body: s.Data}}
	}
	if last := inside[len(inside)-1]; !s.Last {
		remember(d.unfinished, segmentID{from, m.To, s.Class, s.Number}, Message{Kind: last.Kind, Within: last.Within})
	}
	return inside
}

// unwrap returns at least one message.
func (d *Decoder) unwrap(within []Layer, m proto.Enclosed) (inside []Message) {
	for _, open := range unwrappers {
		if e, ok := open(m); ok && len(e.Inside) > 0 && len(within) < maxDepth {
			within = append(slices.Clip(within), Layer{m.Kind.String(), d.name(e.From), d.name(e.To), e.Note})
			for _, inner := range e.Inside {
				inside = append(inside, d.unwrap(within, inner)...)
			}
			return inside
		}
	}
	return []Message{{Kind: m.Kind.String(), Within: append([]Layer{}, within...), Body: m.Body}}
}

func (d *Decoder) name(id proto.NodeID) string {
	if name, known := d.names[id]; known || id == 0 {
		return name
	}
	return id.String()
}

func remember[K comparable, V any](table map[K]V, key K, value V) {
	if len(table) >= maxRemembered {
		clear(table)
	}
	table[key] = value
}

// String names the layers and then the message, as in "flood.flood[from a #3 hop 1] > wave.pulse".
func (m Message) String() string {
	var text strings.Builder
	for _, l := range m.Within {
		var header string
		for _, part := range [][2]string{{" from ", l.From}, {" to ", l.To}, {" ", l.Note}} {
			if part[1] != "" {
				header += part[0] + part[1]
			}
		}
		fmt.Fprintf(&text, "%s[%s] > ", l.Kind, strings.TrimSpace(header))
	}
	return text.String() + m.Kind
}

// Is reports whether the message, or a layer round it, is of a kind such as
// "lock.hand-off" or of a service such as "lock".
func (m Message) Is(kind string) bool {
	is := func(l Layer) bool { return l.Kind == kind || strings.HasPrefix(l.Kind, kind+".") }
	return is(Layer{Kind: m.Kind}) || slices.ContainsFunc(m.Within, is)
}

// Names reports whether the message is for a node, or a layer round it is from or for that node.
func (m Message) Names(node string) bool {
	return m.To == node || slices.ContainsFunc(m.Within, func(l Layer) bool { return l.From == node || l.To == node })
}

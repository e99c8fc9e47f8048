// Package route sends a message to any node. The next hop comes from the
// two-hop view, or else from the way that the addressee's own messages and
// floods came. Where neither knows, the message is flooded, and the reply
// teaches the way.
//
// Each hop is acknowledged, but a message may still be lost, repeated or
// overtaken; Call mends that. Cost: nothing while idle, and no link change is
// announced.
package route

import (
	"slices"

	"manetd/internal/flood"
	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

// MaxBody is the longest message that can be routed.
const MaxBody = link.MaxReliable - 64

const (
	maxHops     = 200
	maxReroutes = 2 // at one node, after a link has failed
)

var (
	kindRouted = proto.NewKind(24, "route", "routed")
	kindSeek   = proto.NewKind(25, "route", "seek")
	kindFound  = proto.NewKind(26, "route", "found")
	kindCall   = proto.NewKind(27, "route", "call")
	kindReply  = proto.NewKind(28, "route", "reply")
	kindDetour = proto.NewKind(30, "route", "detour")
	kindPing   = proto.NewKind(29, "route", "ping")
)

// Links names the services beneath this one.
type Links struct {
	Link      *link.Service
	Neighbors *neighbors.Service
	Flood     *flood.Service
	Wave      *wave.Service

	// OverBackbone keeps messages to the backbone between their ends, as in
	// Cao's chapter III, so that nodes low on energy forward nothing.
	OverBackbone bool
}

// Stats are totals since the start.
type Stats struct {
	Sent, Forwarded, Delivered uint64
	Floods                     uint64 // for want of a route
}

// Service routes.
type Service struct {
	env   *proto.Env
	links Links
	table
	searches
	calls

	seq      uint16
	passed   [64]uint64 // the latest messages that we passed on, to notice a loop
	handlers [256]link.Handler
	arrived  int // the hops of the message being handled
	stats    Stats
}

// packet is a message on its way.
type packet struct {
	kind     proto.Kind
	class    proto.Class
	hops     int
	src, dst proto.NodeID
	seq      uint16
	body     []byte

	from     proto.NodeID // the neighbour that gave it to us
	reroutes int
	modest   bool // it is dropped rather than flooded for
	light    bool // it crosses steady links unacknowledged
}

const (
	headerSize = 3 + 4 + 4 + 2
	flagModest = 1 << 7 // beside the class
	flagLight  = 1 << 6
)

func (p packet) encode() []byte {
	w := append(make(proto.Writer, 0, headerSize+len(p.body)), byte(p.kind), byte(p.class), byte(p.hops))
	if p.modest {
		w[1] |= flagModest
	}
	if p.light {
		w[1] |= flagLight
	}
	w.Node(p.src)
	w.Node(p.dst)
	w.Raw([]byte{byte(p.seq >> 8), byte(p.seq)})
	w.Raw(p.body)
	return w
}

func decode(wire []byte) (p packet, err error) {
	r := proto.NewReader(wire)
	kind, class, hops := r.Byte(), r.Byte(), r.Byte()
	p.kind, p.class, p.hops = proto.Kind(kind), min(proto.Class(class&^(flagModest|flagLight)), proto.Bulk), int(hops)
	p.modest, p.light = class&flagModest != 0, class&flagLight != 0
	p.src, p.dst, p.seq, p.body = r.Node(), r.Node(), uint16(r.Byte())<<8|uint16(r.Byte()), r.Rest()
	return p, r.Err()
}

// innerKind is the kind that a routed message is counted under.
func innerKind(wire []byte) proto.Kind {
	kind := proto.Kind(wire[0])
	if (kind == kindCall || kind == kindReply) && len(wire) > headerSize {
		return proto.Kind(wire[headerSize])
	}
	return kind
}

// New returns the service.
func New(env *proto.Env, links Links) *Service {
	s := &Service{env: env, links: links}
	s.open = map[proto.NodeID]*search{}
	s.sought = map[proto.NodeID]rumour{}
	s.waiting, s.callers = map[uint64]*call{}, map[proto.NodeID]*caller{}
	s.prune = env.NewTimer(s.forgetOld)
	links.Link.Handle(kindRouted, s.receive)
	links.Link.Wraps(kindRouted, innerKind)
	links.Flood.Handle(kindSeek, s.receiveSeek)
	links.Flood.OnPath(func(m flood.Message, first bool) { s.learn(m.Origin, m.Via, m.Hops, first) })
	s.Handle(kindFound, func(proto.NodeID, []byte) error { return nil })
	s.Handle(kindDetour, func(_ proto.NodeID, wire []byte) error { return s.receive(0, wire) })
	s.Handle(kindCall, s.receiveCall)
	s.Handle(kindReply, s.receiveReply)
	s.Serve(kindPing, s.servePing)
	return s
}

// Handle names the function that takes messages of a kind.
func (s *Service) Handle(kind proto.Kind, h link.Handler) { s.handlers[kind] = h }

// Stats returns the totals.
func (s *Service) Stats() Stats { return s.stats }

// Send sends a message of up to MaxBody bytes. One to this node itself arrives
// when the present event is over.
func (s *Service) Send(to proto.NodeID, kind proto.Kind, body []byte, class proto.Class) {
	s.send(packet{kind: kind, class: class, dst: to, body: body})
}

// Try is Send for the first of several attempts. It saves the acknowledgements on
// steady links, so a neighbour that has just died goes unnoticed: repeat by Send.
func (s *Service) Try(to proto.NodeID, kind proto.Kind, body []byte, class proto.Class) {
	s.send(packet{kind: kind, class: class, dst: to, body: body, light: true})
}

// Reply is Send for an answer to a flood. It is dropped where the path ends, and
// never flooded: many nodes answer at once, and the asker can flood again.
func (s *Service) Reply(to proto.NodeID, kind proto.Kind, body []byte, class proto.Class) {
	s.send(packet{kind: kind, class: class, dst: to, body: body, modest: true})
}

func (s *Service) send(p packet) {
	s.seq++
	s.stats.Sent++
	p.src, p.seq = s.env.ID, s.seq
	switch {
	case len(p.body) > MaxBody:
		s.links.Link.Count(link.DropOverflow)
	case p.dst == s.env.ID:
		s.env.After(0, func() { s.links.Link.CountError(s.deliver(p)) })
	default:
		s.forward(p)
	}
}

// receive takes a message from a neighbour or, with from zero, at the end of a detour.
func (s *Service) receive(from proto.NodeID, wire []byte) error {
	p, err := decode(wire)
	if err != nil {
		return err
	}
	p.from, p.hops = from, p.hops+1
	mark := uint64(p.src)<<16 | uint64(p.seq)
	looped := p.src == s.env.ID || slices.Contains(s.passed[:], mark)
	if !looped {
		s.learn(p.src, from, p.hops, true)
	}
	switch {
	case p.dst == s.env.ID:
		return s.deliver(p)
	case p.hops >= maxHops:
		s.links.Link.Count(link.DropNoRoute)
	case looped:
		s.paths.Delete(p.dst)
		s.seek(p)
	default:
		s.passed[s.stats.Forwarded%uint64(len(s.passed))] = mark
		s.stats.Forwarded++
		s.forward(p)
	}
	return nil
}

func (s *Service) deliver(p packet) error {
	if s.handlers[p.kind] == nil {
		return link.ErrUnknownKind
	}
	s.stats.Delivered++
	s.arrived = p.hops
	return s.handlers[p.kind](p.src, p.body)
}

func (s *Service) forward(p packet) {
	next, _ := s.way(p.dst, p.from)
	wire := p
	if next == 0 && p.kind != kindDetour {
		// A neighbour that has moved out of range is seldom more than two hops away, and knows the rest of the path.
		if lost := s.lostHop(p.dst); lost != 0 && lost != p.from && len(p.body)+headerSize <= MaxBody {
			s.seq++
			next, _ = s.way(lost, p.from)
			inner := p
			inner.hops++
			wire = packet{kind: kindDetour, class: p.class, src: s.env.ID, dst: lost, seq: s.seq, body: inner.encode()}
		}
	}
	if next == 0 {
		s.seek(p)
		return
	}
	encoded := wire.encode()
	if wire.light && s.links.Neighbors.Get(next).Steady() && s.links.Link.SendOnce(next, kindRouted, encoded) {
		return
	}
	s.links.Link.Send(next, kindRouted, encoded, p.class, func(ok bool) {
		// If the link is still up, its queue was full, and another way would only spread the load.
		if !ok && !s.links.Neighbors.Up(next) && p.reroutes < maxReroutes {
			p.reroutes++
			s.forward(p)
		}
	})
}

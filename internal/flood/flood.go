// Package flood sends one frame's worth to every node, through the relays that
// the backbone has chosen. Hearing a relay pass a message on is its
// acknowledgement; any neighbour that hears none sends the message again, which
// also bridges a backbone that movement has just broken.
//
// Delivery is likely but not sure, at most once, and in no order. Cost: a frame
// per relay, and about a third more for repairs.
package flood

import (
	"time"

	"manetd/internal/link"
	"manetd/internal/neighbors"
	"manetd/internal/proto"
)

// MaxBody is the longest body that can be flooded.
const MaxBody = link.MaxMessage - headerSize - 7

const (
	headerSize  = 3 + 4 // before the sequence number
	maxHops     = 255
	maxOrigins  = 8192
	forgetAfter = time.Minute
)

// The low bits of a flood's third byte. A hop limit follows the number if flagged.
const (
	flagLimit = 1 << iota
	flagOnce
	flagThrifty
	flagOffer
)

var kindFlood = proto.NewKind(12, "flood", "flood")

// Message is a flood as it arrives.
type Message struct {
	Origin proto.NodeID
	Via    proto.NodeID // the neighbour that we heard it from
	Hops   int
	Body   []byte
}

// Handler takes a flood, and says whether it may go on.
type Handler func(Message) (relay bool, err error)

// Options shape one flood.
type Options struct {
	Hops    int  // how far it goes; 0 for everywhere. Within a limit all nodes relay, so that none is missed
	Once    bool // no relay sends it twice: for bulk data, which repairs its own losses
	Thrifty bool // no second copy for leaves that hear only one relay
	Offer   bool // second copies are offered, not sent: for a long body that can be had in another way too
}

// Service floods.
type Service struct {
	env       *proto.Env
	link      *link.Service
	neighbors *neighbors.Service

	seq      uint64
	origins  proto.Table[*origin]
	open     []opened
	sweep    *proto.Timer
	handlers [256]Handler
	onPath   []func(m Message, first bool)
	offers
}

type name struct {
	origin proto.NodeID
	seq    uint64
}

type origin struct {
	seen proto.Window
	at   proto.Time
}

// New returns the service.
func New(env *proto.Env, links *link.Service, near *neighbors.Service) *Service {
	s := &Service{env: env, link: links, neighbors: near}
	s.sweep = env.NewTimer(s.forgetQuiet)
	links.Handle(kindFlood, s.receive)
	s.handleOffers()
	links.Wraps(kindFlood, func(body []byte) proto.Kind { return proto.Kind(body[0]) })
	return s
}

// Handle names the function that takes floods of a kind from other nodes. Kinds
// that nobody takes are still relayed, for nodes of a later release.
func (s *Service) Handle(kind proto.Kind, h Handler) { s.handlers[kind] = h }

// OnPath has f called for each copy of a flood, which shows a way to its origin.
func (s *Service) OnPath(f func(m Message, first bool)) { s.onPath = append(s.onPath, f) }

// Send floods a message of up to MaxBody bytes.
func (s *Service) Send(kind proto.Kind, body []byte, opt Options) {
	s.seq++
	w := append(make(proto.Writer, 0, 16+len(body)), byte(kind), 0, 0)
	w.Node(s.env.ID)
	w.Uint(s.seq)
	if opt.Hops > 0 {
		w[2] |= flagLimit
		w.Byte(byte(min(opt.Hops, maxHops)))
	}
	if opt.Once {
		w[2] |= flagOnce
	}
	if opt.Thrifty {
		w[2] |= flagThrifty
	}
	if opt.Offer {
		w[2] |= flagOffer
	}
	w.Raw(body)
	s.transmit(s.begin(name{s.env.ID, s.seq}, w, opt, true))
}

func (s *Service) receive(from proto.NodeID, wire []byte) error {
	r := proto.NewReader(wire)
	kind, hops, flags := r.Byte(), int(r.Byte())+1, r.Byte()
	id := name{r.Node(), r.Uint()}
	opt := Options{Once: flags&flagOnce != 0, Thrifty: flags&flagThrifty != 0, Offer: flags&flagOffer != 0}
	if flags&flagLimit != 0 {
		opt.Hops = int(r.Byte())
	}
	m := Message{Origin: id.origin, Via: from, Hops: hops, Body: r.Rest()}
	if r.Err() != nil || len(wire) > link.MaxMessage {
		return proto.ErrMalformed
	}
	if f := s.opened(id); f != nil {
		s.overheard(f, from, hops)
	}
	if id.origin == s.env.ID && id.seq > s.seq {
		s.link.Clashed() // we have sent no such flood
	}
	// Replies follow a flood's path back, so it must not come over a one-way link.
	if n := s.neighbors.Get(from); id.origin == s.env.ID || n != nil && n.Deaf() {
		return nil
	}
	first := s.isNew(id)
	for _, f := range s.onPath {
		f(m, first)
	}
	if !first {
		return nil
	}
	if h := s.handlers[kind]; h != nil {
		if goOn, err := h(m); !goOn || err != nil {
			return err
		}
	}
	if hops < maxHops && (opt.Hops == 0 || hops < opt.Hops) {
		s.passOn(id, wire, m, opt)
	}
	return nil
}

func (s *Service) isNew(id name) bool {
	o := s.origins.Get(id.origin)
	if o == nil {
		if s.origins.Len() >= maxOrigins {
			s.link.Count(link.DropOverflow)
			return false
		}
		o = &origin{}
		s.origins.Set(id.origin, o)
		s.sweep.Within(forgetAfter)
	}
	o.at = s.env.Now()
	return o.seen.Accept(id.seq)
}

func (s *Service) forgetQuiet() {
	s.origins.DeleteFunc(func(o *origin) bool { return s.env.Since(o.at) >= forgetAfter })
	if s.origins.Len() > 0 {
		s.sweep.After(forgetAfter)
	}
}

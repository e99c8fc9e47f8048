package sim

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"manetd/internal/proto"
	"manetd/internal/testbed/radio"
)

// The indexes of a host's interfaces.
const (
	RadioInterface = 1
	WiredInterface = 2
)

// Packet is a sealed packet on its way. From and To are indexes of hosts, and
// To may be radio.Everyone. Its Data must not be changed.
type Packet = radio.Frame

// Address returns a host's link-local address.
func Address(host int) netip.Addr {
	a := [16]byte{0xfe, 0x80}
	binary.BigEndian.PutUint32(a[12:], uint32(host+1))
	return netip.AddrFrom16(a)
}

func hostAt(address netip.Addr) int {
	if !address.IsValid() {
		return radio.Everyone
	}
	a := address.As16()
	return int(binary.BigEndian.Uint32(a[12:])) - 1
}

// network is a host's proto.Network.
type network struct{ *Host }

func (n network) Send(out proto.Outgoing) {
	if len(out.Data) > proto.MaxPacket {
		panic(fmt.Sprintf("%s sent a packet of %d bytes, over the limit of %d", n.Name, len(out.Data), proto.MaxPacket))
	}
	p := Packet{
		From: n.Index, To: hostAt(out.To), Wired: out.Interface == WiredInterface,
		Data: out.Data, Size: len(out.Data) + radio.Headers, Tag: out.Counter,
	}
	if n.sim.Tap != nil {
		n.sim.Tap(p)
	}
	n.sim.Medium.Send(n.sim.now, p)
}

func (s *Sim) transmit(at time.Duration, p Packet, try int) {
	h := s.Hosts[p.From]
	if try > 0 || h.Clock.NoTxStamps {
		return
	}
	stamp, counter := h.Clock.Read(at-h.Clock.TxBias-upTo(h.chance, h.Clock.TxJitter)), p.Tag
	h.Do(func() { h.Node.Link.Transmitted(counter, stamp) })
}

// burst counts the receivers that one transmission has reached so far.
type burst struct {
	at      time.Duration
	from    int
	reached int
}

func (s *Sim) deliver(at time.Duration, to int, p Packet) {
	h := s.Hosts[to]
	if s.Filter != nil && !s.Filter(h, p) {
		return
	}
	if s.burst.at != at || s.burst.from != p.From {
		s.burst = burst{at: at, from: p.From}
	}
	late := h.Clock.RxBias + upTo(h.chance, h.Clock.RxJitter) + h.Clock.RxStep*time.Duration(s.burst.reached)
	s.burst.reached++
	if h.Clock.RxTail > 0 && h.chance.IntN(100) == 0 {
		late += upTo(h.chance, h.Clock.RxTail)
	}
	if late == 0 {
		h.Inject(p)
	} else {
		h.injectAfter(late, p)
	}
}

func (h *Host) injectAfter(d time.Duration, p Packet) { h.sim.After(d, func() { h.Inject(p) }) }

// Inject hands the node a packet now, past the radio and the filter: a replay, a forgery or junk.
func (h *Host) Inject(p Packet) {
	in := proto.Incoming{Interface: RadioInterface, From: Address(p.From), Multicast: p.To == radio.Everyone, Data: p.Data, At: h.Now()}
	if p.Wired {
		in.Interface = WiredInterface
	}
	h.receive(in)
}

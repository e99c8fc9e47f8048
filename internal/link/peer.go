package link

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	maxPeers    = 1024
	forgetAfter = 10 * time.Second // of silence; the peer is then challenged anew
	pathFor     = 2 * time.Second  // of silence on one interface, before another is used
)

// peer is a boot whose sealed packets we hear.
type peer struct {
	id     proto.NodeID
	boot   proto.BootID
	seal   *proto.Seal
	heard  proto.Time
	iface  int
	addr   netip.Addr
	pathAt proto.Time
	direct bool // it has sent us a unicast frame since we last had to repeat one
	window proto.Window
	trust

	name     string
	met      proto.Time
	waiting  []message
	channels *channels // nil until first used
}

// Peer describes a node in range.
type Peer struct {
	ID        proto.NodeID
	Name      string // empty if it has not told us
	Interface int
	Addr      netip.Addr
	Met       proto.Time
	Heard     proto.Time
	RoundTrip time.Duration // zero until measured
}

func (p *peer) describe() Peer {
	d := Peer{ID: p.id, Name: p.name, Interface: p.iface, Addr: p.addr, Met: p.met, Heard: p.heard}
	if p.channels != nil && p.channels.measured {
		d.RoundTrip = p.channels.rtt
	}
	return d
}

// Peer returns a node that has answered our challenge.
func (s *Service) Peer(id proto.NodeID) (Peer, bool) {
	if p := s.peers.Get(id); p != nil && p.trusted {
		return p.describe(), true
	}
	return Peer{}, false
}

// Strangers returns the key holders that we hear but that have not answered
// our challenge. If that lasts, they do not hear us.
func (s *Service) Strangers() (strangers []Peer) {
	for _, p := range s.peers.All() {
		if !p.trusted {
			strangers = append(strangers, p.describe())
		}
	}
	slices.SortFunc(strangers, func(a, b Peer) int { return cmp.Compare(a.ID, b.ID) })
	return strangers
}

// admit makes room for a new boot. Recordings of old boots can fill the table,
// so strangers yield to newcomers, and a trusted peer never does.
func (s *Service) admit(boot proto.BootID) *peer {
	if s.peers.Len() >= maxPeers {
		var oldest *peer
		for _, p := range s.peers.All() {
			if !p.trusted && (oldest == nil || p.met < oldest.met || p.met == oldest.met && p.id < oldest.id) {
				oldest = p
			}
		}
		if oldest == nil {
			s.Count(DropOverflow)
			return nil
		}
		s.forget(oldest)
	}
	p := &peer{id: boot.ID(), boot: boot, met: s.env.Now()}
	s.peers.Set(p.id, p)
	s.sweep.Within(forgetAfter / 2)
	return p
}

// locate keeps to one interface for as long as the peer is heard on it, but
// leaves the radio for a wire, which takes no airtime.
func (s *Service) locate(p *peer, in proto.Incoming) {
	p.heard = s.env.Now()
	if p.iface == 0 || in.Interface == p.iface || s.env.Since(p.pathAt) > pathFor || s.Wired(in.Interface) && !s.Wired(p.iface) {
		p.direct = !in.Multicast || p.direct && p.iface == in.Interface && p.addr == in.From
		p.iface, p.addr, p.pathAt = in.Interface, in.From, p.heard
	}
}

// Wired reports whether the interface with this index is in use and wired.
func (s *Service) Wired(index int) bool {
	return slices.ContainsFunc(s.interfaces, func(i proto.Interface) bool { return i.Index == index && i.Wired })
}

func (s *Service) forgetSilent() {
	var silent []proto.NodeID
	for id, p := range s.peers.All() {
		if s.env.Since(p.heard) > forgetAfter {
			silent = append(silent, id)
		}
	}
	slices.Sort(silent)
	for _, id := range silent {
		s.forget(s.peers.Get(id))
	}
	if s.peers.Len() > 0 {
		s.sweep.After(forgetAfter / 2)
	}
}

func (s *Service) forget(p *peer) {
	s.peers.Delete(p.id)
	s.stats.Dropped[DropUnconfirmed] += uint64(len(p.held))
	if p.channels != nil {
		p.channels.ack.Stop()
		s.abandon(p)
	}
}

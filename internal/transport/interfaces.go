package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

const minMTU = 1280

// link is an interface that the configuration names.
type link struct {
	proto.Interface
	batman bool       // it is a batman-adv mesh, or a bridge over one
	source netip.Addr // of everything sent on it
	fault  fault      // the zero fault if it is usable
}

type fault struct{ cause, remedy string }

func (l *link) ok() bool { return l.fault == fault{} }

func (t *Transport) usable(index int) *link {
	for i := range t.links {
		if l := &t.links[i]; l.Index == index && l.ok() {
			return l
		}
	}
	return nil
}

// Follow tracks the interfaces until the context ends. It calls changed at the
// start, and whenever the usable ones or their addresses differ.
func (t *Transport) Follow(ctx context.Context, changed func([]proto.Interface)) error {
	addresses := uint(unix.RTNLGRP_IPV6_IFADDR)
	if t.isIPv4() {
		addresses = unix.RTNLGRP_IPV4_IFADDR
	}
	events, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, addresses)
	if err != nil {
		return fmt.Errorf("following interfaces through netlink: %w", err)
	}
	defer events.Close()
	// An event only says when to look again, so a lost one does no harm.
	stale, failed := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		for {
			if _, _, err := events.Receive(); err != nil && !errors.Is(err, unix.ENOBUFS) {
				failed <- err
				return
			}
			select {
			case stale <- struct{}{}:
			default:
			}
		}
	}()
	tick := time.NewTicker(confirmEvery)
	defer tick.Stop()
	for look, first := true, true; ; {
		if look {
			links, err := t.survey()
			if look = err != nil; look {
				t.cfg.Log.Debug("cannot list interfaces", "error", err)
			} else if usable, differ := t.adopt(links); differ || first {
				first = false
				changed(usable)
			}
		}
		select {
		case <-stale:
			look = true
		case <-tick.C:
			t.tidy()
		case err := <-failed:
			return fmt.Errorf("following interfaces through netlink: %w", err)
		case <-ctx.Done():
			return nil
		}
	}
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // the configuration has checked the glob
		return matched
	})
}

// survey asks the kernel for the named interfaces, in order of index.
func (t *Transport) survey() ([]link, error) {
	family := netlink.FAMILY_V6
	if t.isIPv4() {
		family = netlink.FAMILY_V4
	}
	all, err := netlink.LinkList()
	if err != nil {
		return nil, err
	}
	addresses, err := netlink.AddrList(nil, family)
	if err != nil {
		return nil, err
	}
	var links []link
	for _, device := range all {
		attrs := device.Attrs()
		l := link{Interface: proto.Interface{Index: attrs.Index, Name: attrs.Name, Wired: matches(t.cfg.Wired, attrs.Name)}}
		if !l.Wired && !matches(t.cfg.Radios, l.Name) {
			continue
		}
		l.batman = slices.ContainsFunc(all, func(d netlink.Link) bool {
			return d.Type() == "batadv" && (d == device || d.Attrs().MasterIndex == l.Index)
		})
		if l.fault = deviceFault(attrs); l.ok() {
			l.source, l.fault = t.chooseSource(attrs, addresses)
		}
		links = append(links, l)
	}
	slices.SortFunc(links, func(a, b link) int { return a.Index - b.Index })
	return links, nil
}

func deviceFault(attrs *netlink.LinkAttrs) fault {
	switch {
	case attrs.RawFlags&unix.IFF_UP == 0:
		return fault{"is down", "bring it up: ip link set " + attrs.Name + " up"}
	case attrs.RawFlags&unix.IFF_LOWER_UP == 0:
		return fault{"has no carrier", "join the radio to its ad hoc or mesh network, or plug in the cable"}
	case attrs.RawFlags&unix.IFF_MULTICAST == 0:
		return fault{"cannot multicast", "name another interface, or try: ip link set " + attrs.Name + " multicast on"}
	case attrs.MTU < minMTU:
		return fault{fmt.Sprintf("has an MTU of %d", attrs.MTU), fmt.Sprintf("raise it: ip link set %s mtu %d", attrs.Name, minMTU)}
	}
	return fault{}
}

// chooseSource picks the lowest usable address, so that the order in which the
// kernel lists them does not matter.
func (t *Transport) chooseSource(attrs *netlink.LinkAttrs, addresses []netlink.Addr) (netip.Addr, fault) {
	why := fault{"has no IPv6 link-local address", "turn IPv6 on for it: sysctl net.ipv6.conf." + attrs.Name + ".disable_ipv6=0; or name the bridge that it is part of"}
	if t.isIPv4() {
		why = fault{"has no IPv4 address", "give it one, or do without --ipv4 on every node"}
	}
	var best netip.Addr
	for _, a := range addresses {
		addr, _ := netip.AddrFromSlice(a.IP)
		switch addr = addr.Unmap(); {
		case a.LinkIndex != attrs.Index || addr.Is6() && !addr.IsLinkLocalUnicast():
		case a.Flags&unix.IFA_F_DADFAILED != 0:
			why = fault{"shares the address " + addr.String() + " with another device", "give each radio a MAC address of its own"}
		case a.Flags&unix.IFA_F_TENTATIVE != 0:
			why = fault{"is still checking that its address is unique", "wait a second or two"}
		case !best.IsValid() || addr.Less(best):
			best = addr
		}
	}
	if best.IsValid() {
		return best, fault{}
	}
	return best, why
}

// adopt leaves and joins the group to match a survey, and returns the usable
// interfaces and whether they changed.
func (t *Transport) adopt(links []link) (usable []proto.Interface, differ bool) {
	group := net.UDPAddrFromAddrPort(t.cfg.Group)
	old := t.links // only Follow writes it
	for _, l := range old {
		if l.ok() && !slices.Contains(links, l) {
			differ = true
			_ = t.groups.LeaveGroup(&net.Interface{Index: l.Index}, group) // the interface may be gone
			t.cfg.Log.Info("interface lost", "interface", l.Name)
		}
	}
	for i := range links {
		l := &links[i]
		if l.ok() && !slices.Contains(old, *l) {
			if err := t.groups.JoinGroup(&net.Interface{Index: l.Index}, group); err != nil {
				l.fault = fault{fmt.Sprintf("cannot join the multicast group (%v)", err), "name fewer interfaces, or raise net.ipv4.igmp_max_memberships"}
				continue
			}
			differ = true
			t.cfg.Log.Info("interface ready", "interface", l.Name, "address", l.source)
		}
		if l.ok() {
			usable = append(usable, l.Interface)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.senders {
		if !slices.Contains(links, *t.usable(s.index)) {
			t.discard(s)
		}
	}
	t.links = links
	return usable, differ
}

// HardwareAddress returns the MAC address of the first interface, by name, that
// a glob matches. It is nil if there is none yet.
func HardwareAddress(globs []string) (net.HardwareAddr, error) {
	all, err := net.Interfaces()
	var first *net.Interface
	for i, device := range all {
		if len(device.HardwareAddr) > 0 && matches(globs, device.Name) && (first == nil || device.Name < first.Name) {
			first = &all[i]
		}
	}
	if first == nil {
		return nil, err
	}
	return first.HardwareAddr, nil
}

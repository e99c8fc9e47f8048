package transport

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

const (
	group6 = "[ff12::1]:6268"
	group4 = "239.255.0.1:6268"
)

func pair(t *testing.T) (a, b *end) {
	a, b = newEnd(t, group6), newEnd(t, group6)
	wire(a, b, "wlan0")
	return a, b
}

func TestSeveralInterfacesAndNoOthers(t *testing.T) {
	a, b := pair(t)
	wire(a, b, "eth0")
	wire(a, b, "wlan1")
	if converse(a, b, "wlan0") == converse(a, b, "wlan1") || len(a.Links()) != 2 {
		t.Errorf("the links are %+v", a.Links())
	}
}

func TestIPv4NeedsNoSharedSubnet(t *testing.T) {
	a, b := newEnd(t, group4), newEnd(t, group4)
	wire(a, b, "wlan0")
	until(t, "the lack of an address is reported", func() bool { return strings.Contains(a.Problems()[0].Cause, "no IPv4 address") })
	for _, e := range []*end{a, b} {
		for _, scope := range []string{"all", "wlan0"} {
			must(t, <-e.inside(func() error { return os.WriteFile("/proc/sys/net/ipv4/conf/"+scope+"/rp_filter", []byte("0"), 0) }))
		}
	}
	a.addAddress("wlan0", "10.1.0.1/32")
	b.addAddress("wlan0", "10.2.0.2/32")
	if from := converse(a, b, "wlan0"); from.String() != "10.1.0.1" {
		t.Errorf("the source is %v", from)
	}
}

func TestStampsLieBetweenSendAndReceipt(t *testing.T) {
	a, b := pair(t)
	converse(a, b, "wlan0")
	a.Stamps(nil)
	before := a.cfg.Clock.Now()
	a.send(a.ready("wlan0").Index, netip.Addr{}, "first", "second")
	first := b.next("first")
	b.next("second")
	after := b.cfg.Clock.Now()
	stamps := a.Stamps(nil)
	const slack = 2 * time.Microsecond
	if len(stamps) != 2 || stamps[1].Counter != a.counter || stamps[0].At < before || stamps[0].At > first.At.Add(slack) ||
		first.At > stamps[1].At.Add(slack) || stamps[1].At > after {
		t.Errorf("sent from %d to %d, stamped %+v, first received at %d", before, after, stamps, first.At)
	}
}

func TestStrayPacketsDoNotCrowdOutStamps(t *testing.T) {
	a, b := pair(t)
	address, index := converse(a, b, "wlan0"), a.ready("wlan0").Index
	a.Stamps(nil)
	bound, err := unix.Getsockname(a.senders[destination{index: index}].fd)
	must(t, err)
	must(t, <-b.inside(func() error {
		to := destination{b.ready("wlan0").Index, address}
		s, err := newSender(to, netip.MustParseAddr(b.ready("wlan0").Address), netip.AddrPortFrom(address, uint16(bound.(*unix.SockaddrInet6).Port)))
		for i := 0; i < 10000 && err == nil; i++ {
			err = s.send([]byte("stray"), 0)
		}
		return errors.Join(err, unix.Close(s.fd))
	}))
	a.send(index, netip.Addr{}, "stamped")
	if b.next("stamped"); len(a.Stamps(nil)) != 1 {
		t.Error("the frame has no transmit timestamp")
	}
}

func TestReceivingStopsThoughPacketsNeverDo(t *testing.T) {
	a, b := pair(t)
	converse(a, b, "wlan0")
	index := a.ready("wlan0").Index
	for len(b.packets) < cap(b.packets) {
		a.send(index, netip.Addr{}, "fills the test's queue")
	}
	a.send(index, netip.Addr{}, "these", "wait", "in", "the", "socket")
	stopped := make(chan struct{})
	go func() { b.StopReceiving(); close(stopped) }()
	for range 10 * longStreak {
		a.send(index, netip.Addr{}, "one more")
		select {
		case <-stopped:
			return
		case <-b.packets:
		}
	}
	t.Error("the socket is still read")
}

func TestAnUnresolvedNeighborHoldsUpNobody(t *testing.T) {
	a, b := pair(t)
	neighbor, index := converse(b, a, "wlan0"), a.ready("wlan0").Index
	full := strings.Repeat("x", proto.MaxPacket)
	for i := range 5 {
		a.send(index, netip.MustParseAddr(fmt.Sprintf("fe80::dead:%d", i)), slices.Repeat([]string{full}, 500)...)
	}
	a.send(index, neighbor, full)
	a.send(index, netip.Addr{}, "to all")
	b.next(full)
	b.next("to all")
}

func TestOverlongPacketsAreCounted(t *testing.T) {
	a, b := pair(t)
	converse(a, b, "wlan0")
	foreign := b.Stats().Foreign
	a.send(a.ready("wlan0").Index, netip.Addr{}, strings.Repeat("x", proto.MaxPacket+1), "fits")
	if b.next("fits"); b.Stats().Foreign != foreign+1 {
		t.Errorf("got %+v", b.Stats())
	}
}

func TestNeighborsAreConfirmedWithoutAPacket(t *testing.T) {
	a, b := pair(t)
	address := converse(a, b, "wlan0")
	age := func() uint32 {
		entries, err := b.net.NeighList(0, netlink.FAMILY_V6)
		must(t, err)
		return entries[slices.IndexFunc(entries, func(n netlink.Neigh) bool { return n.IP.String() == address.String() })].Confirmed
	}
	for how, confirm := range map[string]func(){"tidying": b.tidy, "sending": func() {
		b.send(b.ready("wlan0").Index, address, "data")
		a.next("data")
	}} {
		until(t, "the entry ages", func() bool { return age() >= 30 })
		if confirm(); age() >= 30 {
			t.Errorf("%s does not confirm the neighbour", how)
		}
	}
	if len(a.packets) > 0 {
		t.Errorf("confirming sent %+v", <-a.packets)
	}
}

func openFiles(t *testing.T) int {
	files, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(files)
}

func TestInterfacesComeGoAndChangeWithoutALeak(t *testing.T) {
	a, b := newEnd(t, group6), newEnd(t, group6)
	reports := func(cause string) {
		t.Helper()
		until(t, "a reports: "+cause, func() bool {
			return slices.ContainsFunc(a.Problems(), func(p proto.Problem) bool { return strings.Contains(p.Cause, cause) })
		})
	}
	reports("no interface is named wl*")
	wire(a, b, "wlan0")
	converse(a, b, "wlan0")
	files, goroutines := openFiles(t), runtime.NumGoroutine()

	for i := range 50 {
		must(t, a.net.LinkSetDown(a.device("wlan0")))
		if i%2 == 0 { // otherwise the flap is too quick to be seen
			reports("wlan0 is down")
		}
		must(t, a.net.LinkSetUp(a.device("wlan0")))
	}
	converse(b, a, "wlan0")

	old := converse(a, b, "wlan0")
	a.addAddress("wlan0", "fe80::1/64")
	prefix, err := netlink.ParseAddr(old.String() + "/64")
	must(t, err)
	must(t, a.net.AddrDel(a.device("wlan0"), prefix))
	until(t, "the new address is in use", func() bool { return a.ready("wlan0").Address == "fe80::1" })
	if from := converse(a, b, "wlan0"); from.String() != "fe80::1" {
		t.Errorf("the source is still %v", from)
	}

	must(t, a.net.LinkSetMTU(a.device("wlan0"), 1200))
	reports("MTU of 1200")

	for range 5 {
		must(t, a.net.LinkDel(a.device("wlan0")))
		wire(a, b, "wlan0")
		converse(b, a, "wlan0")
		converse(a, b, "wlan0")
	}
	// Each end may have gained the one kind of socket that it had not yet used.
	until(t, "files and goroutines are as before", func() bool { return openFiles(t) <= files+2 && runtime.NumGoroutine() <= goroutines })
	if problems := a.Problems(); len(problems) > 0 {
		t.Errorf("still reports %v", problems)
	}
}

func TestHarmfulRadioSettingsAreNamed(t *testing.T) {
	answers := func(powerSave uint32, forwarding uint8, mode uint32) wifi {
		mesh := nl.NewRtAttr(unix.NL80211_ATTR_MESH_CONFIG|unix.NLA_F_NESTED, nil)
		mesh.AddRtAttr(unix.NL80211_MESHCONF_FORWARDING, nl.Uint8Attr(forwarding))
		mesh.AddRtAttr(unix.NL80211_MESHCONF_POWER_MODE, nl.Uint32Attr(mode))
		return parseWiFi(nl.NewRtAttr(unix.NL80211_ATTR_PS_STATE, nl.Uint32Attr(powerSave)).Serialize(), mesh.Serialize())
	}
	for want, problems := range map[string][]proto.Problem{
		"":                       radioProblems(link{}, answers(unix.NL80211_PS_DISABLED, 0, unix.NL80211_MESH_POWER_ACTIVE)),
		"power_save off":         radioProblems(link{}, answers(unix.NL80211_PS_ENABLED, 0, unix.NL80211_MESH_POWER_ACTIVE)),
		"mesh_fwding=0":          radioProblems(link{}, answers(unix.NL80211_PS_DISABLED, 1, unix.NL80211_MESH_POWER_ACTIVE)),
		"mesh_power_mode=active": radioProblems(link{}, answers(unix.NL80211_PS_DISABLED, 0, unix.NL80211_MESH_POWER_LIGHT_SLEEP)),
		"the radio beneath it":   radioProblems(link{batman: true}, parseWiFi(nil, nil)),
	} {
		if len(problems) != min(len(want), 1) || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("got %v, want %q", problems, want)
		}
	}
}

package transport

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"manetd/internal/hostclock"
	"manetd/internal/proto"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

var noSandbox error

func TestMain(m *testing.M) {
	noSandbox = sandbox.Enter()
	os.Exit(m.Run())
}

const patience = 30 * time.Second

// end is a transport in a network namespace of its own.
type end struct {
	*Transport
	t       *testing.T
	ns      netns.NsHandle
	net     *netlink.Handle
	packets chan proto.Incoming
	counter uint64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("never: %s", what)
		}
	}
}

// onThread runs f on a thread that ends with it, so f may change its namespace.
func onThread(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return result
}

func (e *end) inside(f func() error) <-chan error {
	return onThread(func() error {
		if err := netns.Set(e.ns); err != nil {
			return err
		}
		return f()
	})
}

func newEnd(t *testing.T, group string) *end {
	need.NoError(t, "network namespaces", noSandbox)
	clock, err := hostclock.New(hostclock.Skew{Offset: time.Hour, PPM: 40})
	must(t, err)
	e := &end{t: t, packets: make(chan proto.Incoming, 1000)}
	must(t, <-onThread(func() (err error) {
		if e.ns, err = netns.New(); err != nil {
			return err
		}
		if e.net, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return err
		}
		if err := os.WriteFile("/proc/sys/net/ipv6/conf/default/accept_dad", []byte("0"), 0); err != nil {
			return err
		}
		e.Transport, err = Open(Config{Group: netip.MustParseAddrPort(group), Radios: []string{"wl*"}, Clock: clock, Log: slog.New(slog.DiscardHandler)})
		return err
	}))
	go e.Receive(func(in proto.Incoming) { //nolint:errcheck // a failure shows as packets that never come
		in.Data = slices.Clone(in.Data)
		e.packets <- in
	})
	ctx, cancel := context.WithCancel(context.Background())
	followed := e.inside(func() error { return e.Follow(ctx, func([]proto.Interface) {}) })
	t.Cleanup(func() {
		cancel()
		must(t, <-followed)
		e.Close()
		e.net.Close()
		must(t, e.ns.Close())
	})
	return e
}

func (e *end) device(name string) netlink.Link {
	device, err := e.net.LinkByName(name)
	must(e.t, err)
	return device
}

// wire joins two ends by an interface of one name, and brings it up.
func wire(a, b *end, name string) {
	must(a.t, a.net.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name}, PeerName: name, PeerNamespace: netlink.NsFd(b.ns)}))
	must(a.t, a.net.LinkSetUp(a.device(name)))
	must(a.t, b.net.LinkSetUp(b.device(name)))
}

func (e *end) addAddress(name, prefix string) {
	ip, network, err := net.ParseCIDR(prefix)
	must(e.t, err)
	must(e.t, e.net.AddrAdd(e.device(name), &netlink.Addr{IPNet: &net.IPNet{IP: ip, Mask: network.Mask}, Flags: unix.IFA_F_NODAD}))
}

// ready waits until an interface is in use, and returns it.
func (e *end) ready(name string) (found Link) {
	e.t.Helper()
	index := e.device(name).Attrs().Index
	until(e.t, name+" is in use", func() bool {
		return slices.ContainsFunc(e.Links(), func(l Link) bool { found = l; return l.Index == index && l.Address != "" })
	})
	return found
}

func (e *end) send(index int, to netip.Addr, data ...string) {
	must(e.t, <-e.inside(func() error {
		for _, d := range data {
			e.counter++
			e.Send(proto.Outgoing{Interface: index, To: to, Data: []byte(d), Counter: e.counter})
		}
		return nil
	}))
}

func (e *end) next(want string) proto.Incoming {
	e.t.Helper()
	select {
	case in := <-e.packets:
		if string(in.Data) != want {
			e.t.Fatalf("got %.20q, want %.20q", in.Data, want)
		}
		return in
	case <-time.After(patience):
		e.t.Fatalf("%.20q never came: %+v", want, e.Stats())
		return proto.Incoming{}
	}
}

// converse multicasts from a until b hears, has b answer by unicast, and returns
// a's address. It repeats because the kernel readies a link a little after it says so.
func converse(a, b *end, name string) netip.Addr {
	a.t.Helper()
	until(a.t, "a multicast crosses", func() bool {
		a.send(a.ready(name).Index, netip.Addr{}, "hello")
		time.Sleep(time.Millisecond)
		return len(b.packets) > 0
	})
	hello := b.next("hello")
	a.send(a.ready(name).Index, netip.Addr{}, "over")
	for string((<-b.packets).Data) != "over" {
	}
	b.send(hello.Interface, hello.From, "answer")
	if answer := a.next("answer"); !hello.Multicast || answer.Multicast || answer.Interface != a.ready(name).Index {
		a.t.Fatalf("got %+v and then %+v", hello, answer)
	}
	return hello.From
}

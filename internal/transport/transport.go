// Package transport carries a node's packets over UDP: to a multicast group or
// to one neighbour, on whichever of the named interfaces are usable now. It
// needs no privilege and no route, never blocks a sender, and gives the kernel's
// timestamps on the local clock.
package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"manetd/internal/hostclock"
)

// Config says where a transport listens.
type Config struct {
	Group  netip.AddrPort // its family is the transport's
	Radios []string       // names or globs
	Wired  []string
	Clock  *hostclock.Clock
	Log    *slog.Logger
}

// Stats counts what the host did with packets.
type Stats struct {
	QueueFull  uint64 // not sent, since the kernel held too many already
	SendErrors uint64
	Foreign    uint64 // received from off the link, on another interface, or too long
	Overflows  uint64 // dropped by the kernel before they were read
	Stamped    uint64 // sent, with a transmit timestamp
}

// Transport implements proto.Network. One socket receives everything. Each
// destination has a socket of its own to send from, because packets for a
// neighbour whose address is unresolved stay charged to their socket, and would
// fill a shared one.
type Transport struct {
	cfg    Config
	conn   *net.UDPConn
	raw    syscall.RawConn
	groups interface {
		JoinGroup(*net.Interface, net.Addr) error
		LeaveGroup(*net.Interface, net.Addr) error
	}

	mu      sync.Mutex
	links   []link // every interface that a name or glob matches
	senders map[destination]*sender
	waiting []*sender // for transmit timestamps
	stamps  inbox
	stats   Stats
}

// Open binds the port. No interface is used until Follow runs.
func Open(cfg Config) (*Transport, error) {
	t := &Transport{cfg: cfg, senders: map[destination]*sender{}}
	network := "udp6"
	if t.isIPv4() {
		network = "udp4"
	}
	var err error
	t.conn, err = net.ListenUDP(network, &net.UDPAddr{Port: int(cfg.Group.Port())})
	switch {
	case errors.Is(err, unix.EADDRINUSE):
		return nil, fmt.Errorf("UDP port %d is taken, perhaps by another manetd: stop it, or give every node another --port", cfg.Group.Port())
	case errors.Is(err, unix.EAFNOSUPPORT):
		return nil, errors.New("this kernel has IPv6 turned off: turn it on, or give every node --ipv4")
	case err != nil:
		return nil, err
	}
	if err := t.configure(); err != nil {
		_ = t.conn.Close()
		return nil, fmt.Errorf("setting up the UDP socket: %w", err)
	}
	return t, nil
}

func (t *Transport) isIPv4() bool { return t.cfg.Group.Addr().Is4() }

func (t *Transport) configure() (err error) {
	if t.isIPv4() {
		conn := ipv4.NewPacketConn(t.conn)
		t.groups, err = conn, conn.SetControlMessage(ipv4.FlagDst|ipv4.FlagInterface, true)
	} else {
		conn := ipv6.NewPacketConn(t.conn)
		t.groups, err = conn, conn.SetControlMessage(ipv6.FlagDst|ipv6.FlagInterface, true)
	}
	if err != nil {
		return err
	}
	if t.raw, err = t.conn.SyscallConn(); err != nil {
		return err
	}
	var optionErr error
	err = t.raw.Control(func(fd uintptr) {
		optionErr = errors.Join(
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RXQ_OVFL, 1))
	})
	return errors.Join(err, optionErr, t.conn.SetReadBuffer(1<<20))
}

// Stats returns the counts so far.
func (t *Transport) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stats
}

// StopReceiving ends Receive, and waits for a delivery under way.
func (t *Transport) StopReceiving() { _ = t.conn.Close() }

// Close frees the sockets. Follow must have returned.
func (t *Transport) Close() {
	t.StopReceiving()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.links = nil
	for _, s := range t.senders {
		t.discard(s)
	}
}

func (t *Transport) debug() bool { return t.cfg.Log.Enabled(context.Background(), slog.LevelDebug) }

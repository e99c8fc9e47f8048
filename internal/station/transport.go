package station

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"
	"golang.org/x/net/netutil"

	"manetd/internal/proto"
)

const (
	// maxStreams bounds the connections that are read at once, before any is authenticated.
	maxStreams = 8
	// maxStream bounds what is read of each, where memberlist would buffer 20 MiB.
	// A station takes about 100 bytes.
	maxStream = 256 << 10
	// acceptPause follows a failure such as a lack of file descriptors.
	acceptPause = 100 * time.Millisecond
)

// transport is memberlist's sockets. Its own cannot use a link-local address,
// since it knows nothing of zones.
type transport struct {
	local   netip.AddrPort
	udp     *net.UDPConn
	tcp     net.Listener
	packets chan *memberlist.Packet
	streams chan net.Conn
	closed  chan struct{}
}

func listen(local netip.AddrPort) (*transport, error) {
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(local))
	if err != nil {
		return nil, err
	}
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(local))
	if err != nil {
		return nil, errors.Join(err, udp.Close())
	}
	t := &transport{
		local: local, udp: udp, tcp: netutil.LimitListener(tcp, maxStreams),
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), closed: make(chan struct{}),
	}
	go t.receive()
	go t.accept()
	return t, nil
}

func (t *transport) receive() {
	buffer := make([]byte, 2*proto.MaxPacket) // memberlist's limit leaves out a few of its headers
	for {
		n, from, err := t.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil || n == 0 {
			continue
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: slices.Clone(buffer[:n]), From: from, Timestamp: time.Now()}:
		case <-t.closed:
		}
	}
}

func (t *transport) accept() {
	for {
		conn, err := t.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		select {
		case t.streams <- bounded{conn, io.LimitReader(conn, maxStream)}:
		case <-t.closed:
			_ = conn.Close() // nothing was sent on it
		}
	}
}

// bounded is a connection that ends early for its reader.
type bounded struct {
	net.Conn
	reader io.Reader
}

func (b bounded) Read(p []byte) (int, error) { return b.reader.Read(p) }

func (t *transport) resolve(address string) (netip.AddrPort, error) {
	to, err := netip.ParseAddrPort(address)
	return netip.AddrPortFrom(to.Addr().WithZone(t.local.Addr().Zone()), to.Port()), err
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.local.Addr().AsSlice(), int(t.local.Port()), nil
}

func (t *transport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := t.resolve(address)
	if err == nil {
		_, err = t.udp.WriteToUDPAddrPort(packet, to)
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	to, err := t.resolve(address)
	if err != nil {
		return nil, err
	}
	return net.DialTimeout("tcp", to.String(), timeout)
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t *transport) Shutdown() error {
	close(t.closed)
	return errors.Join(t.udp.Close(), t.tcp.Close())
}

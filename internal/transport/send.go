package transport

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

const (
	maxSenders = 512
	// senderLife is how long a socket outlasts the last packet to or from its neighbour.
	senderLife = 15 * time.Second
	// confirmEvery is under the 5 s after which the kernel probes a neighbour.
	confirmEvery = 3 * time.Second
)

type destination struct {
	index int
	addr  netip.Addr // the zero Addr is the group
}

// sender is the socket for one destination.
type sender struct {
	destination
	fd        int
	name      unix.RawSockaddrInet6
	control   []byte // fixes the interface and the source address
	used      proto.Time
	unstamped []sent
}

// Send hands a packet to the kernel, or counts why not.
func (t *Transport) Send(out proto.Outgoing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.cfg.Clock.Now()
	s, err := t.sender(destination{out.Interface, out.To})
	if err == nil {
		s.used = now
		err = s.send(out.Data, 0)
	}
	switch {
	case err == nil:
		if !slices.Contains(t.waiting, s) {
			t.waiting = append(t.waiting, s)
		}
		if len(s.unstamped) < maxUnstamped {
			s.unstamped = append(s.unstamped, sent{out.Counter, out.Data, now})
		}
		return
	case errors.Is(err, unix.EAGAIN):
		t.stats.QueueFull++
	default:
		t.stats.SendErrors++
	}
	if t.debug() {
		t.cfg.Log.Debug("packet not sent", "interface", out.Interface, "to", out.To, "error", err)
	}
}

func (t *Transport) sender(to destination) (*sender, error) {
	if s := t.senders[to]; s != nil {
		return s, nil
	}
	l := t.usable(to.index)
	if l == nil {
		return nil, unix.ENETDOWN
	}
	if len(t.senders) >= maxSenders {
		var oldest *sender
		for _, s := range t.senders {
			if oldest == nil || s.used < oldest.used {
				oldest = s
			}
		}
		t.discard(oldest)
	}
	s, err := newSender(to, l.source, t.cfg.Group)
	if err == nil {
		t.senders[to] = s
	}
	return s, err
}

func newSender(to destination, source netip.Addr, group netip.AddrPort) (*sender, error) {
	s, addr := &sender{destination: to}, to.addr
	if !addr.IsValid() {
		addr = group.Addr()
	}
	port := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, group.Port()))
	level, loop := unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_LOOP
	if addr.Is4() {
		level, loop = unix.IPPROTO_IP, unix.IP_MULTICAST_LOOP
		*(*unix.RawSockaddrInet4)(unsafe.Pointer(&s.name)) = unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port, Addr: addr.As4()}
		s.control = (&ipv4.ControlMessage{IfIndex: to.index, Src: source.AsSlice()}).Marshal()
	} else {
		s.name = unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port, Addr: addr.As16(), Scope_id: uint32(to.index)}
		s.control = (&ipv6.ControlMessage{IfIndex: to.index, Src: source.AsSlice()}).Marshal()
	}
	var err error
	if s.fd, err = unix.Socket(int(s.name.Family), unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, err
	}
	// Nobody reads what is sent to this socket's port, and it would take the room of the timestamps.
	deaf := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	err = errors.Join(unix.SetsockoptInt(s.fd, level, loop, 0), unix.SetsockoptSockFprog(s.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &deaf),
		unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_TX_SOFTWARE|unix.SOF_TIMESTAMPING_SOFTWARE))
	if err != nil {
		return nil, errors.Join(err, unix.Close(s.fd))
	}
	return s, nil
}

// send keeps to the link whatever the routes say, and tells the kernel that the
// neighbour is there: the mesh layer checks that itself, and probes cost airtime.
func (s *sender) send(data []byte, flags uintptr) error {
	vector := unix.Iovec{Base: unsafe.SliceData(data)}
	vector.SetLen(len(data))
	header := unix.Msghdr{Name: (*byte)(unsafe.Pointer(&s.name)), Namelen: unix.SizeofSockaddrInet6, Iov: &vector, Iovlen: 1, Control: &s.control[0]}
	header.SetControllen(len(s.control))
	_, _, errno := unix.RawSyscall(unix.SYS_SENDMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&header)), flags|unix.MSG_CONFIRM|unix.MSG_DONTROUTE)
	if errno != 0 {
		return errno
	}
	return nil
}

func (t *Transport) discard(s *sender) {
	_ = unix.Close(s.fd)
	delete(t.senders, s.destination)
	t.waiting = slices.DeleteFunc(t.waiting, func(other *sender) bool { return other == s })
}

// msgProbe is MSG_PROBE, which makes an empty send confirm without transmitting.
const msgProbe = unix.MSG_PROXY

// tidy closes idle sockets and confirms the other neighbours anew. The kernel
// probes one that was not confirmed after the packet that woke its entry.
func (t *Transport) tidy() {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.cfg.Clock.Now()
	for _, s := range t.senders {
		if now.Sub(s.used) > senderLife {
			t.discard(s)
		} else if s.addr.IsValid() {
			_ = s.send(nil, msgProbe) // at worst the kernel sends its probe
		}
	}
}

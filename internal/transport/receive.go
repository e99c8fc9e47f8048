package transport

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// inbox is the memory for one recvmsg, and what its control messages said.
type inbox struct {
	data    [2048]byte // a returned frame includes its link and IP headers
	control [32]uint64 // of words, for their alignment
	source  unix.RawSockaddrInet6
	vector  unix.Iovec
	header  unix.Msghdr

	wall      int64 // the kernel's timestamp, or zero
	index     int
	to        netip.Addr
	overflows uint32
}

// read takes one packet without waiting. A quiet call bypasses the Go scheduler,
// which would otherwise wake its monitor thread for every packet.
func (b *inbox) read(fd uintptr, flags uintptr, quiet bool) ([]byte, unix.Errno) {
	control := (*[unsafe.Sizeof(b.control)]byte)(unsafe.Pointer(&b.control))
	b.vector.Base = &b.data[0]
	b.vector.SetLen(len(b.data))
	b.header = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&b.source)), Namelen: unix.SizeofSockaddrInet6, Iov: &b.vector, Iovlen: 1, Control: &control[0]}
	b.header.SetControllen(len(control))
	var n uintptr
	var errno unix.Errno
	if quiet {
		n, _, errno = unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&b.header)), flags)
	} else {
		n, _, errno = unix.Syscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&b.header)), flags)
	}
	if errno != 0 {
		return nil, errno
	}
	b.parse(control[:b.header.Controllen])
	return b.data[:n], 0
}

func (b *inbox) parse(control []byte) {
	b.wall, b.index, b.to = 0, 0, netip.Addr{}
	for len(control) >= unix.SizeofCmsghdr {
		h, body, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil || len(body) == 0 {
			return
		}
		control = rest
		switch p := unsafe.Pointer(&body[0]); [2]int32{h.Level, h.Type} {
		case [2]int32{unix.SOL_SOCKET, unix.SCM_TIMESTAMPNS}, [2]int32{unix.SOL_SOCKET, unix.SCM_TIMESTAMPING}:
			b.wall = (*unix.Timespec)(p).Nano()
		case [2]int32{unix.SOL_SOCKET, unix.SO_RXQ_OVFL}:
			b.overflows = binary.NativeEndian.Uint32(body)
		case [2]int32{unix.IPPROTO_IPV6, unix.IPV6_PKTINFO}:
			info := (*unix.Inet6Pktinfo)(p)
			b.index, b.to = int(info.Ifindex), netip.AddrFrom16(info.Addr)
		case [2]int32{unix.IPPROTO_IP, unix.IP_PKTINFO}:
			info := (*unix.Inet4Pktinfo)(p)
			b.index, b.to = int(info.Ifindex), netip.AddrFrom4(info.Addr)
		}
	}
}

func (b *inbox) from() netip.Addr {
	if b.source.Family == unix.AF_INET {
		return netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&b.source)).Addr)
	}
	return netip.AddrFrom16(b.source.Addr)
}

const (
	// quietStreak is how many packets in a row are read behind the scheduler's back.
	// In a longer run it must get the chance to run other goroutines.
	quietStreak = 16
	// longStreak is how many are read before the socket is let go, which closing waits for.
	longStreak = 256
)

// Receive hands over each packet, on the calling goroutine, until StopReceiving.
func (t *Transport) Receive(deliver func(proto.Incoming)) error {
	b := new(inbox)
	var failure error
	drain := func(fd uintptr) bool {
		for streak := range longStreak {
			data, errno := b.read(fd, 0, streak < quietStreak)
			switch errno {
			case 0:
				if in, ok := t.accept(b, data); ok {
					deliver(in)
				}
			case unix.EAGAIN:
				return false
			case unix.EINTR:
			default:
				failure = fmt.Errorf("receiving a packet: %w", errno)
				return true
			}
		}
		return true
	}
	for {
		if closed := t.raw.Read(drain) != nil; closed || failure != nil {
			return failure
		}
	}
}

func (t *Transport) accept(b *inbox, data []byte) (proto.Incoming, bool) {
	in := proto.Incoming{Interface: b.index, From: b.from(), Multicast: b.to.IsMulticast(), Data: data}
	at, steady, now := t.cfg.Clock.FromWall(b.wall)
	// A stamp from before a step of the wall clock is lost. The present is
	// later than the truth, which is the side that users of At allow for.
	if in.At = now; steady <= at && at < now {
		in.At = at
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stats.Overflows = uint64(b.overflows)
	if t.usable(in.Interface) == nil || len(data) > proto.MaxPacket ||
		in.Multicast && b.to != t.cfg.Group.Addr() || in.From.Is6() && !in.From.IsLinkLocalUnicast() {
		t.stats.Foreign++
		return in, false
	}
	if s := t.senders[destination{in.Interface, in.From}]; s != nil {
		s.used = in.At
	}
	return in, true
}

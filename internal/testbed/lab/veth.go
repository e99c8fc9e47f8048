package lab

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// The interfaces of a node.
const (
	RadioInterface = "wlan0"
	WiredInterface = "eth0" // only on wired nodes
)

// A network is told apart by one byte of its MAC and IPv4 addresses.
const (
	radioNet = 76
	wiredNet = 77
)

func macOf(network byte, node int) net.HardwareAddr {
	return net.HardwareAddr{0x02, 0, 0, network, byte((node + 1) >> 8), byte(node + 1)}
}

// nodeOf undoes macOf. It gives a negative number for any other address.
func nodeOf(network byte, mac []byte) int {
	if [4]byte(mac) != [4]byte{0x02, 0, 0, network} {
		return -1
	}
	return int(mac[4])<<8 + int(mac[5]) - 1
}

func ipOf(network byte, node int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, network, byte((node + 1) >> 8), byte(node + 1)})
}

// plug gives a node an interface: one end of a veth pair. The other end is in
// the hub, where the air has a packet socket on it.
func (l *Lab) plug(n *Node, name string, network byte) error {
	far := fmt.Sprintf("n%d-%s", n.Index, name)
	err := n.ns.do(func() error {
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name, veth.HardwareAddr, veth.MTU = name, macOf(network, n.Index), l.cfg.MTU
		veth.PeerName, veth.PeerNamespace = far, netlink.NsFd(l.hub.handle)
		if err := netlink.LinkAdd(veth); err != nil {
			return err
		}
		if err := disableChecksumOffload(name); err != nil {
			return err
		}
		address := &net.IPNet{IP: ipOf(network, n.Index).AsSlice(), Mask: net.CIDRMask(16, 32)}
		if err := netlink.AddrAdd(veth, &netlink.Addr{IPNet: address}); err != nil {
			return err
		}
		return netlink.LinkSetUp(veth)
	})
	if err == nil {
		err = l.hub.do(func() error {
			socket, err := openPacketSocket(far)
			if err != nil {
				return err
			}
			return l.air.attach(port{n.Index, network == wiredNet}, socket)
		})
	}
	if err != nil {
		return fmt.Errorf("give %s its %s: %w", n.Name, name, err)
	}
	return nil
}

// disableChecksumOffload makes the kernel fill in checksums. A veth leaves them
// to hardware that it does not have, and a copy of such a frame is refused.
func disableChecksumOffload(name string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *[2]uint32 // struct ethtool_value
		_    [24]byte   // the rest of struct ifreq
	}{data: &[2]uint32{unix.ETHTOOL_STXCSUM, 0}}
	copy(request.name[:], name)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return fmt.Errorf("turn checksum offload off: %w", errno)
	}
	return nil
}

func openPacketSocket(name string) (int, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return 0, err
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return 0, err
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open a packet socket: %w", err)
	}
	everyProtocol := [2]byte{0, unix.ETH_P_ALL} // in network order
	address := unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(everyProtocol[:]), Ifindex: link.Attrs().Index}
	if err := unix.Bind(fd, &address); err != nil {
		unix.Close(fd)
		return 0, fmt.Errorf("bind a packet socket: %w", err)
	}
	return fd, nil
}

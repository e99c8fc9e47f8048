package pcap

import (
	"encoding/binary"
	"net/netip"
)

// Datagram is the UDP in a frame.
type Datagram struct {
	From    netip.Addr
	To      netip.AddrPort
	Payload []byte
	Size    int // of the payload as it was sent; more than was captured if the capture cut it
}

// UDP returns the frame's datagram, or nil if it has none. It fails for a link type that it cannot read.
func (f Frame) UDP() (*Datagram, error) {
	const protocolUDP, fragmentBits = 17, 0x3fff
	ip, err := f.ip()
	var from, to netip.Addr
	var udp []byte
	switch {
	case len(ip) >= 40 && ip[0]>>4 == 6 && ip[6] == protocolUDP:
		from, to, udp = netip.AddrFrom16([16]byte(ip[8:])), netip.AddrFrom16([16]byte(ip[24:])), ip[40:]
	case len(ip) >= 20 && ip[0]>>4 == 4 && ip[9] == protocolUDP && binary.BigEndian.Uint16(ip[6:])&fragmentBits == 0:
		from, to, udp = netip.AddrFrom4([4]byte(ip[12:])), netip.AddrFrom4([4]byte(ip[16:])), ip[min(int(ip[0]&15)*4, len(ip)):]
	}
	if len(udp) < 8 {
		return nil, err
	}
	size := max(int(binary.BigEndian.Uint16(udp[4:]))-8, 0)
	return &Datagram{from, netip.AddrPortFrom(to, binary.BigEndian.Uint16(udp[2:])), udp[8:min(8+size, len(udp))], size}, nil
}

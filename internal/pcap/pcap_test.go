package pcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

var at = time.Unix(1_800_000_000, 123_456_000)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// datagram is made by gopacket, so that these tests do not share the reader's mistakes.
func datagram(below ...gopacket.SerializableLayer) []byte {
	out := gopacket.NewSerializeBuffer()
	all := append(below, &layers.UDP{SrcPort: 1, DstPort: 6268}, gopacket.Payload("hi"))
	must(0, gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true}, all...))
	return out.Bytes()
}

func ethernet(kind layers.EthernetType) *layers.Ethernet {
	return &layers.Ethernet{SrcMAC: make([]byte, 6), DstMAC: make([]byte, 6), EthernetType: kind}
}

func ipv6() *layers.IPv6 {
	return &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolUDP, SrcIP: net.ParseIP("fe80::1"), DstIP: net.ParseIP("ff12::1")}
}

func captures(link layers.LinkType, frame []byte) map[string][]byte {
	info := gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(frame), Length: len(frame)}
	var micro, nano, blocks bytes.Buffer
	for _, w := range []*pcapgo.Writer{pcapgo.NewWriter(&micro), pcapgo.NewWriterNanos(&nano)} {
		must(0, errors.Join(w.WriteFileHeader(MaxFrame, link), w.WritePacket(info, frame)))
	}
	w := must(pcapgo.NewNgWriter(&blocks, link))
	must(0, errors.Join(w.WritePacket(info, frame), w.Flush()))
	var big []byte
	for _, word := range []uint32{magicMicro, 2<<16 | 4, 0, 0, MaxFrame, uint32(link), 1_800_000_000, 123_456, uint32(len(frame)), uint32(len(frame))} {
		big = binary.BigEndian.AppendUint32(big, word)
	}
	return map[string][]byte{"micro": micro.Bytes(), "nano": nano.Bytes(), "pcapng": blocks.Bytes(), "big-endian": append(big, frame...)}
}

func readAll(file []byte) (found []*Datagram, last Frame, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var f Frame
		if f, err = r.Next(); err == nil {
			var d *Datagram
			d, err = f.UDP()
			found, last = append(found, d), f
		}
	}
	return found, last, err
}

func TestEveryFormatAndLinkType(t *testing.T) {
	ipv4 := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, 0, 0, 1}, DstIP: net.IP{239, 0, 0, 1}}
	for _, c := range []struct {
		link  layers.LinkType
		frame []byte
	}{
		{layers.LinkTypeEthernet, datagram(ethernet(layers.EthernetTypeIPv6), ipv6())},
		{layers.LinkTypeEthernet, datagram(ethernet(layers.EthernetTypeIPv4), ipv4)}, // padded to 60 bytes
		{layers.LinkTypeEthernet, datagram(ethernet(layers.EthernetTypeDot1Q), &layers.Dot1Q{Type: layers.EthernetTypeIPv6}, ipv6())},
		{layers.LinkTypeRaw, datagram(ipv6())},
		{layers.LinkTypeLinuxSLL, slices.Concat(make([]byte, 14), []byte{0x86, 0xdd}, datagram(ipv6()))},
		{layers.LinkTypeLinuxSLL2, slices.Concat([]byte{0x86, 0xdd}, make([]byte, 18), datagram(ipv6()))},
	} {
		for format, file := range captures(c.link, c.frame) {
			found, frame, err := readAll(file)
			if !errors.Is(err, io.EOF) || len(found) != 1 || found[0] == nil {
				t.Fatalf("%v in %s: %v, %v", c.link, format, found, err)
			}
			if d := found[0]; string(d.Payload) != "hi" || d.To.Port() != 6268 || !d.To.Addr().IsMulticast() || !frame.At.Equal(at) {
				t.Errorf("%v in %s: %+v at %v", c.link, format, d, frame.At)
			}
			if _, _, err := readAll(file[:len(file)-1]); !errors.Is(err, ErrCutShort) {
				t.Errorf("%v in %s, less a byte: %v", c.link, format, err)
			}
		}
	}
}

func TestOthersReadWhatIsWritten(t *testing.T) {
	frame := datagram(ethernet(layers.EthernetTypeIPv6), ipv6())
	r := must(pcapgo.NewReader(bytes.NewReader(append(Header(), Record(at, frame)...))))
	data, info, err := r.ReadPacketData()
	if err != nil || !bytes.Equal(data, frame) || !info.Timestamp.Equal(at) || r.LinkType() != layers.LinkTypeEthernet {
		t.Errorf("%x, %+v, %v", data, info, err)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{"", "not a pcap"},
		{"12:00:00.1 IP6 fe80::1 > ff12::1: UDP", "not a pcap"},
		{string(append(Header(), words(0, 0, 1<<31, 0)...)), "damaged"},
		{string(captures(layers.LinkTypeIEEE80211Radio, []byte{0})["nano"]), "monitor mode"},
	} {
		if _, _, err := readAll([]byte(c[0])); !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: got %v, want %q", c[0], err, c[1])
		}
	}
}

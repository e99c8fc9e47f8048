// Package pcap writes and reads packet captures. It does without gopacket, whose
// tables would be built at every start of the daemon.
package pcap

import (
	"encoding/binary"
	"time"
)

const (
	magicMicro = 0xa1b2c3d4
	magicNano  = 0xa1b23c4d

	// MaxFrame is the longest frame in a capture, as in libpcap.
	MaxFrame = 256 << 10
)

// The link types that UDP can be found in.
const (
	linkEthernet = 1
	linkRaw      = 101
	linkCooked   = 113 // of tcpdump -i any
	linkCooked2  = 276
)

// Header returns the start of a pcap file of Ethernet frames.
func Header() []byte {
	const version = 2 | 4<<16
	return words(magicNano, version, 0, 0, MaxFrame, linkEthernet)
}

// Record returns a frame as it stands in that file.
func Record(at time.Time, frame []byte) []byte {
	size := uint32(len(frame))
	return append(words(uint32(at.Unix()), uint32(at.Nanosecond()), size, size), frame...)
}

func words(values ...uint32) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, v)
	}
	return data
}

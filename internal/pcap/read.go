package pcap

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"time"
)

// The blocks and options of pcapng that matter here.
const (
	blockSection   = 0x0a0d0d0a
	blockInterface = 1
	blockPacket    = 6
	magicOrder     = 0x1a2b3c4d
	optionTicks    = 9

	maxBlock      = 16 << 20
	maxInterfaces = 4096
)

var (
	errFormat  = errors.New("it is not a pcap or pcapng file: make one with 'manetd lab run --pcap' or 'tcpdump -w', and unpack it if it is compressed")
	errDamaged = errors.New("it is damaged from here on: copy it again, in binary mode")
	// ErrCutShort is what a capture that was not closed may end with.
	ErrCutShort = errors.New("it ends in the middle of a packet")
)

// Frame is one captured frame.
type Frame struct {
	At   time.Time
	Data []byte
	link uint16
}

type source struct {
	link           uint16
	ticksPerSecond uint64
}

// Reader reads pcap and pcapng, in either byte order.
type Reader struct {
	in      *bufio.Reader
	order   binary.ByteOrder
	blocks  bool // pcapng
	sources []source
}

// NewReader reads the start of a capture.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReader(in)}
	head, err := r.in.Peek(24)
	if errors.Is(err, io.EOF) {
		return nil, errFormat
	}
	if err != nil {
		return nil, err
	}
	for _, r.order = range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		magic := r.order.Uint32(head)
		if r.blocks = magic == blockSection; r.blocks {
			return r, nil
		}
		if ticks := map[uint32]uint64{magicMicro: 1e6, magicNano: 1e9}[magic]; ticks != 0 {
			r.sources = []source{{uint16(r.order.Uint32(head[20:])), ticks}}
			_, err := r.in.Discard(len(head))
			return r, err
		}
	}
	return nil, errFormat
}

// Next returns the next frame, or io.EOF.
func (r *Reader) Next() (Frame, error) {
	for {
		if _, err := r.in.Peek(1); err != nil {
			return Frame{}, err
		}
		if !r.blocks {
			return r.record()
		}
		if f, err := r.block(); err != nil || f.Data != nil {
			return f, err
		}
	}
}

func (r *Reader) take(size, limit uint32) ([]byte, error) {
	if size > limit {
		return nil, errDamaged
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r.in, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCutShort
	}
	return data, err
}

func (r *Reader) record() (Frame, error) {
	head, err := r.take(16, MaxFrame)
	if err != nil {
		return Frame{}, err
	}
	s := r.sources[0]
	data, err := r.take(r.order.Uint32(head[8:]), MaxFrame)
	return s.frame(uint64(r.order.Uint32(head))*s.ticksPerSecond+uint64(r.order.Uint32(head[4:])), data), err
}

// block returns a frame without data for a block that is not a packet.
func (r *Reader) block() (Frame, error) {
	head, err := r.take(12, maxBlock) // kind, size, and a first word that may tell the byte order
	if err != nil {
		return Frame{}, err
	}
	if r.order.Uint32(head) == blockSection {
		if r.order, r.sources = binary.LittleEndian, nil; r.order.Uint32(head[8:]) != magicOrder {
			r.order = binary.BigEndian
		}
	}
	rest, err := r.take(r.order.Uint32(head[4:])-12, maxBlock) // a size under 12 wraps past the limit
	if err != nil {
		return Frame{}, err
	}
	switch r.order.Uint32(head) {
	case blockInterface:
		if len(rest) < 8 || len(r.sources) == maxInterfaces {
			return Frame{}, errDamaged
		}
		r.sources = append(r.sources, source{r.order.Uint16(head[8:]), r.ticks(rest[4 : len(rest)-4])})
	case blockPacket:
		index := r.order.Uint32(head[8:])
		if len(rest) < 20 || index >= uint32(len(r.sources)) || r.order.Uint32(rest[8:]) > uint32(len(rest)-20) {
			return Frame{}, errDamaged
		}
		ticks := uint64(r.order.Uint32(rest))<<32 | uint64(r.order.Uint32(rest[4:]))
		return r.sources[index].frame(ticks, rest[16:][:r.order.Uint32(rest[8:])]), nil
	}
	return Frame{}, nil
}

// ticks finds an interface's ticks per second among its options.
func (r *Reader) ticks(options []byte) uint64 {
	for len(options) > 4 {
		code, size := r.order.Uint16(options), int(r.order.Uint16(options[2:]))
		if exponent := options[4]; code == optionTicks {
			if exponent&0x80 != 0 {
				return 1 << min(exponent&0x7f, 63)
			}
			ticks := uint64(1)
			for range min(exponent, 19) {
				ticks *= 10
			}
			return ticks
		}
		options = options[min(4+(size+3)&^3, len(options)):]
	}
	return 1e6
}

func (s source) frame(ticks uint64, data []byte) Frame {
	high, low := bits.Mul64(ticks%s.ticksPerSecond, 1e9)
	nanos, _ := bits.Div64(high, low, s.ticksPerSecond)
	return Frame{time.Unix(int64(ticks/s.ticksPerSecond), int64(nanos)), data, s.link}
}

// ip returns a frame's IP packet, or nil if it holds something else.
func (f Frame) ip() ([]byte, error) {
	var typeAt, header int
	switch f.link {
	case linkRaw:
		return f.Data, nil
	case linkEthernet:
		typeAt, header = 12, 14
	case linkCooked:
		typeAt, header = 14, 16
	case linkCooked2:
		typeAt, header = 0, 20
	default:
		return nil, fmt.Errorf("its link type is %d: capture on the mesh interface itself, and not in monitor mode", f.link)
	}
	const ipv4, ipv6, vlan = 0x0800, 0x86dd, 0x8100
	for ; len(f.Data) >= header; typeAt, header = header+2, header+4 {
		if kind := binary.BigEndian.Uint16(f.Data[typeAt:]); kind == ipv4 || kind == ipv6 {
			return f.Data[header:], nil
		} else if kind != vlan {
			break
		}
	}
	return nil, nil
}

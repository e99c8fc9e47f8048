package proto

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

// Version is the first byte of every packet.
const Version = 1

// MaxContent is how many bytes of messages a packet holds: all but the version,
// the boot id, a counter of up to 2^49, and the tag.
const MaxContent = MaxPacket - 1 - 8 - 7 - chacha20poly1305.Overhead

// ErrVersion marks a packet of another protocol, or of a far later release.
var ErrVersion = errors.New("unknown packet version")

// Packet is a sealed packet whose clear header has been read.
type Packet struct {
	Boot    BootID
	Counter uint64
	header  []byte
	sealed  []byte
}

// ParsePacket reads a packet's header, which is not to be trusted until Open.
func ParsePacket(data []byte) (Packet, error) {
	r := Reader{rest: data}
	if r.Byte() != Version {
		return Packet{}, ErrVersion
	}
	p := Packet{Boot: BootID(r.Uint64()), Counter: r.Uint(), sealed: r.Rest()}
	if len(p.sealed) < chacha20poly1305.Overhead || len(data) > MaxPacket {
		return Packet{}, ErrMalformed
	}
	p.header = data[:len(data)-len(p.sealed)]
	return p, nil
}

// Seal seals and opens the packets of one boot under one mesh key. Each boot
// has a key of its own, so its counter is a nonce that never repeats.
type Seal struct {
	boot  BootID
	aead  cipher.AEAD
	nonce [chacha20poly1305.NonceSize]byte
}

// NewSeal derives the boot's key from the mesh key.
func NewSeal(key Key, boot BootID) *Seal {
	derived, err := hkdf.Key(sha256.New, key[:], binary.BigEndian.AppendUint64(nil, uint64(boot)), "manetd packet 1", chacha20poly1305.KeySize)
	if err != nil {
		panic(err) // only for a length that SHA-256 cannot give
	}
	aead, err := chacha20poly1305.New(derived)
	if err != nil {
		panic(err) // only for a key of the wrong length
	}
	return &Seal{boot: boot, aead: aead}
}

// Close returns the packet that carries the content.
func (s *Seal) Close(counter uint64, content []byte) []byte {
	w := make(Writer, 0, MaxPacket-MaxContent+len(content))
	w.Byte(Version)
	w.Uint64(uint64(s.boot))
	w.Uint(counter)
	binary.BigEndian.PutUint64(s.nonce[4:], counter)
	return append(w, s.aead.Seal(w[len(w):], s.nonce[:], content, w)...)
}

// Open returns a packet's content in new memory, unless it was changed or
// sealed under another key.
func (s *Seal) Open(p Packet) (content []byte, ok bool) {
	binary.BigEndian.PutUint64(s.nonce[4:], p.Counter)
	content, err := s.aead.Open(nil, s.nonce[:], p.sealed, p.header)
	return content, err == nil
}

// Package station finds the other fixed stations on a wired network, and notices
// when they fail, with hashicorp/memberlist. It is host code: the node is only told
// the outcome, and nothing safe rests on that.
package station

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"manetd/internal/proto"
)

// leaveLimit is how long a station that stops tries to say so.
const leaveLimit = time.Second

// Config is one station's part in a pool.
type Config struct {
	ID      proto.NodeID
	Address netip.AddrPort // on the wired interface, with its zone if it is link-local
	Keys    []proto.Key    // the mesh's; the first seals
	Log     *slog.Logger
}

// Pool is the stations of one wired network.
type Pool struct {
	list    *memberlist.Memberlist
	port    uint16
	changed chan struct{}
}

// Open starts a pool that has only this station.
func Open(cfg Config) (*Pool, error) {
	keyring, err := deriveKeyring(cfg.Keys)
	if err != nil {
		return nil, err
	}
	transport, err := listen(cfg.Address)
	if err != nil {
		return nil, err
	}
	p := &Pool{port: cfg.Address.Port(), changed: make(chan struct{}, 1)}
	c := memberlist.DefaultLANConfig()
	// memberlist refuses a known name at a new address, so each Open takes a new one.
	c.Name = fmt.Sprintf("%v-%x", cfg.ID, time.Now().UnixNano())
	c.Transport, c.Keyring, c.Events, c.BindPort = transport, keyring, events(p.changed), int(p.port)
	c.Logger = slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug)
	c.TCPTimeout, c.UDPBufferSize, c.EnableCompression = 2*time.Second, proto.MaxPacket, false
	if p.list, err = memberlist.Create(c); err != nil {
		return nil, errors.Join(err, transport.Shutdown())
	}
	return p, nil
}

// deriveKeyring keeps the mesh keys themselves out of a second cipher.
func deriveKeyring(keys []proto.Key) (*memberlist.Keyring, error) {
	if len(keys) == 0 {
		return nil, errors.New("stations need a mesh key")
	}
	derived := make([][]byte, len(keys))
	for i, key := range keys {
		var err error
		if derived[i], err = hkdf.Key(sha256.New, key[:], nil, "manetd stations 1", len(key)); err != nil {
			return nil, err
		}
	}
	return memberlist.NewKeyring(derived, derived[0])
}

// Join merges this pool with that of the station at an address.
func (p *Pool) Join(station netip.Addr) error {
	_, err := p.list.Join([]string{netip.AddrPortFrom(station.WithZone(""), p.port).String()})
	return err
}

// Changed signals that Alive may have changed.
func (p *Pool) Changed() <-chan struct{} { return p.changed }

// Alive returns the stations that have not failed or left, this one included.
func (p *Pool) Alive() []proto.NodeID {
	var ids []proto.NodeID
	for _, member := range p.list.Members() {
		hex, _, _ := strings.Cut(member.Name, "-")
		if id, err := strconv.ParseUint(hex, 16, 32); err == nil {
			ids = append(ids, proto.NodeID(id))
		}
	}
	return ids
}

// Close tells the others, if it can, and stops.
func (p *Pool) Close() error { return errors.Join(p.list.Leave(leaveLimit), p.list.Shutdown()) }

// events must not call back into memberlist, which holds its lock.
type events chan<- struct{}

func (e events) NotifyJoin(n *memberlist.Node)  { e.NotifyUpdate(n) }
func (e events) NotifyLeave(n *memberlist.Node) { e.NotifyUpdate(n) }

func (e events) NotifyUpdate(*memberlist.Node) {
	select {
	case e <- struct{}{}:
	default:
	}
}

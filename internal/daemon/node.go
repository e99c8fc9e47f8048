package daemon

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"manetd/internal/build"
	"manetd/internal/config"
	"manetd/internal/geo"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/query"
	"manetd/internal/transport"
)

// nodeConfig is all that the node is told.
func (d *Daemon) nodeConfig(now proto.Time, keys []proto.Key) node.Config {
	var boot [8]byte
	var seed [32]byte
	rand.Read(boot[:])
	rand.Read(seed[:])
	return node.Config{
		Name:      d.Config.Name,
		Boot:      proto.BootID(max(binary.BigEndian.Uint64(boot[:]), 1)),
		Seed:      seed,
		Keys:      keys,
		Log:       d.Log,
		Backbone:  d.Config.Backbone,
		Voters:    d.Config.Voters,
		StateID:   d.store.ID(),
		DiskFault: d.store.Fault(),
		Query:     query.Config{Version: build.Version()},
		Geo:       geo.Config{Range: d.Config.RadioRange, Slot: d.Config.GeoSlot},
		WallClock: int64(now) + d.Clock.WallOffset(),
		Clashed:   sync.OnceFunc(func() { close(d.clashed) }),
	}
}

// resolveName fills in the host name or the radio's address. It waits for a
// radio that is not there yet.
func (d *Daemon) resolveName(ctx context.Context) (string, error) {
	name := d.Config.Name
	if name == "" {
		host, err := os.Hostname()
		if err == nil {
			err = proto.CheckName("host", host)
		}
		if err != nil {
			return "", fmt.Errorf("%w; or give --name", err)
		}
		return host, nil
	}
	if !strings.Contains(name, config.MACPlaceholder) {
		return name, nil
	}
	globs := d.Config.Interfaces
	if len(globs) == 0 {
		globs = d.Config.Wired
	}
	for first := true; ; first = false {
		mac, err := transport.HardwareAddress(globs)
		if err != nil {
			return "", fmt.Errorf("looking for the address that %s stands for: %w", config.MACPlaceholder, err)
		}
		if slices.ContainsFunc(mac, func(b byte) bool { return b != 0 }) {
			return strings.ReplaceAll(name, config.MACPlaceholder, hex.EncodeToString(mac)), nil
		}
		if first {
			d.Log.Warn("waiting for the interface whose address is in this node's name", "interface", strings.Join(globs, ","))
		}
		d.notify("STATUS=waiting for the interface whose address is in this node's name\nEXTEND_TIMEOUT_USEC=10000000")
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

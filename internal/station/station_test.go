package station

import (
	"encoding/binary"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/vishvananda/netlink"

	"manetd/internal/proto"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

var noSandbox error

func TestMain(m *testing.M) {
	noSandbox = sandbox.Enter()
	os.Exit(m.Run())
}

func TestAStrangersStreamIsCutShort(t *testing.T) {
	need.NoError(t, "network namespaces", noSandbox)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}))
	open := func(id proto.NodeID, address string) *Pool {
		p, err := Open(Config{ID: id, Address: netip.MustParseAddrPort(address), Keys: []proto.Key{{1}}, Log: slog.New(slog.DiscardHandler)})
		must(err)
		t.Cleanup(func() { must(p.list.Shutdown()) })
		return p
	}
	a, b := open(1, "127.0.0.1:7946"), open(2, "127.0.0.2:7946")

	conn, err := net.Dial("tcp", "127.0.0.1:7946")
	must(err)
	defer conn.Close()
	const encrypted, size = 10, 20 << 20 // memberlist's type of message, and its own limit
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32([]byte{encrypted}, size), make([]byte, size)...)); err == nil {
		t.Errorf("%d bytes were taken from a stranger", size)
	}
	if must(b.Join(netip.MustParseAddr("127.0.0.1"))); len(b.Alive()) != 2 {
		t.Errorf("afterwards a has %v, and b %v", a.Alive(), b.Alive())
	}
}

// Package fuzz_test fuzzes, as one target, the small readers of what people and
// other programs give us. Packets, state and traces have targets of their own.
package fuzz_test

import (
	"bytes"
	"compress/flate"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/config"
	"manetd/internal/decode"
	"manetd/internal/device"
	"manetd/internal/gpsd"
	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/pcap"
	"manetd/internal/proto"
	"manetd/internal/query"
	"manetd/internal/testbed/budget"
	"manetd/internal/testbed/mobility"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

// The first byte of an input names its reader.
const (
	asConfig = iota
	asKeys
	asScenario
	asSettings
	asFilter
	asValue
	asCapture
	asPacket
	asGPSD
	asScrape
	readers
)

func FuzzInput(f *testing.F) {
	addSeeds(f)
	file := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) == 0 {
			return
		}
		budget.Limit(t, 128)
		switch data := input[1:]; input[0] % readers {
		case asConfig:
			must(t, os.WriteFile(file, data, 0o600))
			if c, err := config.Load(file, nil); err == nil && (!c.Endpoint().Addr().IsMulticast() || c.Settings()["port"] == "0") {
				t.Errorf("accepted %+v", c)
			}
		case asKeys:
			must(t, os.WriteFile(file, data, 0o600))
			if keys, err := config.ReadKeys(file); err == nil && (len(keys) == 0 || len(keys) > proto.MaxKeys) {
				t.Errorf("accepted %d keys", len(keys))
			}
		case asScenario:
			if s, err := scenario.Parse("s.toml", data); err == nil {
				build(t, s)
			}
		case asSettings:
			if s := scenario.Default(); s.Set(strings.Split(string(data), "\n")...) == nil {
				build(t, s)
			}
		case asFilter:
			ask(t, string(data), `{"kg":2,"to":null,"tags":["x","y"]}`)
		case asValue:
			ask(t, "len(cargo) > 0", string(data))
		case asCapture:
			readCapture(t, data)
		case asPacket:
			open(t, proto.NewSeal(sim.MeshKey, 7).Close(1, data))
		case asGPSD:
			_ = gpsd.Read(bytes.NewReader(data), func(p device.Point) { must(t, p.Check()) })
		case asScrape:
			_, _ = metrics.New(func(func(*node.Node)) {}).Unpack(data)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, s *scenario.Scenario) {
	if s.Movement.Trace != "" || s.Nodes.Count > 100 {
		return // another file, or rightly slow
	}
	w, err := s.Build()
	if err != nil {
		return
	}
	for i, e := range w.Events {
		if w.Describe(e) == "" || e.At < 0 || i > 0 && e.At < w.Events[i-1].At {
			t.Fatalf("event %d is %+v", i, e)
		}
	}
	points, _ := mobility.NewField(w.Plan).Positions(w.LoadStart + time.Second)
	for _, p := range points {
		if math.IsNaN(p.X+p.Y) || math.IsInf(p.X+p.Y, 0) {
			t.Fatalf("a node is at %v", p)
		}
	}
}

// ask runs a filter on a node alone.
func ask(t *testing.T, filter, cargo string) {
	net, open := simtest.New(t, "a", simtest.Voters()), false
	net.Do("a", func(n *node.Node) {
		for _, v := range [][2]string{{"battery", "15.5"}, {"state", `"a && b!"`}, {"armed", "false"}, {"cargo", cargo}} {
			_, _ = n.Query.Set(v[0], []byte(v[1]), 0)
		}
		_, err := n.Query.Ask(query.Request{Keys: []string{"battery"}, Where: filter, Timeout: time.Second}, func(*query.Result, error) { open = false })
		open = err == nil
	})
	net.Within(2*time.Second, "the query to end", func() bool { return !open })
}

func readCapture(t *testing.T, file []byte) {
	r, err := pcap.NewReader(bytes.NewReader(file))
	for err == nil {
		var frame pcap.Frame
		if frame, err = r.Next(); err != nil {
			return
		}
		if d, _ := frame.UDP(); d != nil && len(d.Payload) > d.Size {
			t.Errorf("a payload of %d bytes in a datagram of %d", len(d.Payload), d.Size)
		} else if d != nil {
			open(t, d.Payload)
		}
	}
}

func open(t *testing.T, packet []byte) {
	for _, m := range decode.New([]proto.Key{sim.MeshKey}).Packet(packet).Messages {
		if text := m.String(); len(m.Within) > 8 || strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("nested past the limit, or not plain text: %q", text)
		}
	}
}

func addSeeds(f *testing.F) {
	add := func(reader byte, data string) { f.Add(append([]byte{reader}, data...)) }
	for pattern, reader := range map[string]byte{"../../configs/scenarios/*.toml": asScenario, "../gpsd/testdata/*.log": asGPSD} {
		files, err := filepath.Glob(pattern)
		must(f, err)
		for _, name := range files {
			data, err := os.ReadFile(name)
			must(f, err)
			add(reader, string(data))
		}
	}
	add(asConfig, "name = 'a{mac}'\ninterface = ['wl*']\nvoters = 'a,b'\nport = 7000\nipv4 = true\nmulticast-group = '239.1.1.1'\nlog-level = 'warn'\n")
	add(asConfig, "position = '47,8'\nradio-range = 1e2\ngeo-slot = '3ms'\nmetrics-listen = ':9'\nkey_file = 'k'\nchrony-socket = '/s'\n")
	add(asKeys, "# keys\n"+strings.Repeat("A", 42)+"E=\r\n"+strings.Repeat("B", 42)+"E= # old\n")
	add(asSettings, "nodes.count=4\nmovement.model=group\nmovement.width=100\nmovement.speed=5\nfaults.rate=1\nbattery=on\nwired.1.nodes=n1,n2")
	add(asSettings, "movement.graph=a-b b>c\nfault.1.kind=crash\nfault.1.at=2s\nfault.1.for=1s\nfault.1.nodes=a\nlock=off")
	add(asFilter, `battery < 20 && cargo.kg in (1, 2) or max(cargo.tags).upper() == values["state"] if armed else -1 > 2 % 3`)
	add(asFilter, `!armed || cargo.get("to", 0) != null and int("12") * abs(-value) // 2 & 1 == len(node.strip())`)
	add(asValue, `{"a": [1, -2.5e3, "\u00e9", true, null]}`)
	add(asPacket, "\x1b\x78"+strings.Repeat("\x1b\x00\x00\x00", 30)) // calls within calls

	var page bytes.Buffer
	packer, _ := flate.NewWriter(&page, flate.NoCompression)
	_, _ = packer.Write([]byte("# TYPE up gauge\nup 1\n"))
	must(f, packer.Close())
	add(asScrape, "\x01"+page.String())

	net := simtest.New(f, "a-b b-c", simtest.Seed(1))
	var last []byte
	sizes := map[int]bool{}
	net.Tap = func(p sim.Packet) {
		packet, _ := proto.ParsePacket(p.Data)
		content, _ := proto.NewSeal(sim.MeshKey, packet.Boot).Open(packet)
		if last = p.Data; !sizes[len(content)/16] {
			sizes[len(content)/16] = true
			add(asPacket, string(content))
		}
	}
	net.Run(2 * time.Second)
	net.Do("a", func(n *node.Node) { n.Broadcast.Publish("t", []byte("news"), func(error) {}) })
	net.Run(time.Second)
	for _, capture := range captures(last) {
		add(asCapture, string(capture))
	}
}

// captures returns a packet as a pcap of Ethernet and a pcapng of raw IPv4.
func captures(packet []byte) [][]byte {
	words := func(values ...int) (w proto.Writer) {
		for _, v := range values {
			w.Uint32(uint32(v))
		}
		return w
	}
	udp := slices.Concat(words(6268, (8+len(packet))<<16), packet, make([]byte, -len(packet)&3))
	v6 := slices.Concat(make([]byte, 12), []byte{0x86, 0xdd}, words(6<<28, 17<<8), make([]byte, 32), udp)
	v4 := slices.Concat(words(0x45<<24, 0, 17<<16, 1, 2), udp)
	return [][]byte{
		slices.Concat(words(0x21b2c3d4|-1<<31, 0x20004, 0, 0, 65535, 1, 1, 1, len(v6), len(v6)), v6),
		slices.Concat(words(0x0a0d0d0a, 28, 0x1a2b3c4d, 1<<16, -1, -1, 28), words(1, 28, 101<<16, 0, 9<<16|1, 9<<24, 28),
			words(6, 32+len(v4), 0, 0, 1, len(v4), len(v4)), v4, words(32+len(v4))),
	}
}

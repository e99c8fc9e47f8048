package lease_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"manetd/internal/flood"
	"manetd/internal/node"
	"manetd/internal/proto"
)

func TestMalformedMessagesAreDropped(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	random := rand.New(rand.NewPCG(1, 1))
	var header proto.Writer
	header.Uint32(uint32(m.at("e").Cluster()))
	for kind := range proto.Kind(255) {
		if kind.Service() != "lease" {
			continue
		}
		// Too short to be any message, or ending in a number that never ends.
		bodies := [][]byte{nil, header[:3], header}
		for range 20 {
			body := append([]byte(nil), header...)
			for range 1 + random.IntN(7) {
				body = append(body, byte(random.Uint32())|0x80)
			}
			bodies = append(bodies, body)
		}
		for _, body := range bodies {
			m.Do("e", func(n *node.Node) {
				n.Flood.Send(kind, body, flood.Options{})
				for _, to := range []string{"a", "b", "c", "d"} {
					n.Route.Send(m.ID(to), kind, body, proto.Normal)
					n.Route.Call(m.ID(to), kind, body, proto.Normal, 50*time.Millisecond, func([]byte, error) {})
				}
			})
			m.Throughout(20*time.Millisecond, "leases", m.allReady)
		}
	}
	if stats := m.at("d").Stats(); stats.Term != 2 || stats.SessionsEnded > 0 || len(m.at("a").Problems()) > 0 {
		t.Errorf("afterwards: %+v, %v", stats, m.at("a").Problems())
	}
}

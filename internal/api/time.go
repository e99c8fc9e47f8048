package api

import (
	"math"
	"net/http"

	"manetd/client"
	"manetd/internal/node"
)

func (s *Server) timeRoutes() {
	s.handle("GET /v1/time", plain(func(w http.ResponseWriter, _ *http.Request) error { return reply(w, s.Time()) }))
}

// Time returns mesh time, and the host's clocks at the same instant.
func (s *Server) Time() client.Time {
	// The clocks are read on the loop, or a correction could come between the two readings.
	return read(s, func(n *node.Node) client.Time {
		host := s.Clock.Read()
		mesh := n.Clock.Read(host.Local)
		t := client.Time{
			Synchronized: mesh.Synchronized, UTC: mesh.UTC, Root: mesh.Root, Epoch: mesh.Epoch,
			MeshUnixNS: mesh.Mesh, ErrorBoundNS: int64(mesh.Bound), LikelyErrorNS: int64(mesh.Likely),
			HostUnixNS: host.Unix, MonotonicNS: host.Monotonic, BoottimeNS: host.Boottime,
			RatePPB: math.Round((1e9+mesh.Rate)*s.Clock.Rate() - 1e9), BoundGrowthPPB: math.Ceil(mesh.Growth) + rateNoise,
		}
		if t.Root == "" {
			t.ErrorBoundNS, t.LikelyErrorNS = client.NoBound, client.NoBound
		}
		return t
	})
}

// rateNoise covers the error of hostclock's Rate, in parts per billion.
const rateNoise = 2000

package node

import (
	"math"

	"manetd/internal/query"
)

// provideDevice offers the battery and the position to queries.
func (n *Node) provideDevice() {
	type position struct {
		Lat float64 `json:"lat"`
		Lon float64 `json:"lon"`
	}
	n.Device.Position.OnChange(query.Provide(n.Query, "position", func() (position, bool) {
		p, known := n.Device.Position.Get()
		return position(p), known
	}))
	n.Device.Battery.OnChange(query.Provide(n.Query, "battery", func() (float64, bool) {
		b, known := n.Device.Battery.Get()
		return math.Round(b.Percent*10) / 10, known
	}))
	n.Device.Battery.OnChange(query.Provide(n.Query, "mains", func() (bool, bool) {
		b, known := n.Device.Battery.Get()
		return b.Mains, known
	}))
}

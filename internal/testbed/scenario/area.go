package scenario

import (
	"errors"
	"time"

	"manetd/internal/proto"
)

// Area is the workload in which nodes publish to circles, each centred where some node is.
type Area struct {
	Topic  string        `toml:"topic"`
	Rate   float64       `toml:"rate" max:"1000"` // Poisson messages per second, all nodes together
	Size   int           `toml:"size" min:"16" max:"65536"`
	Nodes  Names         `toml:"nodes"` // who publishes
	Radius float64       `toml:"radius" min:"0.01" max:"1e7"`
	For    time.Duration `toml:"for" max:"24h"`
}

func (a *Area) defaults() { *a = Area{Topic: "zone", Rate: 1, Size: 200, Radius: 150} }

func (a *Area) check(w *World) error {
	if w.Plan.Fixed() {
		return errors.New("the nodes of a graph have no positions: use a movement model or trace")
	}
	return inKey("topic", proto.CheckName("topic", a.Topic))
}

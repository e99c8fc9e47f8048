package scenario

import (
	"math"
	"time"

	"manetd/internal/testbed/radio"
)

// Link overrides the radio between two nodes.
type Link struct {
	Nodes  Names          `toml:"nodes"`
	OneWay bool           `toml:"one_way"` // only the second hears the first
	State  string         `toml:"state" oneof:"up down"`
	Loss   *float64       `toml:"loss" max:"1"`
	Delay  *time.Duration `toml:"delay"`
}

func (l *Link) check(*World) error {
	if len(l.Nodes) != 2 {
		return keyErrorf("nodes", `a link has two ends: write it like nodes = ["a", "b"]`)
	}
	return nil
}

// Wired is a switched wired network between stations.
type Wired struct {
	Nodes Names         `toml:"nodes"`
	Loss  float64       `toml:"loss" max:"1"`
	Delay time.Duration `toml:"delay"`
}

func (w *Wired) defaults() { w.Delay = 200 * time.Microsecond }

func (w *Wired) check(*World) error {
	if len(w.Nodes) < 2 || len(w.Nodes) > 250 {
		return keyErrorf("nodes", `a wired network joins 2 to 250 nodes: write it like nodes = ["a", "b"]`)
	}
	return nil
}

// NewMedium returns the world's radio and wires as they are at the start.
func (w *World) NewMedium(host radio.Host) *radio.Medium {
	m := radio.New(w.Radio, w.Plan, w.Stream("radio"), host)
	for _, e := range w.Plan.Edges {
		if w.Movement.UseCosts && e.ETX > 0 {
			loss := 1 - 1/math.Sqrt(e.ETX) // ETX counts the loss in both directions
			m.SetLink(radio.Link{From: e.From, To: e.To, Loss: &loss})
			m.SetLink(radio.Link{From: e.To, To: e.From, Loss: &loss})
		}
	}
	for _, l := range w.Link {
		ends := w.Select(l.Nodes)
		state := map[string]radio.LinkState{"up": radio.Up, "down": radio.Down}[l.State]
		link := radio.Link{From: ends[0], To: ends[1], State: state, Loss: l.Loss, Delay: l.Delay}
		m.SetLink(link)
		if link.From, link.To = link.To, link.From; l.OneWay {
			link.State = radio.Down
		}
		m.SetLink(link)
	}
	for _, wire := range w.Wired {
		m.AddWire(radio.Wire{Nodes: w.Select(wire.Nodes), Loss: wire.Loss, Delay: wire.Delay})
	}
	return m
}

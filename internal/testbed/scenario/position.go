package scenario

import (
	"time"

	"manetd/internal/device"
)

// Position puts the field on the earth, and says how the nodes learn their places.
type Position struct {
	Lat     float64       `toml:"lat" min:"-90" max:"90"` // of the field's origin; x runs east from it and y north
	Lon     float64       `toml:"lon" min:"-180" max:"180"`
	Period  time.Duration `toml:"period" min:"10ms" max:"5s"` // between fixes
	Unknown Names         `toml:"unknown"`                    // nodes that get none
}

func (p *Position) defaults() { *p = Position{Lat: 47, Lon: 8, Period: time.Second} }

// Place returns where a point of the field is on the earth.
func (p *Position) Place(x, y float64) device.Point {
	return device.Point{Lat: p.Lat, Lon: p.Lon}.Shift(x, y)
}

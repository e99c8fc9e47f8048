package client

import "fmt"

// The ways to broadcast by location, for PublishOptions.Via.
const (
	ViaDFS = "dfs"
	ViaSF  = "sf"
)

// Area is a circle on the earth.
type Area struct {
	Position         // of its centre
	Metres   float64 `json:"metres"` // its radius
}

func (a Area) String() string { return fmt.Sprintf("%v,%v,%v", a.Lat, a.Lon, a.Metres) }

// AreaDelivery is what a subscriber is told about a message to an area.
type AreaDelivery struct {
	Within          *Area `json:"within,omitempty"`           // nil on any other message
	AgeMS           int64 `json:"age_ms,omitempty"`           // since it was sent
	RemainingMS     int64 `json:"remaining_ms,omitempty"`     // of its duration, if it has one
	PositionUnknown bool  `json:"position_unknown,omitempty"` // this node may be outside
}

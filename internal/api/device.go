package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"manetd/client"
	"manetd/internal/device"
	"manetd/internal/node"
)

// How long a program's reading lasts, unless it says otherwise.
const (
	positionTTL = 30 * time.Second
	batteryTTL  = 5 * time.Minute
	longestTTL  = 24 * time.Hour
)

func (s *Server) deviceRoutes() {
	gaugeRoutes[positionBody](s, "/v1/position", positionTTL, func(n *node.Node) *device.Gauge[device.Point] { return n.Device.Position })
	gaugeRoutes[batteryBody](s, "/v1/battery", batteryTTL, func(n *node.Node) *device.Gauge[device.Battery] { return n.Device.Battery })
}

// The bodies have pointers because a missing number must not be taken for zero.
type (
	positionBody struct {
		Lat *float64 `json:"lat"`
		Lon *float64 `json:"lon"`
	}
	batteryBody struct {
		Percent *float64 `json:"percent"`
		Mains   bool     `json:"mains"`
	}
)

func (b positionBody) value() (device.Point, error) {
	if b.Lat == nil || b.Lon == nil {
		return device.Point{}, errors.New(`lat or lon is missing: send both, as in {"lat": 48.8584, "lon": 2.2945}`)
	}
	p := device.Point{Lat: *b.Lat, Lon: *b.Lon}
	return p, p.Check()
}

func (b batteryBody) value() (device.Battery, error) {
	if b.Percent == nil {
		return device.Battery{}, errors.New(`percent is missing: send it, as in {"percent": 80}`)
	}
	battery := device.Battery{Percent: *b.Percent, Mains: b.Mains}
	return battery, battery.Check()
}

// gaugeRoutes lets programs set and withdraw a reading.
func gaugeRoutes[Body interface{ value() (T, error) }, T comparable](s *Server, path string, usualTTL time.Duration, gauge func(*node.Node) *device.Gauge[T]) {
	s.handle("PUT "+path, func(w http.ResponseWriter, r *http.Request) error {
		p := readParams(r, "ttl")
		ttl := p.duration("ttl", usualTTL, longestTTL)
		body, err := readJSON[Body](w, r)
		if err := cmp.Or(p.err, err); err != nil {
			return err
		}
		value, err := body.value()
		if err != nil {
			return refuse(http.StatusBadRequest, "%v", err)
		}
		s.Do(func(n *node.Node) { gauge(n).Set(device.API, value, ttl) })
		return reply(w, struct{}{})
	})
	s.handle("DELETE "+path, plain(func(w http.ResponseWriter, _ *http.Request) error {
		s.Do(func(n *node.Node) { gauge(n).Clear(device.API) })
		return reply(w, struct{}{})
	}))
}

func positionOf(n *node.Node) *client.PositionReading {
	r, known := n.Device.Position.Reading()
	if !known {
		return nil
	}
	return &client.PositionReading{Position: client.Position(r.Value), Provenance: provenanceOf(n, r)}
}

func batteryOf(n *node.Node) *client.BatteryReading {
	r, known := n.Device.Battery.Reading()
	if !known {
		return nil
	}
	return &client.BatteryReading{Battery: client.Battery(r.Value), Provenance: provenanceOf(n, r)}
}

func provenanceOf[T any](n *node.Node, r device.Reading[T]) client.Provenance {
	return client.Provenance{Source: r.Source.String(), AgeMS: n.Env.Since(r.At).Milliseconds()}
}

package sim

import (
	"time"

	"manetd/internal/device"
	"manetd/internal/node"
)

// SetPosition implements workload.DeviceDriver.
func (s *Sim) SetPosition(index int, p device.Point, ttl time.Duration, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) {
		n.Device.Position.Set(device.API, p, ttl)
		answer(nil)
	})
}

// SetBattery implements workload.DeviceDriver.
func (s *Sim) SetBattery(index int, b device.Battery, ttl time.Duration, done func(string, error)) {
	ask(s, index, done, func(n *node.Node, answer func(string, error)) {
		n.Device.Battery.Set(device.API, b, ttl)
		answer(n.Backbone.Role().String(), nil)
	})
}

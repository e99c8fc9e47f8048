package lab

import (
	"time"

	"manetd/client"
	"manetd/internal/device"
)

// SetPosition implements workload.DeviceDriver.
func (d *Driver) SetPosition(node int, p device.Point, ttl time.Duration, done func(error)) {
	d.command(node, done, func(n *Node) error { return n.Client.SetPosition(d.ctx, client.Position(p), ttl) })
}

// SetBattery implements workload.DeviceDriver.
func (d *Driver) SetBattery(node int, b device.Battery, ttl time.Duration, done func(string, error)) {
	ask(d, node, done, func(n *Node) (string, error) {
		if err := n.Client.SetBattery(d.ctx, client.Battery(b), ttl); err != nil {
			return "", err
		}
		place, err := n.Client.Backbone(d.ctx)
		return place.Role, err
	})
}

package lab

import (
	"time"

	"manetd/client"
	"manetd/internal/area"
	"manetd/internal/geo"
	"manetd/internal/testbed/workload"
)

// PublishVia implements workload.GeoDriver.
func (d *Driver) PublishVia(node int, via geo.Approach, topic string, data []byte, done func(error)) {
	d.command(node, done, func(n *Node) error {
		return n.Client.Publish(d.ctx, topic, data, client.PublishOptions{Via: via.String()})
	})
}

// Fallbacks implements workload.GeoDriver.
func (d *Driver) Fallbacks(node int, done func(int, error)) {
	ask(d, node, done, func(n *Node) (int, error) {
		page, err := n.Client.Metrics(d.ctx, "")
		return int(Metric(page, "manetd_geo_fallbacks_total")), err
	})
}

// PublishWithin implements workload.GeoDriver.
func (d *Driver) PublishWithin(node int, to area.Circle, duration time.Duration, topic string, data []byte, done func(error)) {
	o := client.PublishOptions{Within: &client.Area{Position: client.Position(to.Centre), Metres: to.Radius}, For: duration}
	d.command(node, done, func(n *Node) error { return n.Client.Publish(d.ctx, topic, data, o) })
}

// SubscribeArea implements workload.GeoDriver.
func (d *Driver) SubscribeArea(node int, topic string, on func(workload.TopicEvent, bool)) {
	d.subscribe(node, topic, func(e workload.TopicEvent, m client.Message) {
		if m.Within != nil || e.Live || e.Gap || e.Err != nil {
			on(e, m.PositionUnknown)
		}
	})
}

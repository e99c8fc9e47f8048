package metrics

import (
	"manetd/internal/geo"
	"manetd/internal/node"
)

// No metric gives the position itself, since the TCP listener has no authentication.
func deviceMetrics(p *Page, n *node.Node) {
	_, placed := n.Device.Position.Get()
	p.Flag("position_known", "Whether this node knows where it is.", placed)
	if b, known := n.Device.Battery.Get(); known {
		p.Gauge("battery_ratio", "Charge of the battery, from 0 to 1.", b.Percent/100)
		p.Flag("mains", "Whether this node is on outside power.", b.Mains)
	}
}

func geoMetrics(p *Page, n *node.Node) {
	s := n.Geo.Stats()
	for approach, count := range s.Sent {
		p.Counter("geo_sent_total", "Messages that this node sent by location.", float64(count), "via", geo.Approach(approach).String())
	}
	p.Counter("geo_received_total", "Messages that reached this node by location.", float64(s.Received))
	p.Counter("geo_forwards_total", "Times that this node handed a message to another cell.", float64(s.Forwards))
	for reason, count := range s.Fallbacks {
		p.Counter("geo_fallbacks_total", "Messages meant to go by location that left or arrived by the backbone.", float64(count), "reason", geo.Fallback(reason).String())
	}
}

func areaMetrics(p *Page, n *node.Node) {
	const delivered = "Area messages delivered here."
	s := n.Area.Stats()
	p.Counter("area_published_total", "Area messages sent by this node.", float64(s.Published))
	p.Counter("area_delivered_total", delivered, float64(s.Inside), "position", "inside")
	p.Counter("area_delivered_total", delivered, float64(s.Unknown), "position", "unknown")
	p.Counter("area_fetched_total", "Area messages that this node had to ask a neighbour for.", float64(s.Fetched))
	p.Counter("area_gaps_total", "Area messages for this node that ended before they could be fetched.", float64(s.Gaps))
	p.Gauge("area_standing", "Area messages with a duration that this node knows to be in force.", float64(s.Standing))
}

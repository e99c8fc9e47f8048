package metrics

import (
	"manetd/internal/link"
	"manetd/internal/node"
	"manetd/internal/proto"
)

func linkMetrics(p *Page, n *node.Node) {
	stats := n.Link.Stats()
	p.Counter("frames_sent_total", "Frames sent.", float64(stats.FramesSent))
	p.Counter("frames_received_total", "Frames received.", float64(stats.FramesReceived))
	p.Counter("received_bytes_total", "UDP payload received.", float64(stats.BytesReceived))
	p.Counter("retransmissions_total", "Frames sent again for want of an acknowledgement.", float64(stats.Retransmissions))
	p.Counter("link_failures_total", "Times that a neighbour left all retries unanswered.", float64(stats.Failures))
	onAir := map[string]uint64{}
	for kind, traffic := range stats.ByKind {
		onAir[proto.Kind(kind).Service()] += traffic.Bytes
	}
	for service, bytes := range onAir {
		p.Counter("air_bytes_total", "Bytes sent, with their share of the Ethernet, IP and UDP headers.", float64(bytes), "service", service)
	}
	for cause, count := range stats.Dropped {
		p.Counter("drops_total", "Packets and messages thrown away.", float64(count), "cause", link.Drop(cause).String())
	}
}

func meshMetrics(p *Page, n *node.Node) {
	twoWay := 0
	for _, near := range n.Neighbors.All() {
		if !near.TwoWay {
			continue
		}
		twoWay++
		p.Gauge("link_quality_ratio", "Share of a neighbour's latest hellos that arrived.", near.Quality, "neighbor", near.Name)
	}
	p.Gauge("neighbors", "Neighbours whose link works both ways.", float64(twoWay))
	p.Gauge("one_way_links", "Nodes that are heard but do not hear this one.", float64(len(n.Neighbors.OneWay())))
	p.Counter("neighbor_changes_total", "Links that came or went.", float64(n.Neighbors.Changes()))
	p.Gauge("link_round_trip_seconds", "Time that an acknowledgement from a neighbour lately takes.", n.Link.RoundTrip().Seconds())

	p.Gauge("members", "Nodes in reach, this one included.", float64(len(n.Wave.Members())))
	p.Flag("root", "Whether this node is the root of its partition.", n.Wave.Root() == n.Env.ID)
	p.Counter("root_changes_total", "Changes of the root.", float64(n.Wave.Stats().RootChanges))
	p.Flag("backbone", "Whether this node relays floods.", n.Neighbors.Relaying())
	p.Gauge("backbone_layer", "Hops to the root along the backbone.", float64(n.Backbone.Layer()))

	routes := n.Route.Stats()
	p.Counter("route_forwarded_total", "Messages passed on towards another node.", float64(routes.Forwarded))
	p.Counter("route_floods_total", "Messages flooded for want of a route.", float64(routes.Floods))
}

func broadcastMetrics(p *Page, n *node.Node) {
	stats := n.Broadcast.Stats()
	p.Counter("broadcast_published_total", "Messages broadcast by this node.", float64(stats.Published))
	p.Counter("broadcast_delivered_total", "Messages delivered here from any node.", float64(stats.Delivered))
	p.Counter("broadcast_repaired_total", "Chunks that a neighbour supplied after the flood missed them.", float64(stats.Repaired))
	p.Counter("broadcast_gaps_total", "Losses that could not be repaired.", float64(stats.Gaps))
	p.Gauge("broadcast_queued", "Messages that wait for the air.", float64(stats.Queued))
}

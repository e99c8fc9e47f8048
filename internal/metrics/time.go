package metrics

import "manetd/internal/node"

func timeMetrics(p *Page, n *node.Node) {
	r, stats := n.Clock.Read(n.Env.Now()), n.Clock.Stats()
	p.Flag("time_synchronized", "Whether this node has mesh time and a root in reach.", r.Synchronized)
	p.Flag("time_utc", "Whether mesh time is UTC.", r.UTC)
	p.Flag("time_root", "Whether this node is the root of mesh time.", r.Root == n.Env.Name)
	if r.Root != "" {
		p.Gauge("time_error_bound_seconds", "The most that mesh time here differs from the root's.", r.Bound.Seconds())
		p.Gauge("time_likely_error_seconds", "Estimated standard deviation of that difference.", r.Likely.Seconds())
		p.Gauge("time_drift_ratio", "How much faster mesh time runs than this node's oscillator.", r.Rate/1e9)
	}
	p.Counter("time_samples_total", "Comparisons with other nodes' clocks.", float64(stats.References), "method", "reference")
	p.Counter("time_samples_total", "Comparisons with other nodes' clocks.", float64(stats.Exchanges), "method", "exchange")
	p.Counter("time_root_changes_total", "Changes of the time root.", float64(stats.Roots))
	p.Counter("time_steps_total", "Epochs entered, the first included.", float64(stats.Steps))
	p.Counter("time_contradictions_total", "Times that a clock broke the error bound's assumptions.", float64(stats.Contradictions))
}

package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"manetd/internal/node"
	"manetd/internal/query"
)

// No metric is labelled with a key, since users make keys freely.
func queryMetrics(p *Page, n *node.Node) {
	s := n.Query.Stats()
	for level, count := range s.Results {
		p.Counter("queries_total", "Results of this node's queries.", float64(count), "consistency", query.Level(level).String())
	}
	p.Counter("query_missing_total", "Nodes in scope that did not answer this node's queries.", float64(s.Missing))
	p.Counter("query_recalls_total", "Floods for nodes that were slow to report.", float64(s.Recalls))
	p.Counter("query_answers_total", "Queries, from any node, that this node answered.", float64(s.Answered))
	p.Counter("query_reroutes_total", "Reports that took another way because their parent had gone.", float64(s.Rerouted))
	p.Gauge("values", "Values that are set on this node.", float64(s.Values))
}

// QueryTimes registers the histogram of how long queries take. Call it once.
func (r *Registry) QueryTimes() prometheus.Observer {
	h := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: Prefix + "query_seconds", Help: "Time from a query to its result, retries included.",
		Buckets: []float64{.01, .025, .05, .075, .1, .25, .5, 1, 2.5, 5, 10, 30},
	})
	r.MustRegister(h)
	return h
}

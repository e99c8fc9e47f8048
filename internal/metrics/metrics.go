// Package metrics describes a node to Prometheus. Services keep plain counts,
// which are read only when somebody scrapes, so an unwatched node pays nothing.
package metrics

import (
	"bytes"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"manetd/internal/node"
)

// sources describe the services, on the node's loop. Each metric also has a row
// in docs/metrics.md.
var sources = []func(*Page, *node.Node){
	linkMetrics,
	meshMetrics,
	broadcastMetrics,
	orderMetrics,
	timeMetrics,
	deviceMetrics,
	geoMetrics,
	areaMetrics,
	queryMetrics,
	lockMetrics,
	leaseMetrics,
}

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Registry holds a daemon's metrics. What is observed outside the node, such
// as a histogram of requests, is registered with it in the usual way.
type Registry struct{ *prometheus.Registry }

// New returns the metrics of the node that do enters.
func New(do func(func(*node.Node))) *Registry {
	r := &Registry{prometheus.NewRegistry()}
	r.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r.MustRegister(runtimeGauges()...)
	r.Add(func(p *Page) {
		do(func(n *node.Node) {
			for _, source := range sources {
				source(p, n)
			}
		})
	})
	return r
}

// Add has a source called at each scrape, outside the node's loop.
func (r *Registry) Add(source func(*Page)) { r.MustRegister(collector(source)) }

// Text returns all metrics in Prometheus's text format.
func (r *Registry) Text() ([]byte, error) {
	families, err := r.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

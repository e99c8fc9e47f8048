package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Prefix starts the name of every metric of ours. A Page adds it.
const Prefix = "manetd_"

// maxSeries bounds the series of one metric, whatever its labels are drawn from.
const maxSeries = 64

// Page takes the values of one scrape. Labels are given as name, value, name,
// value. Of two series with the same labels the first is kept.
type Page struct {
	samples []sample
}

type sample struct {
	name, help string
	labels     []string
	kind       prometheus.ValueType
	value      float64
}

// Gauge adds a value that goes up and down.
func (p *Page) Gauge(name, help string, value float64, labels ...string) {
	p.samples = append(p.samples, sample{name: name, help: help, labels: labels, kind: prometheus.GaugeValue, value: value})
}

// Flag adds a gauge that is 1 or 0.
func (p *Page) Flag(name, help string, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	p.Gauge(name, help, value, labels...)
}

// Counter adds a total since the start. Its name ends in _total.
func (p *Page) Counter(name, help string, value float64, labels ...string) {
	p.samples = append(p.samples, sample{name: name, help: help, labels: labels, kind: prometheus.CounterValue, value: value})
}

// collector keeps the costly part, making Prometheus's objects, off the node's loop.
type collector func(*Page)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	var p Page
	c(&p)
	series, seen := map[string]int{}, map[string]bool{}
	for _, s := range p.samples {
		id := s.name + "\xff" + strings.Join(s.labels, "\xff")
		if !seen[id] && series[s.name] < maxSeries {
			seen[id] = true
			series[s.name]++
			out <- s.metric()
		}
	}
}

func (s sample) metric() prometheus.Metric {
	labels := prometheus.Labels{}
	for i := 0; i+1 < len(s.labels); i += 2 {
		labels[s.labels[i]] = strings.ToValidUTF8(s.labels[i+1], "\ufffd")
	}
	desc := prometheus.NewDesc(Prefix+s.name, s.help, nil, labels)
	return prometheus.MustNewConstMetric(desc, s.kind, s.value)
}

package metrics

import (
	"runtime"
	"runtime/metrics"

	"github.com/prometheus/client_golang/prometheus"
)

// runtimeGauges are the two figures of Go's that show a leak. The library's own
// collector has dozens more, and each would cross the air in a remote scrape.
func runtimeGauges() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_goroutines", Help: "Goroutines that exist."},
			func() float64 { return float64(runtime.NumGoroutine()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_gc_heap_live_bytes", Help: "Heap that the last collection found in use."},
			func() float64 {
				live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
				metrics.Read(live)
				return float64(live[0].Value.Uint64())
			}),
	}
}

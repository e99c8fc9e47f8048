package lab

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"manetd/internal/testbed/report"
)

// traffic adds up what the daemons say that each service has sent. Frames are
// sealed, so the air cannot tell. It is safe for use by several goroutines.
type traffic struct {
	mu     sync.Mutex
	byLife map[int]map[string]float64 // the latest reading of each process
}

// read scrapes a node's daemon, if it runs and answers soon.
func (t *traffic) read(ctx context.Context, n *Node) {
	if n.State() != Running {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	life := n.PID()
	page, err := n.Client.Metrics(ctx, "")
	if err != nil {
		return
	}
	reading := map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^manetd_air_bytes_total\{service="(\w+)"\} (\S+)$`).FindAllStringSubmatch(page, -1) {
		reading[match[1]], _ = strconv.ParseFloat(match[2], 64) // Prometheus's own library wrote it
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byLife[life] = reading
}

// totals reads all daemons, and returns what has been sent since the lab began.
func (t *traffic) totals(ctx context.Context, l *Lab) map[string]float64 {
	var reads sync.WaitGroup
	for _, n := range l.Nodes {
		reads.Go(func() { t.read(ctx, n) })
	}
	reads.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	totals := map[string]float64{}
	for _, reading := range t.byLife {
		for service, bytes := range reading {
			totals[service] += bytes
		}
	}
	return totals
}

// SentByService implements workload.Driver.
func (d *Driver) SentByService(done func(map[string]float64)) {
	go func() {
		sent := d.traffic.totals(d.ctx, d.lab)
		d.post(d.ctx, func() { done(sent) })
	}()
}

// sentBetween returns the section of a report that lists what was sent between two totals.
func sentBetween(before, after map[string]float64) report.Section {
	section := report.Section{Name: "bytes_by_service"}
	for _, service := range slices.Sorted(maps.Keys(after)) {
		if sent := after[service] - before[service]; sent > 0 {
			section.Figures = append(section.Figures, report.Figure{Key: service, Value: sent})
		}
	}
	return section
}

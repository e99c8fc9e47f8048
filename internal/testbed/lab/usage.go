package lab

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"manetd/internal/testbed/report"
)

// Usage is what a node's daemon takes of its host now. A figure that the daemon does not give is 0.
func (n *Node) Usage(ctx context.Context) (u report.Usage, err error) {
	page, err := n.Client.Metrics(ctx, "")
	if err != nil {
		return u, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(n.StateDir, &disk); err != nil {
		return u, fmt.Errorf("measure the disk of %s: %w", n.Name, err)
	}
	return report.Usage{
		report.ResidentKiB: math.Round(Metric(page, "process_resident_memory_bytes") / 1024),
		report.LiveHeapKiB: math.Round(Metric(page, "go_gc_heap_live_bytes") / 1024),
		report.Goroutines:  Metric(page, "go_goroutines"),
		report.OpenFiles:   Metric(page, "process_open_fds"),
		report.StateKiB:    float64(disk.Blocks-disk.Bfree) * float64(disk.Bsize) / 1024,
	}, nil
}

// Metric adds up the series of a daemon's metrics that have a name, or a name and labels.
func Metric(page, series string) (sum float64) {
	for line := range strings.Lines(page) {
		if rest, ok := strings.CutPrefix(line, series); ok && strings.IndexAny(rest, " {") == 0 {
			// Prometheus's own library wrote it.
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndex(rest, " "):]), 64)
			sum += value
		}
	}
	return sum
}

// usageRounds is how often in a load each daemon is sampled, unless that is more than once a second.
const usageRounds = 120

// WatchUsage samples the running daemons throughout the load, and writes each sample
// at once as a line of CSV. The function that it returns ends that, and sums it up.
func (l *Lab) WatchUsage(ctx context.Context, to io.Writer) (finish func() (report.Section, error)) {
	ctx, stop := context.WithCancel(ctx)
	w, table := l.World(), csv.NewWriter(to)
	period := max(w.Duration/usageRounds, time.Second)
	var samples []report.UsageSample
	var watching sync.WaitGroup
	watching.Go(func() {
		_ = table.Write(append([]string{"at_s", "node", "pid"}, report.UsageNames[:]...)) // Error tells
		for at := w.LoadStart; at < w.LoadEnd; at += period {
			for _, n := range l.Nodes {
				// One after another, so that the scrapes do not make frames late.
				select {
				case <-ctx.Done():
					return
				case <-time.After(at + period*time.Duration(n.Index)/time.Duration(len(l.Nodes)) - l.Now()):
				}
				if s, ok := n.sample(ctx); ok {
					samples = append(samples, s)
					_ = table.Write(usageLine(n.Name, s))
					table.Flush()
				}
			}
		}
	})
	return func() (report.Section, error) {
		stop()
		watching.Wait()
		return report.UsageFigures(samples, w.LoadStart, w.LoadEnd), table.Error()
	}
}

func (n *Node) sample(ctx context.Context) (report.UsageSample, bool) {
	if n.State() != Running {
		return report.UsageSample{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	life := n.PID()
	usage, err := n.Usage(ctx)
	return report.UsageSample{At: n.lab.Now(), Life: life, Usage: usage}, err == nil && life == n.PID()
}

func usageLine(node string, s report.UsageSample) []string {
	line := []string{fmt.Sprintf("%.1f", s.At.Seconds()), node, strconv.Itoa(s.Life)}
	for _, value := range s.Usage {
		line = append(line, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return line
}

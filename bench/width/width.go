// Package width times each feature of manetd in each way that a user can reach
// it, to show whatever is slow or grows faster than its job.
package width

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"time"

	"manetd/bench/result"
)

// The rows under which results are kept.
const (
	MeshRow  = "width-mesh"
	TraceRow = "width-trace"
)

// The ways to reach a feature.
const (
	CLI  = "CLI"
	HTTP = "HTTP"
	Go   = "Go"
)

// Ways are in the order of the page.
var Ways = []string{CLI, HTTP, Go}

// Failed stands in the place of a time.
const Failed = -1

const (
	mostCalls = 9
	budget    = time.Second           // no further call starts after it
	pause     = 10 * time.Millisecond // lets a call's last frames leave the air
	patience  = time.Minute
)

// Figure names the time of a feature, in milliseconds.
func Figure(feature, way string) string { return feature + " by " + way }

// Timer measures at one size. It needs a sandbox.
type Timer struct {
	Context context.Context
	Binary  string
	Only    *regexp.Regexp
	Once    bool // make one call of each kind, to see that it works
	Log     io.Writer

	Figures  result.Figures
	Failures []error
}

// step is part of a measurement.
type step func(context.Context) error

// time notes the median time of call. Before each, it runs reset, if that is not nil.
func (t *Timer) time(feature, way string, reset, call step) {
	began := time.Now()
	first, err := t.timeOnce(reset, call) // warms caches and routes
	var times []float64
	if t.Once || first > float64(budget.Milliseconds()) { // little of that can be warming
		times = append(times, first)
	}
	for err == nil && !t.Once && len(times) < mostCalls && (len(times) == 0 || time.Since(began) < budget) {
		var took float64
		took, err = t.timeOnce(reset, call)
		times = append(times, took)
	}
	if err != nil {
		t.fail(feature, way, err)
		return
	}
	t.Figures[Figure(feature, way)] = result.Median(times)
	fmt.Fprintf(t.Log, "%-40s %-4s %9.2f ms\n", feature, way, result.Median(times))
}

func (t *Timer) timeOnce(reset, call step) (milliseconds float64, _ error) {
	ctx, cancel := context.WithTimeout(t.Context, patience)
	defer cancel()
	if reset != nil {
		if err := reset(ctx); err != nil {
			return 0, fmt.Errorf("prepare: %w", err)
		}
	}
	time.Sleep(pause)
	began := time.Now()
	err := call(ctx)
	return 1000 * time.Since(began).Seconds(), err
}

func (t *Timer) fail(feature, way string, err error) {
	t.Figures[Figure(feature, way)] = Failed
	t.Failures = append(t.Failures, fmt.Errorf("%s: %w", Figure(feature, way), err))
	fmt.Fprintf(t.Log, "%-40s %-4s failed: %v\n", feature, way, err)
}

// command runs manetd to its end, which must be a success.
func (t *Timer) command(ctx context.Context, input []byte, args ...string) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, t.Binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), io.Discard, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	return nil
}

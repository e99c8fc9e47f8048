package width

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"manetd/internal/testbed/sandbox"
	"manetd/internal/testbed/schedule"
)

var traceCommands = []struct {
	name, args string
	mostNodes  int // that the command takes, if it has a limit
}{
	{name: "read a trace", args: "lab links --hosts"},
	{name: "link schedule of a trace", args: "lab links", mostNodes: schedule.MaxNodes},
	{name: "simulate a trace", args: "sim run --duration 10s --set grace=0s"},
	{name: "simulate a trace, with an HTML report", args: "sim run --duration 10s --set grace=0s --report SCRATCH/report.html"},
}

// TraceNames lists what Trace times.
func TraceNames() (names []string) {
	for _, c := range traceCommands {
		names = append(names, c.name)
	}
	return names
}

// Trace times the commands that take a movement file.
func (t *Timer) Trace(nodes int) error {
	fmt.Fprintf(t.Log, "a trace of %d nodes\n", nodes)
	path := filepath.Join(sandbox.Scratch(), "walk.movements")
	if err := os.WriteFile(path, walk(nodes), 0o600); err != nil {
		return err
	}
	for _, c := range traceCommands {
		if t.Only.MatchString(c.name) && (c.mostNodes == 0 || nodes <= c.mostNodes) {
			t.time(c.name, CLI, nil, func(ctx context.Context) error {
				return t.command(ctx, nil, append(strings.Fields(strings.ReplaceAll(c.args, "SCRATCH", sandbox.Scratch())), "--trace", path)...)
			})
		}
	}
	return nil
}

// walk is a minute of random steps at the default density, in BonnMotion's format.
func walk(nodes int) (text []byte) {
	const stride = 70 // metres along each axis in 5 s, at the most
	random, side := rand.New(rand.NewPCG(1, 1)), 900*math.Sqrt(float64(nodes)/30)
	move := func(from float64) float64 { return min(max(from+stride*(2*random.Float64()-1), 0), side) }
	for range nodes {
		x, y := side*random.Float64(), side*random.Float64()
		for second := 0; second <= 60; second += 5 {
			text = fmt.Appendf(text, "%d %.1f %.1f ", second, x, y)
			x, y = move(x), move(y)
		}
		text = append(text, '\n')
	}
	return text
}

package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"manetd/bench/result"
	"manetd/internal/testbed/check"
)

// simulation is what one 'manetd sim run' reported, and what it cost.
type simulation struct {
	Violations int               `json:"violations"`
	First      []check.Violation `json:"first_violations"`
	Mesh       struct {
		Seconds float64 `json:"run_s"`
	} `json:"mesh"`
	Air struct {
		Bytes float64 `json:"bytes_per_node_and_s"`
	} `json:"air"`

	speed           float64 // simulated seconds for each second of CPU
	cpuEach, memory float64 // per node: seconds of CPU for a simulated one, and KiB
}

// simulatedBeside measures a row in the simulator, and how it has grown from a smaller mesh.
func simulatedBeside(fewer int) func(Trial, context.Context) (result.Result, error) {
	return func(t Trial, ctx context.Context) (r result.Result, err error) {
		small, err := t.simulate(ctx, min(fewer, t.Nodes))
		if err != nil {
			return r, err
		}
		large, err := t.simulate(ctx, t.Nodes)
		if err != nil {
			return r, err
		}
		r.Figures = result.Figures{"sim.speed": large.speed, "sim.bytes_per_node_and_s": large.Air.Bytes}
		r.Figures.Ratio("growth.bytes", large.Air.Bytes, small.Air.Bytes)
		r.Figures.Ratio("growth.time", large.cpuEach, small.cpuEach)
		r.Figures.Ratio("growth.memory", large.memory, small.memory)
		addViolations(&r, append(small.First, large.First...))
		r.Figures["violations"] = float64(small.Violations + large.Violations) // a report lists only the first
		return r, nil
	}
}

func (t Trial) simulate(ctx context.Context, nodes int) (s simulation, err error) {
	cmd := exec.CommandContext(ctx, t.Binary, "sim", "run", "--json", "--seed", fmt.Sprint(t.Seed), "--nodes", fmt.Sprint(nodes),
		"--duration", t.Duration.String(), "--set", "settle="+t.Settle.String(), "--set", "grace=0s")
	for _, setting := range t.Set {
		cmd.Args = append(cmd.Args, "--set", setting)
	}
	var complaint strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), &complaint
	out, err := cmd.Output()
	if json.Unmarshal(out, &s) != nil { // a violation fails the command too, but leaves a report
		return s, fmt.Errorf("%v: %w: %s", cmd.Args, err, &complaint)
	}
	s.speed = s.Mesh.Seconds / (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	s.cpuEach = 1 / s.speed / float64(nodes)
	s.memory = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / float64(nodes)
	return s, nil
}

package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
)

// scenarioFlags are the flags with which the simulator and the lab choose a world.
type scenarioFlags struct {
	trace    string
	reach    float64
	duration time.Duration
	seed     uint64
	settings []string
}

func (f *scenarioFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.trace, "trace", "", "movement or topology `file`: ns-2, BonnMotion, NetJSON, DOT or meshnet-lab")
	flags.String("graph", "", "fixed `links`, such as 'a-b b-c c>d'")
	flags.Int("nodes", 0, "`number` of nodes, where no graph or trace says (default the scenario's, or 30)")
	flags.Float64Var(&f.reach, "range", 0, "radio range in `metres` (default the scenario's, or 250)")
	flags.DurationVar(&f.duration, "duration", 0, "length of the load (default the scenario's or the trace's, or 1m)")
	flags.Uint64Var(&f.seed, "seed", 0, "`number` that all chance follows from (default the scenario's, or 1)")
	flags.StringArrayVar(&f.settings, "set", nil, "change a scenario `key=value`, such as radio.loss=0.1; repeatable")
}

// scenario reads the scenario file in args, or else the default one, as the flags change it.
func (f *scenarioFlags) scenario(cmd *cobra.Command, args []string) (*scenario.Scenario, error) {
	s, err := f.read(args)
	if err != nil {
		return nil, err
	}
	for _, flag := range [][2]string{{"graph", "movement.graph"}, {"nodes", "nodes.count"}, {"range", "radio.range"}, {"duration", "duration"}} {
		if given := cmd.Flag(flag[0]); given.Changed {
			if err := s.Set(flag[1] + "=" + given.Value.String()); err != nil {
				return nil, fmt.Errorf("--%s: %w", given.Name, err)
			}
		}
	}
	if cmd.Flag("seed").Changed {
		s.Seed = f.seed
	}
	return s, s.Set(f.settings...)
}

// world builds that scenario.
func (f *scenarioFlags) world(cmd *cobra.Command, args []string) (*scenario.World, error) {
	s, err := f.scenario(cmd, args)
	if err != nil {
		return nil, err
	}
	w, err := s.Build()
	if err != nil {
		return nil, err
	}
	printNotes(cmd, w.Notes)
	return w, nil
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("note:", safe(note))
	}
}

func (f *scenarioFlags) read(args []string) (*scenario.Scenario, error) {
	switch {
	case len(args) > 0 && f.trace != "":
		return nil, errors.New("a scenario file and --trace were both given: use one, or add --set movement.trace=FILE to the scenario")
	case len(args) > 0:
		return scenario.Load(args[0])
	case f.trace != "":
		return scenario.FromTrace(f.trace), nil
	default:
		return scenario.Default(), nil
	}
}

// showReport prints a run's report, and returns an error if it has a violation.
func showReport(cmd *cobra.Command, r *report.Report) error {
	write := r.WriteTable
	if wantsJSON(cmd) {
		write = r.WriteJSON
	}
	return errors.Join(write(cmd.OutOrStdout()), r.Err())
}

// newProgress returns a bar on standard error, which shows only on a terminal.
func newProgress(total int64, what string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(what),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(200*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/timestudy"
)

func simTimeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "time", Short: "Run the experiments on mesh time", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(
		timeFigureCommand("figure15", "Reproduce Cao's Figure 15, with manetd's error beside it", timestudy.Figure15),
		timeFigureCommand("hops", "Show the error out to 20 hops, for the paper's scheme and manetd's",
			func(runs int, length time.Duration) ([]timestudy.Row, error) {
				return timestudy.Strip(20, runs, length)
			}),
		timeTrialsCommand())
	return cmd
}

func timeFigureCommand(name, short string, figure func(int, time.Duration) ([]timestudy.Row, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	runs := cmd.Flags().Uint16("runs", 20, "`number` of seeds")
	length := cmd.Flags().Duration("duration", 1000*time.Second, "simulated `time` that each is measured for")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *runs == 0 || *length < time.Minute {
			return exitWith(exitUsage, errors.New("that is too little to measure: give --runs 1 and --duration 1m at least"))
		}
		rows, err := figure(int(*runs), *length)
		if err != nil {
			return err
		}
		micros := func(v float64) string { return fmt.Sprintf("%.2f µs", v) }
		return show(cmd, rows, func(t *table) {
			t.row("HOPS", "ROUNDS", "PAPER AFTER A ROUND", "PAPER", "MANETD", "BOUND")
			for _, r := range rows {
				t.row(r.Hops, r.Rounds, micros(r.PaperFresh), micros(r.Paper), micros(r.Ours), fmt.Sprintf("%.0f µs", r.Bound))
			}
		})
	}
	return cmd
}

func timeTrialsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "trials", Short: "Check the error bound in many small meshes with bad clocks and faults", Args: cobra.NoArgs}
	seeds := cmd.Flags().Uint32("seeds", 1000, "`number` of trials")
	from := cmd.Flags().Uint64("from", 1, "the first `seed`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var outcome timestudy.Outcome
		var failures []error
		bar := newProgress(int64(*seeds), "trials")
		for i := range uint64(*seeds) {
			if err := outcome.Trial(*from + i); err != nil {
				failures = append(failures, err)
			}
			_ = bar.Add(1) // a bar that cannot be drawn is no reason to stop
		}
		_ = bar.Finish()
		err := show(cmd, outcome, func(t *table) {
			t.row("RUNS", "FAILED", "SAMPLES", "LARGEST SHARE OF THE BOUND", "CONTRADICTIONS")
			t.row(outcome.Runs, len(failures), outcome.Samples, fmt.Sprintf("%.3f", outcome.Closest), outcome.Contradictions)
		})
		return errors.Join(append(failures, err)...)
	}
	return cmd
}

package main

import (
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/replay"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

func simCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sim", Short: "Run whole meshes in virtual time", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(
		simRunCommand(),
		simSweepCommand(),
		simCampaignCommand(),
		simTimeCommand(),
		simLocksCommand(),
		simQueryCommand(),
	)
	return cmd
}

func simRunCommand() *cobra.Command {
	var flags scenarioFlags
	var page reportFlag
	var logs bool
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Simulate a scenario or a trace, and check every promise",
		Long: `Simulates a scenario file, or a movement or topology file under the default
workload. With neither it runs 30 still nodes. The same seed gives the same
report, byte for byte. Exits with 1 if a promise was broken.`,
		Example: `  manetd sim run --trace walk.ns_movements --range 100
  manetd sim run --set lock.slots=3 --set lock.saturate=true --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := flags.world(cmd, args)
			if err != nil {
				return err
			}
			if err := page.check(); err != nil {
				return err
			}
			s, err := sim.New(w, sim.Options{Log: nodeLogs(cmd, logs)})
			if err != nil {
				return err
			}
			// A progress bar that cannot be drawn is no reason to stop.
			bar := newProgress(int64(w.End/time.Second), "simulated seconds")
			h := s.Play(func(run *workload.Run) {
				run.Every(time.Second, func() { _ = bar.Add(1) })
				page.record(run, w, replay.SimulatorPeriod)
			})
			_ = bar.Finish()
			r := report.New("simulator", w.Seed, h)
			return errors.Join(page.write(r), showReport(cmd, r))
		},
	}
	flags.declare(cmd)
	page.declare(cmd)
	cmd.Flags().BoolVar(&logs, "log", false, "print the nodes' logs on standard error")
	return cmd
}

// nodeLogs returns where simulated nodes log to, which is nowhere unless wanted.
func nodeLogs(cmd *cobra.Command, wanted bool) slog.Handler {
	if !wanted {
		return nil
	}
	return sim.TextLog(cmd.ErrOrStderr(), slog.LevelDebug)
}

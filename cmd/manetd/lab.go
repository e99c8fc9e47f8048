package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/replay"
	"manetd/internal/testbed/sandbox"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/schedule"
	"manetd/internal/testbed/workload"
)

func labCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Run real daemons on an emulated radio",
		Long: `Runs real daemons on this machine, each in a network namespace of its own,
joined by an emulated radio. It needs no root where user namespaces are allowed,
and never touches this machine's network.`,
		Args: cobra.NoArgs,
		RunE: showHelp,
	}
	cmd.AddCommand(labRunCommand(), labLinksCommand())
	cmd.AddCommand(standingLabCommands()...)
	return cmd
}

// labFlags are the flags of the commands that start a lab.
type labFlags struct {
	scenarioFlags
	logs   string
	pcap   string
	daemon []string
	other  string
}

func (f *labFlags) declare(cmd *cobra.Command) {
	f.scenarioFlags.declare(cmd)
	cmd.Flags().StringVar(&f.logs, "logs", "", "keep the daemons' logs in this `directory`")
	cmd.Flags().StringVar(&f.pcap, "pcap", "", "capture every frame in this `file`, and keep the key beside it, for 'manetd decode'")
	cmd.Flags().StringArrayVar(&f.daemon, "daemon-flag", nil, "pass a `flag` to every daemon, as in --daemon-flag=--ipv4; repeatable")
	cmd.Flags().StringVar(&f.other, "mixed-with", "", "run this other manetd `program`, such as the last release, on every second node")
}

// enter moves into a sandbox, and only then reads the world, which may come from a pipe.
func (f *labFlags) enter(cmd *cobra.Command, args []string) (lab.Config, error) {
	if err := sandbox.Enter(); err != nil {
		return lab.Config{}, fmt.Errorf("%w\n'manetd sim run' takes the same scenarios, and needs no namespaces", err)
	}
	w, err := f.world(cmd, args)
	if err != nil {
		return lab.Config{}, err
	}
	if slices.ContainsFunc(w.Events, func(e scenario.Event) bool { return e.Kind == scenario.Drift }) {
		cmd.PrintErrln("note: in the lab, a drift fault reaches a daemon only when it restarts")
	}
	return lab.Config{World: w, Logs: f.logs, Pcap: f.pcap, Each: f.configure}, nil
}

func (f *labFlags) configure(n *lab.Node) {
	if n.Daemon.Flags = f.daemon; f.other != "" && n.Index%2 == 1 {
		n.Daemon.Binary = f.other
	}
}

func labRunCommand() *cobra.Command {
	var flags labFlags
	var page reportFlag
	var usage usageFlag
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Play a scenario or a trace with real daemons, and check every promise",
		Long: `Plays a scenario file, or a movement or topology file under the default workload,
in real time. With neither it runs 30 still nodes. The workloads, checks and report
are those of 'manetd sim run'. Exits with 1 if a promise was broken or a daemon died.`,
		Example: `  manetd lab run --trace walk.ns_movements --duration 30s
  manetd lab run --nodes 12 --set radio.collisions=true --logs logs`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := flags.enter(cmd, args)
			if err != nil {
				return err
			}
			if err := page.check(); err != nil {
				return err
			}
			if err := usage.open(); err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			l, err := lab.Start(cfg)
			if err != nil {
				return err
			}
			defer l.Close()
			if !wantsJSON(cmd) {
				cmd.PrintErrf("running %d daemons for up to %v\n", len(l.Nodes), cfg.World.End)
			}
			// A progress bar that cannot be drawn is no reason to stop.
			bar := newProgress(int64(cfg.World.End/time.Second), "seconds")
			usage.watch(ctx, l)
			r, err := l.Play(ctx, func(run *workload.Run) {
				run.Every(time.Second, func() { _ = bar.Add(1) })
				page.record(run, cfg.World, replay.LabPeriod)
			})
			_ = bar.Finish()
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			return errors.Join(usage.addTo(r), page.write(r), showReport(cmd, r))
		},
	}
	flags.declare(cmd)
	page.declare(cmd)
	usage.declare(cmd)
	return cmd
}

// unlessInterrupted replaces an error that a signal caused with a quiet exit.
func unlessInterrupted(ctx context.Context, err error) error {
	const exitInterrupted = 130
	if ctx.Err() != nil {
		return exitWith(exitInterrupted, nil)
	}
	return err
}

func labLinksCommand() *cobra.Command {
	var flags scenarioFlags
	var hosts, voters bool
	model := schedule.DefaultModel()
	cmd := &cobra.Command{
		Use:   "links [SCENARIO]",
		Short: "Print the link schedule of a trace, for netem or another emulator",
		Long: `Prints each direction of each radio link that is up at the start, and then every
change, in order of time. Collisions appear as burst loss that grows with the
link's hidden terminals: enter% and leave% are the chances, per frame, that a
burst begins and ends. The scripts in scripts/netns read this.`,
		Example: `  manetd lab links --trace walk.ns_movements --range 100`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(
				demand(model.Step >= 10*time.Millisecond, "--step is under 10ms: raise it"),
				demand(model.Busy >= 0 && model.Busy <= 1, "--busy is a share: give 0 to 1, like 0.01"),
				demand(model.Burst >= 1 && model.Burst <= 1000, "--burst is a number of frames: give 1 to 1000"),
				demand(!wantsJSON(cmd), "the schedule is plain columns: leave out --json"),
			); err != nil {
				return exitWith(exitUsage, err)
			}
			w, err := flags.world(cmd, args)
			if err != nil {
				return err
			}
			switch out := cmd.OutOrStdout(); {
			case hosts:
				_, err = fmt.Fprintln(out, strings.Join(w.Plan.Names, "\n"))
			case voters:
				_, err = fmt.Fprintln(out, strings.Join(w.Voters, ","))
			default:
				err = model.Write(out, w)
			}
			return err
		},
	}
	flags.declare(cmd)
	cmd.Flags().BoolVar(&hosts, "hosts", false, "print only the names of the nodes")
	cmd.Flags().BoolVar(&voters, "voters", false, "print only the voters, as 'manetd run --voters' takes them")
	cmd.Flags().DurationVar(&model.Step, "step", model.Step, "`time` between samples of the links")
	cmd.Flags().Float64Var(&model.Busy, "busy", model.Busy, "`share` of the time that each node transmits; 0 for no collisions")
	cmd.Flags().Float64Var(&model.Burst, "burst", model.Burst, "mean `number` of frames that a collision burst takes")
	return cmd
}

func demand(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

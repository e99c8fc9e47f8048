package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/lab"
)

// standingLabCommands start, use and end a lab that stays up.
func standingLabCommands() []*cobra.Command {
	two, some := cobra.ExactArgs(2), cobra.MinimumNArgs(1)
	commands := []*cobra.Command{
		labUpCommand(),
		labExecCommand(),
		labStatusCommand(),
		labLogsCommand(),
		labAction(lab.Cut, "A B", "Break the radio link between two nodes", two, oneWayFlag),
		labJoinCommand(),
		labAction(lab.Partition, "NODE...", "Cut some nodes off from all the others", some, nil),
		labAction(lab.Heal, "", "Undo every cut, join and partition", cobra.NoArgs, nil),
		labAction(lab.Kill, "NODE...", "Kill daemons with SIGKILL, and switch their radios off", some, nil),
		labAction(lab.Restart, "NODE...", "Start daemons again, killing them first if they run", some, func(cmd *cobra.Command, r *lab.Request) {
			cmd.Flags().BoolVar(&r.Wipe, "wipe", false, "empty the state directory first")
		}),
		labAction(lab.Freeze, "NODE...", "Pause daemons with SIGSTOP", some, nil),
		labAction(lab.Thaw, "NODE...", "Let paused daemons go on", some, nil),
		{
			Use: "down", Short: "End the lab, and every program in it", Args: cobra.NoArgs,
			RunE: inHome(func(cmd *cobra.Command, home lab.Home, _ []string) error {
				err := home.Down()
				if errors.Is(err, lab.ErrNotUp) {
					cmd.PrintErrf("the lab %q was not up\n", home.Name)
					return nil
				}
				return err
			}),
		},
	}
	for _, cmd := range commands {
		cmd.Flags().String("name", "", "`name` of the lab, to run several (default $MANETD_LAB, or \"default\")")
	}
	return commands
}

// inHome makes a command's RunE from a function of the lab that --name names.
func inHome(run func(*cobra.Command, lab.Home, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		home, err := lab.FindHome(cmd.Flag("name").Value.String())
		if err != nil {
			return err
		}
		return run(cmd, home, args)
	}
}

// labAction makes a command that asks the lab to do something to the nodes in its arguments.
func labAction(action lab.Action, operands, short string, count cobra.PositionalArgs, declare func(*cobra.Command, *lab.Request)) *cobra.Command {
	request := lab.Request{Action: action}
	cmd := &cobra.Command{
		Use: strings.TrimSpace(string(action) + " " + operands), Short: short, Args: count,
		RunE: inHome(func(cmd *cobra.Command, home lab.Home, nodes []string) error {
			request.Nodes = nodes
			status, err := home.Ask(request)
			if err == nil && wantsJSON(cmd) {
				return printJSON(cmd, status)
			}
			return err
		}),
	}
	if declare != nil {
		declare(cmd, &request)
	}
	return cmd
}

func oneWayFlag(cmd *cobra.Command, r *lab.Request) {
	cmd.Flags().BoolVar(&r.OneWay, "one-way", false, "only the direction from A to B")
}

func labJoinCommand() *cobra.Command {
	const short = "Make a radio link between two nodes, or set its loss and delay"
	return labAction(lab.Join, "A B", short, cobra.ExactArgs(2), func(cmd *cobra.Command, r *lab.Request) {
		oneWayFlag(cmd, r)
		loss := cmd.Flags().Float64("loss", 0, "`share` of frames lost (default the scenario's)")
		delay := cmd.Flags().Duration("delay", 0, "`time` added to each frame (default the scenario's)")
		cmd.PreRunE = func(*cobra.Command, []string) error {
			if cmd.Flag("loss").Changed {
				r.Loss = loss
			}
			if cmd.Flag("delay").Changed {
				r.Delay = delay
			}
			return errors.Join(
				demand(*loss >= 0 && *loss <= 1, "--loss is a share: give 0 to 1, like 0.2"),
				demand(*delay >= 0 && *delay <= time.Minute, "--delay is out of range: give 0s to 1m"),
			)
		}
	})
}

func labExecCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "exec NODE -- CMD [ARG...]",
		Short: "Run a program on a node",
		Long: `Runs a program in a node's network, as root of that network, with MANETD_SOCKET set
and manetd on its PATH. It sees this machine's files. Exits with the program's status.`,
		Example: `  manetd lab exec a -- manetd lock door -- ./open-door
  manetd lab exec a -- bash`,
		Args: func(cmd *cobra.Command, args []string) error {
			return demand(len(args) >= 2 && cmd.ArgsLenAtDash() <= 1 && cmd.ArgsLenAtDash() != 0, "give one node, then --, then the command")
		},
		RunE: inHome(func(_ *cobra.Command, home lab.Home, args []string) error {
			err := home.Exec(args[0], args[1:])
			if _, ok := errors.AsType[*exec.Error](err); ok {
				const exitNotFound = 127 // as in a shell
				return exitWith(exitNotFound, err)
			}
			return err
		}),
	}
}

func labStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the nodes and their true links", Args: cobra.NoArgs,
		RunE: inHome(func(cmd *cobra.Command, home lab.Home, _ []string) error {
			status, err := home.Ask(lab.Request{Action: lab.Look})
			if err != nil {
				return err
			}
			return showLab(cmd, status)
		}),
	}
}

func showLab(cmd *cobra.Command, status lab.Status) error {
	if status.Failure != "" {
		cmd.PrintErrln(safeLines(status.Failure))
	}
	return show(cmd, status, func(t *table) {
		t.row("NODE", "DAEMON", "VOTER", "ADDRESS", "LINKS")
		for _, n := range status.Nodes {
			t.row(n.Name, n.State, n.Voter, n.Address, strings.Join(n.Links, " "))
		}
		t.row()
		verdict := "Every daemon lists all that it can reach."
		if status.Unready != "" {
			verdict = "Not settled: " + status.Unready + "."
		}
		t.row(fmt.Sprintf("Up for %.0f s. %s", status.UptimeS, verdict))
	})
}

func labLogsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logs NODE", Short: "Print a daemon's log", Args: cobra.ExactArgs(1),
		RunE: inHome(func(cmd *cobra.Command, home lab.Home, args []string) error {
			status, err := home.Ask(lab.Request{Action: lab.Peek})
			if err != nil {
				return err
			}
			node, err := status.Node(args[0])
			if err != nil {
				return err
			}
			log, err := os.Open(node.Log)
			if err != nil {
				return err
			}
			defer log.Close()
			_, err = io.Copy(cmd.OutOrStdout(), log)
			return err
		}),
	}
}

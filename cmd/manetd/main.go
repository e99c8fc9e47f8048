// Command manetd is the mesh daemon, its client and its testbed.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"manetd/internal/wrapper"
)

// commands lists every command under its heading in the help.
func commands() []commandGroup {
	return []commandGroup{
		{"Run a node", []*cobra.Command{
			runCommand(),
			keygenCommand(),
			configCommand(),
			versionCommand(),
			manualCommand(),
		}},
		{"See the mesh", []*cobra.Command{
			statusCommand(),
			neighborsCommand(),
			membersCommand(),
			backboneCommand(),
			topologyCommand(),
			uiCommand(),
			pingCommand(),
			doctorCommand(),
		}},
		{"Coordinate", []*cobra.Command{
			lockCommand(),
			locksCommand(),
			votersCommand(),
			leaveCommand(),
			timeCommand(),
			atCommand(),
			publishCommand(),
			subscribeCommand(),
			setCommand(),
			unsetCommand(),
			valuesCommand(),
			queryCommand(),
		}},
		{"Experiment", []*cobra.Command{
			demoCommand(),
			labCommand(),
			simCommand(),
			decodeCommand(),
		}},
	}
}

type commandGroup struct {
	title    string
	commands []*cobra.Command
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "manetd",
		Short:         "Locks, broadcast, queries and time on a moving multi-hop radio network",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().String("socket", "", "`path` of the daemon's socket (default $MANETD_SOCKET, or "+defaultSocket+")")
	root.PersistentFlags().Bool("json", false, "print JSON instead of a table")
	for _, group := range commands() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

func main() {
	wrapper.GuardIfAsked()
	os.Exit(execute())
}

// execute runs the command line and returns the exit status. Signals keep their
// default effect unless a command asks for them, as with untilSignal.
func execute() int {
	root := rootCommand()
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return 0
	}
	status := exitFailure
	if !understood {
		status, err = exitUsage, fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.cause
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manetd:", safeLines(err.Error()))
	}
	return status
}

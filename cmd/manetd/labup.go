package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/lab"
)

// formingTime is how long 'lab up' waits for the mesh to serve.
const formingTime = 30 * time.Second

func labUpCommand() *cobra.Command {
	var flags labFlags
	var foreground bool
	cmd := &cobra.Command{
		Use:   "up [SCENARIO]",
		Short: "Start a mesh to try your own programs on",
		Long: `Starts the nodes of a scenario, a trace or a graph, waits until the mesh serves, and
leaves it running until 'manetd lab down'. Nodes move and faults happen as the
scenario says, but its workloads do not run.`,
		Example: `  manetd lab up --graph 'a-b b-c c-d'
  manetd lab exec a -- manetd ping d
  manetd lab down`,
		Args: cobra.MaximumNArgs(1),
		RunE: inHome(func(cmd *cobra.Command, home lab.Home, args []string) error {
			if !foreground {
				return startInBackground(cmd, home)
			}
			if err := home.Export(); err != nil {
				return err
			}
			cfg, err := flags.enter(cmd, args)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			return home.Serve(ctx, cfg)
		}),
	}
	flags.declare(cmd)
	cmd.Flags().BoolVar(&foreground, "foreground", false, "stay attached, and take the lab down on Ctrl-C")
	return cmd
}

// startInBackground runs this same command again, detached, with --foreground.
func startInBackground(cmd *cobra.Command, home lab.Home) error {
	if _, err := home.Ask(lab.Request{Action: lab.Peek}); err == nil {
		return home.ErrUp()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A file with no name, unlike a pipe, can still be written once we are gone.
	messages, err := os.CreateTemp("", "manetd-lab")
	if err != nil {
		return err
	}
	defer messages.Close()
	args := os.Args[1:]
	end := slices.Index(append(slices.Clip(args), "--"), "--")
	server := exec.Command(self, slices.Insert(slices.Clone(args), end, "--foreground")...)
	server.Stderr, server.SysProcAttr = messages, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(os.Remove(messages.Name()), server.Start()); err != nil {
		return err
	}
	status, err := awaitLab(home, server)
	_, _ = io.Copy(cmd.ErrOrStderr(), io.NewSectionReader(messages, 0, 1<<20)) // its notes, or why it failed
	if err != nil {
		return err
	}
	if status.Failure != "" {
		return errors.Join(errors.New(status.Failure), home.Down())
	}
	return showLab(cmd, status)
}

// awaitLab waits until the mesh serves, a daemon has died, or formingTime is up.
func awaitLab(home lab.Home, server *exec.Cmd) (lab.Status, error) {
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // its messages say why
		close(ended)
	}()
	bar := newProgress(-1, "forming the mesh")
	defer func() { _ = bar.Finish() }() // a bar that cannot be drawn is no reason to stop
	for {
		select {
		case <-ended:
			return lab.Status{}, exitWith(exitFailure, nil)
		case <-time.After(200 * time.Millisecond):
			_ = bar.Add(1)
		}
		status, err := home.Ask(lab.Request{Action: lab.Look})
		if err == nil && (status.Unready == "" || status.Failure != "" || status.UptimeS > formingTime.Seconds()) {
			return status, nil
		}
	}
}

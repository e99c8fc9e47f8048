package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"manetd/internal/config"
	"manetd/internal/daemon"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long: "Run the daemon. Every flag is also a key of the file given with --config, and a flag wins over the file.\n" +
			"SIGHUP reloads the keys and the log level. SIGINT or SIGTERM hands over tokens and roles and stops; a second one stops at once.",
		Example: "  manetd run --interface wlan0 --key-file mesh.key --voters n1,n2,n3",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().SortFlags = false
	file := cmd.Flags().String("config", "", "TOML `file` of settings")
	cmd.Flags().AddFlagSet(config.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tuneRuntime()
		reload := make(chan os.Signal, 1)
		signal.Notify(reload, syscall.SIGHUP)
		signal.Ignore(syscall.SIGPIPE) // a log reader that goes must not take the node with it
		ctx, stop := untilSignal(cmd)
		defer stop()
		context.AfterFunc(ctx, stop)
		err := daemon.Run(ctx, daemon.Options{
			Load:   func() (*config.Config, error) { return config.Load(*file, cmd.Flags()) },
			Reload: reload,
		})
		if _, ok := errors.AsType[daemon.ConfigError](err); ok {
			return exitWith(exitConfig, err)
		}
		return err
	}
	return cmd
}

// tuneRuntime suits Go to a small daemon, unless the environment says otherwise.
// The node does one thing at a time, so a second processor would only add
// wake-ups between threads.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

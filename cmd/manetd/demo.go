package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/demo"
	"manetd/internal/testbed/sandbox"
)

func demoCommand() *cobra.Command {
	var simulate bool
	var flag reportFlag
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a dozen daemons form a mesh, share a lock and lose its holder",
		Long: `Runs a dozen real daemons on an emulated radio, for about 15 seconds. They form a
mesh, broadcast, share a lock, lose its holder and recover. Where namespaces
cannot be made, the same story runs in the simulator. It leaves a page that plays
the run back, in a temporary file unless --report names another.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flag.check(); err != nil {
				return err
			}
			var page bytes.Buffer
			err := tellStory(cmd, simulate, &page)
			if page.Len() == 0 {
				return err
			}
			return errors.Join(err, saveDemo(cmd, flag.path, page.Bytes()))
		},
	}
	cmd.Flags().BoolVar(&simulate, "sim", false, "use the simulator even if real daemons can run")
	flag.declare(cmd)
	return cmd
}

func tellStory(cmd *cobra.Command, simulate bool, page io.Writer) error {
	out := cmd.OutOrStdout()
	if simulate {
		return demo.Simulate(out, page)
	}
	err := sandbox.Enter()
	if _, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
		fmt.Fprintf(out, "No real daemons: %v.\n\n", err)
		return demo.Simulate(out, page)
	}
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd)
	defer stop()
	return unlessInterrupted(ctx, demo.Run(ctx, out, page))
}

// saveDemo writes the page to path, or else to a new temporary file, and says where.
func saveDemo(cmd *cobra.Command, path string, page []byte) error {
	if path == "" {
		file, err := os.CreateTemp("", "manetd-demo-*.html")
		if err != nil {
			return fmt.Errorf("%w: name another place for the page with --report", err)
		}
		// Under sudo, the browser is another user's.
		if err := errors.Join(file.Chmod(0o644), file.Close()); err != nil {
			return err
		}
		path = file.Name()
	}
	if err := os.WriteFile(path, page, 0o666); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "\nWatch this run again in a browser: %s\n", safe(path))
	return err
}

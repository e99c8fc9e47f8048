package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/demo"
	"manetd/internal/testbed/sandbox"
)

func demoCommand() *cobra.Command {
	var simulate bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a dozen daemons form a mesh, share a lock and lose its holder",
		Long: `Runs a dozen real daemons on an emulated radio, for about 15 seconds. They form a
mesh, broadcast, share a lock, lose its holder and recover. Where namespaces
cannot be made, the same story runs in the simulator.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := cmd.OutOrStdout()
			if simulate {
				return demo.Simulate(out)
			}
			err := sandbox.Enter()
			if _, ok := errors.AsType[*sandbox.UnavailableError](err); ok {
				fmt.Fprintf(out, "No real daemons: %v.\n\n", err)
				return demo.Simulate(out)
			}
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			return unlessInterrupted(ctx, demo.Run(ctx, out))
		},
	}
	cmd.Flags().BoolVar(&simulate, "sim", false, "use the simulator even if real daemons can run")
	return cmd
}

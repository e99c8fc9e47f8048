package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"manetd/internal/ui"
)

func uiCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live map of the mesh to a browser on this machine",
		Long: `Serves a map of the running mesh on loopback, until it is interrupted. The map
changes nothing, and the mesh is asked only while a browser shows it.`,
		Example: `  manetd ui
  ssh -tL 7770:127.0.0.1:7770 NODE manetd ui`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd)
			defer stop()
			daemon := connect(cmd)
			status, err := daemon.Status(ctx)
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return fmt.Errorf("%w: choose another with --port, or --port 0 for any that is free", err)
			}
			defer listener.Close()
			address := "http://" + listener.Addr().String() + "/"
			if wantsJSON(cmd) {
				err = printJSON(cmd, map[string]string{"url": address})
			} else {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "A map of the mesh round node %s, until Ctrl-C: %s\n", safe(status.Name), address)
			}
			if err != nil {
				return err
			}
			return ui.Serve(ctx, listener, daemon)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 7770, "`number` of the TCP port on 127.0.0.1; 0 for any that is free")
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

var errNoMeshTime = errors.New("this node is not synchronized: it needs a neighbour and a few seconds, and 'manetd doctor' says why it has none")

func timeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "time",
		Short: "Show mesh time and its error bound",
		Args:  cobra.NoArgs,
	}
	in := cmd.Flags().Duration("in", 0, "print only the mesh time this `long` from now, to give to 'manetd at' on many nodes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := connect(cmd).Time(cmd.Context())
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("in") {
			if !t.Synchronized {
				return errNoMeshTime
			}
			return show(cmd, t.Mesh().Add(*in), func(out *table) { out.row(t.Mesh().Add(*in).Format(instantLayout)) })
		}
		return show(cmd, t, func(out *table) {
			out.row("Mesh time", t.Mesh().Format(instantLayout))
			out.row("Synchronized", t.Synchronized)
			if t.Root == "" {
				return
			}
			out.row("Error bound", plusMinus(t.ErrorBoundNS))
			out.row("Likely error", plusMinus(t.LikelyErrorNS))
			out.row("Root", t.Root)
			out.row("Epoch", t.Epoch)
			out.row("UTC", t.UTC)
			out.row("System clock", fmt.Sprintf("%+.6f s, %+.3f ppm", float64(t.HostUnixNS-t.MeshUnixNS)/1e9, -t.RatePPB/1e3))
		})
	}
	return cmd
}

const instantLayout = "2006-01-02T15:04:05.000000Z07:00"

// plusMinus rounds up, so that a bound stays one.
func plusMinus(ns int64) string {
	return "±" + (time.Duration(ns) + time.Microsecond - 1).Truncate(time.Microsecond).String()
}

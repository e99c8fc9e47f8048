package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
)

type pingResult struct {
	Node    string        `json:"node"`
	Sent    int           `json:"sent"`
	Replies []client.Pong `json:"replies"`
}

func pingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ping NODE",
		Short: "Measure the way to a node",
		Long:  "Measure the hops and the round trip to a node. It exits with 1 if no ping is answered.",
		Args:  cobra.ExactArgs(1),
	}
	count := cmd.Flags().IntP("count", "c", 3, "how many pings to send")
	interval := cmd.Flags().Duration("interval", 200*time.Millisecond, "pause between pings")
	timeout := cmd.Flags().Duration("timeout", 2*time.Second, "how long to wait for each answer")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *count < 1 {
			return exitWith(exitUsage, fmt.Errorf("--count is %d: use 1 or more", *count))
		}
		daemon, result := connect(cmd), pingResult{Node: args[0], Replies: []client.Pong{}}
		for ; result.Sent < *count; result.Sent++ {
			if result.Sent > 0 {
				time.Sleep(*interval)
			}
			pong, err := daemon.Ping(cmd.Context(), args[0], *timeout)
			line := fmt.Sprintf("%s: hops=%d time=%.2fms", args[0], pong.Hops, pong.RoundTripMS)
			if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusGatewayTimeout {
				line = fmt.Sprintf("%s: no answer within %v", args[0], *timeout)
			} else if err != nil {
				return err
			} else {
				result.Replies = append(result.Replies, pong)
			}
			if !wantsJSON(cmd) {
				fmt.Fprintln(cmd.OutOrStdout(), line)
			}
		}
		err := show(cmd, result, func(t *table) { t.row(fmt.Sprintf("%d of %d answered", len(result.Replies), result.Sent)) })
		if err == nil && len(result.Replies) == 0 {
			return exitWith(exitFailure, nil)
		}
		return err
	}
	return cmd
}

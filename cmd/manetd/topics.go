package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"manetd/client"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish TOPIC [DATA]",
		Short: "Send a message to a topic's subscribers on every node",
		Long: "Send a message of up to 64 KiB to a topic's subscribers on every node. Without DATA it is read from standard input.\n" +
			"With --to it goes to one node, and the command fails unless it arrived.",
		Example: "  manetd publish alerts 'low battery'\n  manetd publish plans --to n7 < plan.json\n  manetd publish zones closed --within 48.8584,2.2945,300 --for 10m",
		Args:    cobra.RangeArgs(1, 2),
	}
	var o client.PublishOptions
	cmd.Flags().StringVar(&o.To, "to", "", "send to this `node` alone, and wait until it has arrived")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 0, "how long to wait for that (default 5s), or for a number (10s)")
	ordered := cmd.Flags().Bool("ordered", false, "send in the one order that all subscribers see, and print the message's place in it")
	locationFlags(cmd, &o)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("to") && o.To == "" {
			return exitWith(exitUsage, errors.New("--to is empty: name a node, or leave it out to send to all"))
		}
		data, err := payload(cmd, args[1:])
		if err != nil {
			return err
		}
		if *ordered {
			place, err := connect(cmd).PublishOrdered(cmd.Context(), args[0], data, o.Timeout)
			if err != nil {
				return err
			}
			return show(cmd, place, func(t *table) { t.row(fmt.Sprintf("number %d in epoch %d", place.Number, place.Epoch)) })
		}
		err = connect(cmd).Publish(cmd.Context(), args[0], data, o)
		switch {
		case o.To != "":
			return finish(cmd, err, "delivered to %s", o.To)
		case wantsJSON(cmd):
			return finish(cmd, err, "published")
		}
		return err
	}
	return cmd
}

// payload is the argument, or else standard input.
func payload(cmd *cobra.Command, args []string) ([]byte, error) {
	if len(args) > 0 {
		return []byte(args[0]), nil
	}
	// One byte too many is enough for the daemon to refuse it, with the limit.
	return io.ReadAll(io.LimitReader(cmd.InOrStdin(), client.MaxPayload+1))
}

func subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "subscribe TOPIC",
		Short: "Print a topic's messages as they come",
		Long: "Print a topic's messages as they come, one a line after its sender's name, with unprintable bytes escaped.\n" +
			"Gaps are told on standard error. With --json the lines are the API's, gaps included.",
		Args: cobra.ExactArgs(1),
	}
	count := cmd.Flags().UintP("count", "c", 0, "exit after this many messages")
	raw := cmd.Flags().Bool("raw", false, "write the payloads alone, byte for byte")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilSignal(cmd)
		defer stop()
		messages, err := connect(cmd).Subscribe(ctx, args[0])
		if err != nil {
			return err
		}
		defer messages.Close()
		if !wantsJSON(cmd) {
			fmt.Fprintln(cmd.ErrOrStderr(), "manetd: subscribed to", args[0])
		}
		for seen := uint(0); *count == 0 || seen < *count; {
			m, err := messages.Next()
			switch {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, io.EOF):
				return errors.New("the daemon has stopped: messages are missed until you subscribe again")
			case err != nil:
				return err
			case m.Event == "":
				seen++
			}
			if err := printMessage(cmd, m, *raw); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

func printMessage(cmd *cobra.Command, m client.Message, raw bool) (err error) {
	switch {
	case wantsJSON(cmd):
		return printJSON(cmd, m)
	case m.Event != "":
		_, err = fmt.Fprintln(cmd.ErrOrStderr(), "manetd:", safe(describeEvent(m)))
	case raw:
		_, err = cmd.OutOrStdout().Write(m.Data)
	case m.Number > 0:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "#%d %s: %s\n", m.Number, safe(m.From), safe(string(m.Data)))
	default:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s%s: %s\n", safe(m.From), describeArea(m.AreaDelivery), safe(string(m.Data)))
	}
	return err
}

func describeEvent(m client.Message) string {
	switch {
	case m.Reason == client.GapSlowReader:
		return "gap: messages were dropped because they were not read fast enough"
	case m.Event == client.EventEpoch:
		return fmt.Sprint("ordered messages are now of epoch ", m.Epoch)
	case m.Event == client.EventGap && m.From == "":
		return "gap: some ordered messages were lost"
	case m.Event == client.EventGap:
		return "gap: some messages from " + m.From + " were lost"
	}
	return m.Event
}

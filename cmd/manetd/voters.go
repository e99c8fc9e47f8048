package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"manetd/client"
)

func votersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "voters",
		Short: "See and change the nodes that agree on leases",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v, err := connect(cmd).Voters(cmd.Context())
			if err != nil {
				return err
			}
			if v.NotReady != "" && !wantsJSON(cmd) {
				cmd.PrintErrln("Locks are not ready here:", safe(v.NotReady))
			}
			return show(cmd, v, func(t *table) {
				t.row("VOTER", "LEADER", "REACHABLE", "CLUSTER")
				for _, voter := range v.Voters {
					t.row(voter.Name, voter.Leader, voter.Reachable, v.Cluster)
				}
			})
		},
	}
	cmd.AddCommand(
		voterChangeCommand("add", "Make a member a voter, or replace a dead voter of the same name", "%s is a voter", (*client.Client).AddVoter),
		voterChangeCommand("remove", "Make a voter an ordinary node", "%s is no longer a voter", (*client.Client).RemoveVoter),
		recoverVotersCommand())
	return cmd
}

func voterChangeCommand(verb, short, result string, change func(*client.Client, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NODE",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return finish(cmd, change(connect(cmd), cmd.Context(), args[0]), result, args[0])
		},
	}
}

func recoverVotersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Start again from this node after a majority of voters is gone for good",
		Long: "Start again from this node after a majority of voters is gone for good. Run it on one node only, best a surviving voter.\n" +
			"It becomes the only voter of a new cluster, which waits out every old lease, keeps fences rising and refuses the old voters.",
		Args: cobra.NoArgs,
	}
	confirm := confirmFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon := connect(cmd)
		v, err := daemon.Voters(cmd.Context())
		if err != nil {
			return err
		}
		var away []string
		for _, voter := range v.Voters {
			if !voter.Reachable {
				away = append(away, voter.Name)
			}
		}
		risk := fmt.Sprintf("%d of %d voters are out of reach: %s\n", len(away), len(v.Voters), strings.Join(away, ", ")) +
			"This makes this node the only voter of a new cluster. The risk: if a majority of the old voters is still running,\n" +
			"or starts again out of reach, both clusters grant the same slots. Sticky grants that this node never heard of are forgotten."
		if err := confirm(risk); err != nil {
			return err
		}
		return finish(cmd, daemon.RecoverVoters(cmd.Context()),
			"this node is the only voter of a new cluster: add others with 'manetd voters add NODE'")
	}
	return cmd
}

func leaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Hand over tokens and roles before a power-off",
		Long: "Hand over tokens and roles before a power-off, so that nobody waits for this node's lease to end.\n" +
			"Holders of leased slots on this node are told to stop, and are waited for. Sticky and roaming slots stay taken,\n" +
			"and a voter stays a voter. The node goes on relaying, but takes no lock until --cancel or a restart.",
		Args: cobra.NoArgs,
	}
	cancel := cmd.Flags().Bool("cancel", false, "take locks again")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *cancel {
			return finish(cmd, connect(cmd).CancelLeave(cmd.Context()), "this node takes locks again")
		}
		return finish(cmd, connect(cmd).Leave(cmd.Context()), "handed over: this node can be powered off")
	}
	return cmd
}

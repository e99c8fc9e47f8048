package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
)

// answerWait bounds a request that a healthy daemon answers at once.
const answerWait = 10 * time.Second

// viewCommand asks the daemon one thing and prints it.
func viewCommand[T any](use, short string, ask func(*client.Client, context.Context) (T, error), fill func(*table, T)) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
			defer cancel()
			value, err := ask(connect(cmd), ctx)
			if err != nil {
				return err
			}
			return show(cmd, value, func(t *table) { fill(t, value) })
		},
	}
}

func statusCommand() *cobra.Command {
	return viewCommand("status", "Summarise this node and its mesh", (*client.Client).Status, func(t *table, s client.Status) {
		t.row("Name", s.Name)
		t.row("Version", s.Version)
		t.row("Uptime", (time.Duration(s.UptimeMS) * time.Millisecond).Round(time.Second))
		for _, i := range s.Interfaces {
			t.row("Interface", i.Name+" "+i.Address+i.Fault)
		}
		t.row("Neighbours", len(s.Neighbors))
		t.row("Members", len(s.Members))
		t.row("Root", s.Root)
		t.row("Backbone", s.Backbone)
		if len(s.Stations) > 0 {
			t.row("Stations", strings.Join(s.Stations, " "))
		}
		t.row("Locks ready", s.LocksReady)
		deviceRows(t, s)
		for _, p := range s.Problems {
			t.row("Problem", p.Cause)
		}
		if len(s.Problems) > 0 {
			t.row()
			t.row("'manetd doctor' says what to do.")
		}
	})
}

func neighborsCommand() *cobra.Command {
	cmd := viewCommand("neighbors", "List the nodes in range", (*client.Client).Neighbors, func(t *table, all []client.Neighbor) {
		t.row("NAME", "LINK", "QUALITY", "RTT", "HEARD", "BACKBONE", "INTERFACE", "ADDRESS")
		for _, n := range all {
			link, quality, roundTrip := "one-way", "", ""
			if n.TwoWay {
				link, quality = "two-way", fmt.Sprintf("%.0f%%", 100*n.Quality)
			}
			if n.RoundTripMS > 0 {
				roundTrip = fmt.Sprintf("%.1fms", n.RoundTripMS)
			}
			t.row(n.Name, link, quality, roundTrip, tenths(n.HeardMS)+" ago", n.Backbone, n.Interface, n.Address)
		}
	})
	cmd.Aliases = []string{"neighbours"}
	return cmd
}

func membersCommand() *cobra.Command {
	cmd := viewCommand("members", "List the nodes in reach, and those that have gone", (*client.Client).Members, memberTable)
	cmd.AddCommand(&cobra.Command{
		Use:   "forget NODE",
		Short: "Take a node that has gone off this node's list",
		Long:  "Take a node that has gone off this node's list, and so off the targets that it gives Prometheus. It is listed again if it returns.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return finish(cmd, connect(cmd).Forget(cmd.Context(), args[0]), "forgot %s", args[0])
		},
	})
	return cmd
}

func memberTable(t *table, all client.Members) {
	t.row("NAME", "STATE", "HOPS", "VIA")
	for _, m := range all.Members {
		switch {
		case m.Self:
			t.row(m.Name, "this node", 0, "")
		case m.Hops == 0:
			t.row(m.Name, "in reach", "", "")
		default:
			t.row(m.Name, "in reach", m.Hops, m.Via)
		}
	}
	for _, m := range all.Gone {
		state := "gone since before this start"
		if m.SeenMS > 0 {
			state = "gone for " + tenths(m.SeenMS)
		}
		t.row(m.Name, state, "", "")
	}
}

func backboneCommand() *cobra.Command {
	return viewCommand("backbone", "Show this node's place among the relays", (*client.Client).Backbone, func(t *table, b client.Backbone) {
		t.row("Algorithm", b.Algorithm)
		t.row("Role", b.Role)
		t.row("Relays", b.Relays)
		t.row("Root", b.Root)
		t.row("Layer", b.Layer)
		t.row("Parent", b.Parent)
		t.row("Relays in range", strings.Join(b.Neighbors, " "))
	})
}

package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
	"manetd/internal/topology"
)

func topologyCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "topology",
		Short: "Print the graph of the whole mesh",
		Long: `Asks every node in reach for its links, and prints the graph as a table, as
NetJSON or as Graphviz's DOT. 'manetd sim run --trace' reads either file back.`,
		Example: `  manetd topology --format netjson > mesh.json
  manetd sim run --trace mesh.json --set movement.use_costs=true
  manetd topology --format dot | dot -Tsvg > mesh.svg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			formats := map[string]func(io.Writer, client.Topology) error{"netjson": topology.WriteNetJSON, "dot": topology.WriteDOT}
			export := formats[strings.ToLower(format)]
			if format != "" && export == nil {
				return exitWith(exitUsage, fmt.Errorf("--format is %q: use netjson or dot, or leave it out for a table", format))
			}
			if export != nil && wantsJSON(cmd) {
				return exitWith(exitUsage, fmt.Errorf("--json and --format %s were both given: use one", format))
			}
			t, err := connect(cmd).Topology(cmd.Context())
			if err != nil {
				return err
			}
			for _, n := range t.Nodes {
				if !n.Answered {
					cmd.PrintErrf("note: %s did not answer, so some of its links may be missing\n", safe(n.Name))
				}
			}
			if len(t.Gone) > 0 {
				cmd.PrintErrln("note: out of reach, and left out:", safe(strings.Join(t.Gone, " ")))
			}
			if export != nil {
				return export(cmd.OutOrStdout(), t)
			}
			return show(cmd, t, func(table *table) { fillTopology(table, t) })
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "`name` of the file format: netjson or dot")
	return cmd
}

func fillTopology(table *table, t client.Topology) {
	hears := map[string][]string{}
	for _, l := range t.Links {
		hears[l.Source] = append(hears[l.Source], fmt.Sprintf("%s %.0f%%", l.Target, 100*l.Reverse))
		hears[l.Target] = append(hears[l.Target], fmt.Sprintf("%s %.0f%%", l.Source, 100*l.Forward))
	}
	table.row("NODE", "VOTER", "BACKBONE", "BATTERY", "TIME BOUND", "HEARS")
	for _, n := range t.Nodes {
		var battery, bound string
		if n.Battery != nil {
			battery = fmt.Sprintf("%.0f%%", n.Battery.Percent)
		}
		if n.TimeBoundUS != nil {
			bound = (time.Duration(*n.TimeBoundUS) * time.Microsecond).String()
		}
		table.row(n.Name, n.Voter, n.Backbone, battery, bound, strings.Join(hears[n.Name], ", "))
	}
}

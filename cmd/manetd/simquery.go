package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/querystudy"
)

func simQueryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "query", Short: "Run the experiments on queries", Args: cobra.NoArgs, RunE: showHelp}
	var nodes, speed uint8
	paper := queryStudyCommand("paper", "Run the setting of Payton's Figures 10 to 15", 100,
		func(seed uint64) []string { return querystudy.Paper(int(nodes), int(speed))(seed) })
	paper.Flags().Uint8Var(&nodes, "nodes", 85, "`number` of nodes")
	paper.Flags().Uint8Var(&speed, "speed", 20, "in `metres` per second")
	cmd.AddCommand(paper,
		queryStudyCommand("trials", "Check results against the oracle, under movement, loss, faults and change", 10000, querystudy.Trials),
		queryStudyCommand("still", "Run a still mesh with loss and collisions", 1000, querystudy.Still))
	return cmd
}

func queryStudyCommand(name, short string, usual uint32, setting querystudy.Setting) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	queries := cmd.Flags().Uint32("queries", usual, "run seeds until this `number` of queries have ended")
	from := cmd.Flags().Uint64("from", 1, "the first `seed`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		study := querystudy.Study{Setting: setting}
		bar := newProgress(int64(*queries), "queries")
		for seed := *from; study.Tally.Queries < int(*queries); seed++ {
			if err := study.Run(seed); err != nil {
				return err
			}
			_ = bar.Set(min(study.Tally.Queries, int(*queries))) // a bar that cannot be drawn is no reason to stop
		}
		_ = bar.Finish()
		figures, byKey := study.Tally.Section().Figures, map[string]float64{"violations": float64(len(study.Violations))}
		for _, f := range figures {
			byKey[f.Key] = f.Value
		}
		err := show(cmd, byKey, func(t *table) {
			for _, f := range figures {
				t.row(f.Key, numberText(f.Value))
			}
			t.row("violations", len(study.Violations))
		})
		if err == nil && len(study.Violations) > 0 {
			return fmt.Errorf("%d violations, the first being at %s", len(study.Violations), study.Violations[0])
		}
		return err
	}
	return cmd
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"manetd/internal/testbed/campaign"
	"manetd/internal/testbed/report"
)

// campaignResult is what a campaign prints.
type campaignResult struct {
	Seeds      int               `json:"seeds"`
	Faults     int               `json:"faults"`
	Grants     int               `json:"grants"`
	Messages   int               `json:"messages"`
	Ordered    int               `json:"ordered_messages"`
	Area       int               `json:"area_messages"`
	Queries    int               `json:"queries"`
	Readings   int               `json:"time_readings"`
	Violations int               `json:"violations"`
	Failures   []campaignFailure `json:"failures"`
}

type campaignFailure struct {
	Seed   uint64 `json:"seed"`
	Check  string `json:"check"`
	First  string `json:"first_violation"`
	Replay string `json:"replay"`
}

func simCampaignCommand() *cobra.Command {
	var opts campaign.Options
	var seeds, from uint64
	var logs bool
	var faults string
	cmd := &cobra.Command{
		Use:   "campaign",
		Short: "Hunt for broken promises with many short runs full of faults",
		Long: `Each seed gives a mesh of 3 to 8 nodes, a load on several services, and faults.
The faults are then undone, and every request must be granted. It uses all cores,
and Ctrl-C ends it with the result so far. Exits with 1 if a promise was broken,
and prints the command that replays each failure.`,
		Example: "  manetd sim campaign --seeds 20000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if seeds == 0 || logs && seeds > 1 {
				return errors.New("--seeds must be at least 1, and exactly 1 with --log")
			}
			debug.SetGCPercent(800) // a trial keeps little and discards much
			opts.Log = nodeLogs(cmd, logs)
			opts.Faults = strings.FieldsFunc(faults, func(r rune) bool { return r == ',' })
			ctx, stop := untilSignal(cmd)
			defer stop()
			result := campaignResult{Failures: []campaignFailure{}}
			bar := newProgress(int64(seeds), "seeds")
			err := campaign.Run(ctx, from, seeds, opts, func(r *report.Report) {
				result.add(cmd, r)
				bar.Describe(fmt.Sprintf("%d failed", len(result.Failures)))
				_ = bar.Add(1)
			})
			_ = bar.Finish()
			if err != nil {
				return err
			}
			return result.show(cmd)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&seeds, "seeds", 500, "how many seeds to try")
	flags.Uint64Var(&from, "from", 1, "the first `seed`")
	flags.DurationVar(&opts.Duration, "duration", campaign.DefaultDuration, "simulated time of load and faults for each seed")
	flags.StringVar(&opts.Algorithm, "algorithm", "", "lock algorithm (default krlf)")
	flags.StringVar(&opts.Mode, "mode", "", "leased, sticky or roaming (default drawn from each seed)")
	flags.IntVar(&opts.Slots, "slots", 0, "slots of each lock (default drawn from each seed)")
	flags.StringVar(&faults, "faults", "", "`kinds` of fault, such as crash,freeze (default drawn from each seed)")
	flags.BoolVar(&opts.Order, "order", false, "publish ordered messages in every trial, and not just in a quarter")
	flags.BoolVar(&opts.All, "all", false, "run every service in every trial, and not just a few in each")
	flags.StringVar(&opts.Plant, "plant", "", "remove a safety `rule`, such as lease.early-expiry, to see the campaign fail")
	flags.BoolVar(&logs, "log", false, "print one seed's world, faults, logs and requests on standard error")
	return cmd
}

func (c *campaignResult) add(cmd *cobra.Command, r *report.Report) {
	c.Seeds++
	c.Faults += int(r.Figure("mesh", "faults"))
	c.Grants += r.Grants
	c.Messages += int(r.Figure("broadcast", "messages"))
	c.Ordered += int(r.Figure("order", "messages"))
	c.Area += int(r.Figure("area", "messages"))
	c.Queries += int(r.Figure("query", "queries"))
	c.Readings += int(r.Figure("time", "samples"))
	c.Violations += len(r.Violations)
	if len(r.Violations) > 0 {
		first := r.Violations[0]
		c.Failures = append(c.Failures, campaignFailure{r.Seed, first.Check, first.String(), replayCommand(cmd, r.Seed)})
	}
}

func replayCommand(cmd *cobra.Command, seed uint64) string {
	words := []string{cmd.CommandPath(), fmt.Sprintf("--from %d --seeds 1 --log", seed)}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"from", "seeds", "log", "json", "socket"}, f.Name) {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		}
	})
	return strings.Join(words, " ")
}

func (c *campaignResult) show(cmd *cobra.Command) error {
	const mostListed = 10
	slices.SortFunc(c.Failures, func(a, b campaignFailure) int { return cmp.Compare(a.Seed, b.Seed) })
	if !wantsJSON(cmd) {
		for _, f := range c.Failures[:min(len(c.Failures), mostListed)] {
			fmt.Fprintf(cmd.OutOrStdout(), "seed %d: %s\n  replay: %s\n\n", f.Seed, safeLines(f.First), f.Replay)
		}
	}
	err := show(cmd, c, func(t *table) {
		t.row("SEEDS", "FAILED", "FAULTS", "GRANTS", "MESSAGES", "ORDERED", "AREA", "QUERIES", "READINGS", "VIOLATIONS")
		t.row(c.Seeds, len(c.Failures), c.Faults, c.Grants, c.Messages, c.Ordered, c.Area, c.Queries, c.Readings, c.Violations)
	})
	if err == nil && len(c.Failures) > 0 {
		err = fmt.Errorf("%d of %d seeds broke a promise", len(c.Failures), c.Seeds)
	}
	return err
}

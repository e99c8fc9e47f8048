package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/lockstudy"
)

// lockColumn is one figure of a lock study.
type lockColumn struct {
	head string
	cell func(lockstudy.Row) string
}

func waitColumn(head string, unit time.Duration, pick func(lockstudy.Row) time.Duration) lockColumn {
	return figureColumn(head, 1, func(r lockstudy.Row) float64 { return float64(pick(r)) / float64(unit) })
}

func figureColumn(head string, decimals int, pick func(lockstudy.Row) float64) lockColumn {
	return lockColumn{head, func(r lockstudy.Row) string { return fmt.Sprintf("%.*f", decimals, pick(r)) }}
}

func simLocksCommand() *cobra.Command {
	type row = lockstudy.Row
	var (
		mean      = func(r row) time.Duration { return r.Mean }
		median    = waitColumn("MEDIAN MS", time.Millisecond, func(r row) time.Duration { return r.Median })
		p99       = waitColumn("P99 MS", time.Millisecond, func(r row) time.Duration { return r.P99 })
		deviation = waitColumn("DEVIATION MS", time.Millisecond, func(r row) time.Duration { return r.Deviation })
		bytes     = figureColumn("BYTES", 0, func(r row) float64 { return r.AirBytes })
		messages  = figureColumn("MESSAGES", 1, func(r row) float64 { return r.Sent() })
		overtaken = figureColumn("OVERTAKEN", 0, func(r row) float64 { return float64(r.Overtaken) })
		mobiles   = figureColumn("SENT BY MOBILES", 1, func(r row) float64 { return r.ByMobiles })
	)
	cmd := &cobra.Command{Use: "locks", Short: "Compare the lock algorithms", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(
		lockStudyCommand("table", "Compare the five algorithms by size, speed and load",
			lockstudy.Comparison, 2, 30*time.Second, median, p99, bytes, overtaken),
		lockStudyCommand("proxy", "Sweep the proxy lock's level, beside Raymond's algorithm with no proxies",
			lockstudy.ProxyLevels, 2, 2*time.Minute,
			figureColumn("SEARCH", 2, row.Searches), figureColumn("UPDATE", 2, row.Updates), messages, mobiles, bytes, median),
		lockStudyCommand("figure30", "Reproduce Cao's Figures 30 and 31: KRL and KRLF on a random graph",
			func() []lockstudy.Trial { return lockstudy.Figure30([]int{0, 500, 50}, []int{100, 40, 20}) },
			1, 20*time.Second, waitColumn("MEAN UNITS", lockstudy.Unit, mean), messages),
		lockStudyCommand("figure32", "Reproduce Cao's Figures 32 to 34: KRL and KRLF among moving nodes",
			func() []lockstudy.Trial { return lockstudy.Figure32([]int{0, 5, 10}, []int{100, 40, 10}) },
			1, 100*time.Second, waitColumn("MEAN MS", time.Millisecond, mean), deviation, messages))
	return cmd
}

func lockStudyCommand(name, short string, plan func() []lockstudy.Trial, runs uint16, length time.Duration, columns ...lockColumn) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Long: short + ". Messages and bytes are for each grant.", Args: cobra.NoArgs}
	cmd.Flags().Uint16Var(&runs, "runs", runs, "`number` of seeds for each row")
	cmd.Flags().DurationVar(&length, "duration", length, "simulated `time` that each is measured for")
	only := cmd.Flags().String("only", "", "measure only the rows whose 'SETTING, ALGORITHM' starts with this `text`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if runs == 0 || length < 5*time.Second || length > time.Hour {
			return exitWith(exitUsage, errors.New("that cannot be measured: give --runs 1 at least, and a --duration from 5s to 1h"))
		}
		trials := slices.DeleteFunc(plan(), func(t lockstudy.Trial) bool { return !strings.HasPrefix(t.Setting+", "+t.Algorithm, *only) })
		if len(trials) == 0 {
			return exitWith(exitUsage, fmt.Errorf("no setting starts with %q: they read like %q", *only, plan()[0].Setting))
		}
		study := lockstudy.Study{Effort: lockstudy.Effort{Runs: int(runs), Duration: length}}
		rows := make([]lockstudy.Row, len(trials))
		bar := newProgress(int64(len(trials)), "rows")
		for i, trial := range trials {
			var err error
			if rows[i], err = study.Measure(trial); err != nil {
				return err
			}
			_ = bar.Add(1) // a bar that cannot be drawn is no reason to stop
		}
		_ = bar.Finish()
		return show(cmd, rows, func(t *table) {
			heads := []any{"SETTING", "ALGORITHM", "GRANTS"}
			for _, c := range columns {
				heads = append(heads, c.head)
			}
			t.row(heads...)
			for _, r := range rows {
				cells := []any{r.Setting, r.Algorithm, r.Grants}
				for _, c := range columns {
					cells = append(cells, c.cell(r))
				}
				t.row(cells...)
			}
		})
	}
	return cmd
}

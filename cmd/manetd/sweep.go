package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"manetd/internal/testbed/sweep"
)

func simSweepCommand() *cobra.Command {
	var flags scenarioFlags
	var varied, figures []string
	var seeds int
	var out string
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO] --vary KEY=A,B,C",
		Short: "Vary settings over seeds, and write a CSV and plots",
		Long: `Simulates a scenario for every combination of the varied values and every seed, on
all cores. It writes a CSV with a row for each run, and a page of plots with 95 %
confidence intervals. The first --vary is their x axis, and further ones make
series. Ctrl-C keeps the runs so far. Exits with 1 if a promise was broken.`,
		Example: `  manetd sim sweep --vary radio.loss=0,0.1,0.2 --vary lock.algorithm=krlf,ring
  manetd sim sweep configs/scenarios/moving.toml --vary lock.slots=1,2,4 --seeds 20 --out slots`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			axes := make([]sweep.Axis, len(varied))
			for i, text := range varied {
				var err error
				if axes[i], err = sweep.ParseAxis(text); err != nil {
					return exitWith(exitUsage, fmt.Errorf("--vary: %w", err))
				}
			}
			base, err := flags.scenario(cmd, args)
			if err != nil {
				return err
			}
			s, err := sweep.New(base, axes, seeds)
			if err != nil {
				return err
			}
			printNotes(cmd, s.Notes)
			return runSweep(cmd, s, strings.TrimSuffix(strings.TrimSuffix(out, ".csv"), ".html"), figures)
		},
	}
	flags.declare(cmd)
	cmd.Flags().StringArrayVar(&varied, "vary", nil, "a scenario `key=values`, such as radio.loss=0,0.1,0.2; repeatable")
	cmd.Flags().IntVar(&seeds, "seeds", 10, "how many seeds to run at each point, counting up from --seed")
	cmd.Flags().StringSliceVar(&figures, "plot", nil, "`columns` of the CSV to plot and print (default each workload's main figures)")
	cmd.Flags().StringVar(&out, "out", "sweep", "write `name`.csv and name.html")
	return cmd
}

func runSweep(cmd *cobra.Command, s *sweep.Sweep, out string, figures []string) error {
	// A place that cannot be written must show before the runs, not after.
	probe, err := os.Create(out + ".partial")
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd)
	defer stop()
	bar, done := newProgress(int64(s.Size()), "runs"), 0
	failure := s.Run(ctx, func() {
		done++
		_ = bar.Add(1) // a bar that cannot be drawn is no reason to stop
	})
	_ = bar.Finish()
	if done == 0 {
		return unlessInterrupted(ctx, failure)
	}

	// Which figures exist is known only now, and a misspelt one must not cost the results.
	var unknown error
	all := s.Figures()
	figures = slices.DeleteFunc(figures, func(name string) bool {
		if !slices.Contains(all, name) {
			unknown = fmt.Errorf("--plot: no run has the figure %q: use a column of %s.csv", name, out)
		}
		return !slices.Contains(all, name)
	})
	printed := figures
	if len(figures) == 0 {
		const mostPrinted = 4
		figures = s.Headlines()
		printed = figures[:min(len(figures), mostPrinted)]
	}
	var rows, plots bytes.Buffer
	if err := errors.Join(s.WriteCSV(&rows), s.WritePlots(&plots, figures)); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(out+".csv", rows.Bytes(), 0o644), os.WriteFile(out+".html", plots.Bytes(), 0o644)); err != nil {
		return err
	}
	err = showSweep(cmd, s, figures, printed)
	cmd.PrintErrf("%d of %d runs are in %s.csv, and plotted in %[3]s.html\n", done, s.Size(), safe(out))
	if ctx.Err() != nil {
		return unlessInterrupted(ctx, nil)
	}
	return errors.Join(err, failure, unknown, s.Err())
}

// sweepPoint is an entry of 'sim sweep --json'.
type sweepPoint struct {
	Set     map[string]string        `json:"set"`
	Figures map[string]sweepEstimate `json:"figures"`
}

type sweepEstimate struct {
	Runs   int      `json:"runs"`
	Mean   float64  `json:"mean"`
	Margin *float64 `json:"margin,omitempty"`
}

func showSweep(cmd *cobra.Command, s *sweep.Sweep, figures, printed []string) error {
	var points []sweepPoint
	for _, p := range s.Points {
		point := sweepPoint{map[string]string{}, map[string]sweepEstimate{}}
		for i, a := range s.Axes {
			point.Set[a.Key] = p.Values[i]
		}
		for _, name := range figures {
			switch e := p.Estimate(name); {
			case !math.IsNaN(e.Margin):
				point.Figures[name] = sweepEstimate{e.Runs, e.Mean, &e.Margin}
			case e.Runs > 0:
				point.Figures[name] = sweepEstimate{e.Runs, e.Mean, nil}
			}
		}
		points = append(points, point)
	}
	return show(cmd, points, func(t *table) {
		var header []any
		for _, a := range s.Axes {
			header = append(header, a.Key)
		}
		for _, name := range printed {
			header = append(header, name)
		}
		t.row(header...)
		for _, p := range s.Points {
			var cells []any
			for _, value := range p.Values {
				cells = append(cells, value)
			}
			for _, name := range printed {
				cells = append(cells, p.Estimate(name).String())
			}
			t.row(cells...)
		}
	})
}

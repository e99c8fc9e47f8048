package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"manetd/bench/page"
	"manetd/bench/result"
	"manetd/bench/trial"
)

// choice is which trials the command line asks for.
type choice struct {
	rows, systems []string
	seeds         []uint
	shape         result.Shape // zero fields leave a row's own
	again         bool
	logs          string
}

func compareCommand(out *output) *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Run manetd and its peers through the same trials, and write docs/performance.md",
		Long: `Builds manetd, unpacks Debian's babeld, etcd, Serf and chrony, runs each trial that
has no result yet, and writes docs/performance.md. Keep the machine quiet meanwhile.
It may be interrupted at any time, and goes on from there when it is run again.`,
		Example: `  go run -C bench .
  go run -C bench . --rows lock-still,idle --seeds 1 --nodes 8 --duration 5s --out /tmp/try
  go run -C bench . --systems manetd --again`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			trials, err := c.trials(out.store())
			if err != nil {
				return err
			}
			s, err := enterSite(cmd.Context(), slices.ContainsFunc(trials, func(t trial.Trial) bool { return t.System == result.Peers }))
			if err != nil {
				return err
			}
			return errors.Join(runAll(cmd, s, trials, out.store()), out.writePage())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.rows, "rows", trial.Names(), "the `rows` to run")
	flags.StringSliceVar(&c.systems, "systems", []string{result.Manetd, result.Peers}, "the `systems` to run")
	flags.UintSliceVar(&c.seeds, "seeds", []uint{1, 2, 3, 4, 5}, "the `seeds` to run")
	flags.IntVar(&c.shape.Nodes, "nodes", 0, "`number` of nodes (default each row's own)")
	flags.DurationVar(&c.shape.Settle, "settle", 0, "`time` between readiness and the load (default each row's own)")
	flags.DurationVar(&c.shape.Duration, "duration", 0, "`time` under load (default each row's own)")
	flags.BoolVar(&c.again, "again", false, "also run the trials that have a result, and replace it")
	flags.StringVar(&c.logs, "logs", "", "keep the daemons' logs under this `directory`")
	return cmd
}

// trials goes seed by seed, so that a run which is cut short has whole comparisons.
func (c choice) trials(done result.Store) (trials []trial.Trial, err error) {
	if c.shape.Nodes < 0 || c.shape.Nodes == 1 || c.shape.Settle < 0 || c.shape.Duration < 0 {
		return nil, errors.New("--nodes must be 2 or more, and --settle and --duration above zero")
	}
	for _, seed := range c.seeds {
		for _, name := range c.rows {
			row, err := trial.Find(name)
			if err != nil {
				return nil, err
			}
			row.Shape = result.Shape{
				Nodes: cmp.Or(c.shape.Nodes, row.Nodes), Settle: cmp.Or(c.shape.Settle, row.Settle), Duration: cmp.Or(c.shape.Duration, row.Duration),
			}
			for _, system := range c.systems {
				if system != result.Manetd && system != result.Peers {
					return nil, fmt.Errorf("there is no system %q: use %s or %s", system, result.Manetd, result.Peers)
				}
				t := trial.Trial{Row: row, System: system, Seed: uint64(seed)}
				if c.logs != "" {
					t.Logs = filepath.Join(c.logs, fmt.Sprintf("%s-%s-%d", name, system, seed))
				}
				if (system == result.Manetd || !row.Alone) && (c.again || !done.Has(t.Key())) {
					trials = append(trials, t)
				}
			}
		}
	}
	return trials, nil
}

// runAll goes on after a trial that fails, since a whole run takes hours.
func runAll(cmd *cobra.Command, s site, trials []trial.Trial, store result.Store) error {
	var errs []error
	for i, t := range trials {
		name, began := fmt.Sprintf("%s, %s, seed %d", t.Name, t.System, t.Seed), time.Now()
		cmd.Printf("%d/%d %s: ", i+1, len(trials), name)
		r, err := runOne(cmd.Context(), s, t)
		if err := cmd.Context().Err(); err != nil {
			return errors.Join(append(errs, errors.New("interrupted: run the same command to go on"))...)
		}
		if err != nil {
			cmd.Println(err)
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
			continue
		}
		if err := store.Put(r); err != nil {
			return err
		}
		cmd.Printf("%s (%.0f s)\n", page.Summary(r), time.Since(began).Seconds())
		if len(r.Violations) > 0 && t.System == result.Manetd {
			errs = append(errs, fmt.Errorf("%s broke a promise: %s", name, r.Violations[0]))
		}
	}
	return errors.Join(errs...)
}

func runOne(ctx context.Context, s site, t trial.Trial) (result.Result, error) {
	t.Binary, t.Peers = s.binary, s.peers
	r, err := t.Run(ctx)
	return s.label(t.Key(), r), err
}

package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
	"manetd/internal/query"
)

// exitUnmet is the status of a query that missed its required level in time.
const exitUnmet = 75

func queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query KEY...",
		Short: "Ask the mesh for values",
		Long: `Ask every node for its values, and say how far the result can be trusted.

Levels, strongest first:
  immediate         as atomic, and nothing changed from start to end
  atomic            all in scope answered, with values held at one instant
  qualified_subset  more than half answered, with values held at one instant
  atomic_subset     the values were held at one instant
  weak_qualified    more than half answered
  weak              each value was held at some instant of the query

It exits with 75 if --require is not met in time, and with 1 if the filter or
the aggregate fails on any node.`,
		Example: `  manetd query version uptime
  manetd query --where 'battery < 20'
  manetd query bricks --aggregate sum --require atomic
  manetd query gas --hops 2 --threshold 5% --every 10s --csv`,
	}
	var q client.Query
	flags := cmd.Flags()
	flags.StringVar(&q.Where, "where", "", "a `filter` that each node applies to its values")
	flags.StringVar(&q.Aggregate, "aggregate", "", "combine the values by a `function`: count, min, max, sum or mean")
	flags.IntVar(&q.Hops, "hops", 0, "ask only nodes within this `number` of hops (default the whole mesh)")
	flags.StringVar(&q.Require, "require", "", "ask again until the result has this `level`")
	flags.Float64Var(&q.Qualified, "qualified", query.DefaultQualified, "the `fraction` above which a result is qualified")
	flags.BoolVar(&q.Steady, "steady", false, "leave out nodes that changed or joined meanwhile")
	threshold := flags.String("threshold", "0", "a number may move by this `amount`, such as 2 or 5%, without counting as changed")
	timeout := flags.Duration("timeout", query.DefaultTimeout, "the longest `time` to wait, retries included")
	every := flags.Duration("every", 0, "repeat with this `period` until interrupted")
	times := flags.Uint("times", 0, "with --every, stop after this `number` of queries")
	asCSV := flags.Bool("csv", false, "print CSV instead of a table")
	cmd.RunE = func(cmd *cobra.Command, keys []string) error {
		err := parseThreshold(*threshold, &q)
		switch {
		case *asCSV && wantsJSON(cmd):
			err = errors.New("--csv and --json exclude each other: give one")
		case *timeout < time.Millisecond:
			err = fmt.Errorf("--timeout is %v: use 1ms or more", *timeout)
		case !(q.Qualified > 0 && q.Qualified <= 1):
			err = fmt.Errorf("--qualified is %v: use a fraction above 0 and at most 1", q.Qualified)
		case (flags.Changed("every") || *times > 0) && *every < 100*time.Millisecond:
			err = errors.New("--every takes a period of 100ms or more")
		}
		if err != nil {
			return exitWith(exitUsage, err)
		}
		q.Keys, q.TimeoutMS = keys, timeout.Milliseconds()
		out := &queryOutput{cmd: cmd, csv: *asCSV, repeating: *every > 0}
		if *every == 0 {
			result, err := connect(cmd).Query(cmd.Context(), q)
			if err != nil {
				return err
			}
			if err := out.print(result); err != nil {
				return err
			}
			return verdict(q, result)
		}
		return repeatQuery(out, q, *every, *times)
	}
	return cmd
}

func parseThreshold(text string, q *client.Query) error {
	amount, percent := strings.CutSuffix(text, "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(amount), 64)
	if err != nil || !(v >= 0) || math.IsInf(v, 0) {
		return fmt.Errorf("--threshold is %q: use an amount such as 2 or a percentage such as 5%%", text)
	}
	if percent {
		q.ThresholdPercent = v
	} else {
		q.Threshold = v
	}
	return nil
}

// repeatQuery goes on through results that fall short, and through errors once
// the query has proved valid. The last query decides the exit status.
func repeatQuery(out *queryOutput, q client.Query, period time.Duration, times uint) error {
	ctx, stop := untilSignal(out.cmd)
	defer stop()
	daemon, tick := connect(out.cmd), time.NewTicker(period)
	defer tick.Stop()
	for n := uint(1); ; n++ {
		result, err := daemon.Query(ctx, q)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			if err := out.print(result); err != nil {
				return err
			}
			err = verdict(q, result)
		case n == 1:
			return err
		}
		if n == times {
			return err
		}
		if exit, ok := errors.AsType[*exitError](err); ok {
			err = exit.cause
		}
		if err != nil {
			out.cmd.PrintErrln("manetd:", safe(err.Error()))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
	}
}

func verdict(q client.Query, r client.QueryResult) error {
	if len(r.Errors) > 0 {
		return fmt.Errorf("the query failed on %d of the nodes. On %s: %s", len(r.Errors), r.Errors[0].Node, r.Errors[0].Error)
	}
	if !r.Satisfied {
		return exitWith(exitUnmet, fmt.Errorf("the best of %d attempts was %s, not %s: allow a longer --timeout, a --threshold or a weaker level",
			r.Attempts, r.Consistency, q.Require))
	}
	return nil
}

package workload

import (
	"slices"
	"time"

	"manetd/internal/testbed/history"
)

// TimeDriver is the time service's part of a Driver.
type TimeDriver interface {
	// ReadTime gives the root by name, and leaves the reading's Root to the caller.
	ReadTime(node int, done func(reading history.TimeReading, root string, err error))
}

// startTime reads every node's mesh time at a steady pace, throughout the load.
func startTime(r *Run) func() bool {
	cfg := r.world.Time
	if cfg == nil {
		return nil
	}
	r.History.Time = &history.Time{}
	for at := r.world.LoadStart; at < r.world.LoadEnd; at += cfg.Period {
		r.at(at, func() {
			SweepClocks(r.driver, r.History.Nodes, cfg.Period/2, func(s history.Sweep) {
				if !r.over {
					r.History.Time.Sweeps = append(r.History.Time.Sweeps, s)
				}
			})
		})
	}
	return func() bool { return true }
}

// SweepClocks reads the mesh time of every running node that answers within the wait.
func SweepClocks(d Driver, names []string, wait time.Duration, done func(history.Sweep)) {
	index := map[string]int{"": -1}
	for i, name := range names {
		index[name] = i
	}
	truth := d.Truth()
	readings := make([]*history.TimeReading, len(truth.Running))
	closed := false
	for node, running := range truth.Running {
		if !running {
			continue
		}
		d.ReadTime(node, func(reading history.TimeReading, root string, err error) {
			if err == nil && !closed {
				reading.Root = index[root]
				readings[node] = &reading
			}
		})
	}
	d.After(wait, func() {
		closed = true
		done(measure(truth, readings))
	})
}

// measure finds each part's most named root, and everybody's distance from it.
func measure(truth history.Truth, readings []*history.TimeReading) history.Sweep {
	n := len(readings)
	s := history.Sweep{Readings: readings, Hops: slices.Repeat([]int{-1}, n), Root: slices.Repeat([]int{-1}, n)}
	votes := make([]int, n)
	for _, part := range truth.Parts() {
		clear(votes)
		for _, node := range part {
			if r := readings[node]; r != nil && r.Root >= 0 {
				votes[r.Root]++
			}
		}
		root := slices.Index(votes, slices.Max(votes))
		if votes[root] == 0 {
			root = part[0] // so that all count as not synchronized
		}
		if !slices.Contains(part, root) {
			continue
		}
		s.Hops[root] = 0
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			s.Root[queue[0]] = root
			for _, next := range truth.Links[queue[0]] {
				if s.Hops[next] < 0 && truth.Running[next] {
					s.Hops[next], queue = s.Hops[queue[0]]+1, append(queue, next)
				}
			}
		}
	}
	return s
}

package campaign

import (
	"cmp"
	"time"

	"manetd/internal/testbed/scenario"
)

// workloads has one line for each workload that a trial may run.
var workloads = []func(dice, *scenario.Scenario, Options){
	drawLock,
	drawBroadcast,
	drawOrder,
	drawArea,
	drawQuery,
	drawTime,
}

func drawLock(d dice, s *scenario.Scenario, opts Options) {
	l := &scenario.Lock{
		Name: "door", Count: pick(d, 1, 1, 2, 3), Slots: pick(d, 1, 1, 2, 3),
		Mode: pick(d, "leased", "leased", "sticky", "roaming"), Algorithm: opts.Algorithm,
		// A hold must be able to outlast a lease, or a wrong expiry would not show.
		HoldJitter: pick(d, 200*time.Millisecond, time.Second, 6*time.Second, 15*time.Second),
		Timeout:    pick(d, 0, 0, 0, 200*time.Millisecond, 3*time.Second),
	}
	l.Mode, l.Slots = cmp.Or(opts.Mode, l.Mode), cmp.Or(opts.Slots, l.Slots)
	capacity := float64(l.Count*l.Slots) / (l.HoldJitter / 2).Seconds()
	l.Rate = min(capacity*pick(d, 0.3, 0.8, 1.2), 5)
	l.Saturate = d.oneIn(2)
	s.Lock = l
}

// size is sometimes that of several frames.
func (d dice) size() int { return pick(d, 16, 200, 200, 3000) }

func drawBroadcast(d dice, s *scenario.Scenario, opts Options) {
	if !d.oneIn(2) && !opts.All {
		return
	}
	s.Broadcast = &scenario.Broadcast{Topic: "news", Rate: pick(d, 0.5, 3), Size: d.size()}
	if inField(s) {
		s.Broadcast.Via = pick(d, "", "dfs", "sf")
	}
}

func drawOrder(d dice, s *scenario.Scenario, opts Options) {
	if !d.oneIn(4) && !opts.Order && !opts.All {
		return
	}
	s.Order = &scenario.Order{Topic: "orders", Rate: pick(d, 0.5, 2, 10), Size: d.size()}
	// With the other loads, 30 kB/s can be more than the air carries. Publishers then
	// rightly time out, which an aftermath would count against them.
	if s.Duration > opts.Duration {
		s.Order.Rate = min(s.Order.Rate, 6000/float64(s.Order.Size))
	}
}

func drawArea(d dice, s *scenario.Scenario, opts Options) {
	if inField(s) && (d.oneIn(2) || opts.All) {
		s.Area = &scenario.Area{
			Topic: "zone", Rate: pick(d, 0.3, 1), Size: d.size(),
			Radius: pick[float64](d, 50, 150, 400), For: pick(d, 0, 5*time.Second, 40*time.Second),
		}
	}
}

func drawQuery(d dice, s *scenario.Scenario, opts Options) {
	if d.oneIn(3) || opts.All {
		s.Query = &scenario.Query{
			Rate: pick(d, 0.3, 1), Hops: pick(d, 0, 0, 1, 2), Changes: pick[float64](d, 0, 2, 20),
			Size: pick(d, 10, 10, 10, 600), Sums: 0.2, Steady: 0.3,
		}
	}
}

func drawTime(d dice, s *scenario.Scenario, opts Options) {
	if !d.oneIn(3) && !opts.All {
		return
	}
	s.Clocks.Offset = pick(d, 0, 2*time.Second, time.Hour)
	s.Time = &scenario.Time{Period: time.Second, TxStamps: !d.oneIn(3)}
	if d.oneIn(2) {
		s.Time.Jitter, s.Time.Tail, s.Time.Asymmetry = 15*time.Microsecond, 300*time.Microsecond, 40*time.Microsecond
	}
}

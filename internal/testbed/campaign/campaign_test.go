package campaign

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"manetd/internal/testbed/check"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/sim"
)

func inCI() bool { return os.Getenv("CI") == "true" }

func TestNoSeedBreaksAPromise(t *testing.T) {
	seeds, done := uint64(100), map[string]float64{}
	if inCI() {
		seeds = 500
	}
	err := Run(t.Context(), 1, seeds, Options{Duration: DefaultDuration}, func(r *report.Report) {
		for _, figure := range []string{"locks grants", "broadcast messages", "via fallbacks", "order messages", "area messages", "query queries", "time samples"} {
			section, key, _ := strings.Cut(figure, " ")
			done[figure] += r.Figure(section, key)
		}
		if r.Err() != nil {
			t.Errorf("%v\nreplay: manetd sim campaign --from %d --seeds 1 --log", r.Err(), r.Seed)
		}
	})
	if err != nil || done["locks grants"] < float64(10*seeds) || slices.Min(slices.Collect(maps.Values(done))) < float64(seeds) {
		t.Errorf("error %v, or a service with little to do: %v", err, done)
	}
}

// Any change to a protocol changes what a seed does, so each fault is searched
// for afresh. For those that a mixed campaign takes hundreds of seeds to find,
// the search keeps to the faults that bear on them, and is left to CI.
func TestEveryPlantedFaultIsCaught(t *testing.T) {
	rare := map[string]string{
		"lease.no-majority":        "partition",
		"lease.lease-from-arrival": "coma",
		"lease.renew-expiring":     "isolate slow-disk",
		"lease.send-before-sync":   "slow-disk blackout crash-at-write",
		"lease.no-recovery-wait":   "lose-majority isolate",
		"slot.accept-old-view":     "hoard slow-disk",
		"slot.move-while-pinned":   "ambush crash lag",
	}
	modes := map[string]string{"slot.forget-occupation": "roaming", "slot.send-before-sync": "roaming", "slot.steal-sticky": "sticky"}
	for _, plant := range Plants() {
		t.Run(plant, func(t *testing.T) {
			if rare[plant] != "" && !inCI() {
				t.Skip("slow: runs with CI=true")
			}
			opts := Options{Duration: DefaultDuration, Plant: plant, Mode: cmp.Or(modes[plant], "leased"), Faults: strings.Fields(rare[plant])}
			// A voter that forgets what it promised halts or stalls the cluster long before it forks it.
			telling := func(v check.Violation) bool {
				return v.Check == "overlap" || v.Check == "fence" || v.Check == "progress" && plant == "lease.send-before-sync"
			}
			const most = 5000
			ctx, caught := context.WithCancel(t.Context())
			defer caught()
			err := Run(ctx, 1, most, opts, func(r *report.Report) {
				if slices.ContainsFunc(r.Violations, telling) {
					t.Log(r.Err())
					caught()
				}
			})
			if err != nil || ctx.Err() == nil {
				t.Errorf("not caught in %d seeds (error %v)", most, err)
			}
		})
	}
}

func TestReplayTellsTheSameStory(t *testing.T) {
	for seed := range uint64(8) {
		var logs [2]strings.Builder
		var reports [3]strings.Builder
		for i := range reports {
			opts := Options{Duration: DefaultDuration}
			if i < len(logs) {
				opts.Log = sim.TextLog(&logs[i], slog.LevelDebug)
			}
			r, err := Trial(seed, opts)
			if err != nil {
				t.Fatal(err)
			}
			if err := r.WriteJSON(&reports[i]); err != nil {
				t.Fatal(err)
			}
		}
		if logs[0].String() != logs[1].String() {
			t.Errorf("seed %d: two replays differ", seed)
		}
		if !strings.Contains(logs[0].String(), "request granted") {
			t.Errorf("seed %d: the log tells of no grant", seed)
		}
		if reports[0].String() != reports[2].String() {
			t.Errorf("seed %d: logging changes the run", seed)
		}
	}
}

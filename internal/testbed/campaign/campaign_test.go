package campaign

import (
	"context"
	"log/slog"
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
	seeds, grants := uint64(100), 0
	if inCI() {
		seeds = 500
	}
	err := Run(t.Context(), 1, seeds, Options{Duration: DefaultDuration}, func(r *report.Report) {
		if grants += r.Grants; r.Err() != nil {
			t.Errorf("%v\nreplay: manetd sim campaign --from %d --seeds 1 --log", r.Err(), r.Seed)
		}
	})
	if err != nil || grants < int(seeds)*10 {
		t.Errorf("error %v after %d grants", err, grants)
	}
}

// Any change to a protocol changes what a seed does, so each fault is searched
// for afresh. The rare ones take hundreds of seeds, and are left to CI.
func TestEveryPlantedFaultIsCaught(t *testing.T) {
	common := []string{
		"lease.early-expiry", "lease.no-takeover-wait", "slot.grant-past-lease", "slot.accept-twice", "slot.mint-uncounted",
		"slot.reuse-epoch", "slot.forget-occupation", "slot.send-before-sync", "slot.steal-sticky",
	}
	modes := map[string]string{"slot.forget-occupation": "roaming", "slot.send-before-sync": "roaming", "slot.steal-sticky": "sticky"}
	for _, plant := range Plants() {
		t.Run(plant, func(t *testing.T) {
			if !slices.Contains(common, plant) && !inCI() {
				t.Skip("slow: runs with CI=true")
			}
			opts := Options{Duration: DefaultDuration, Plant: plant, Mode: "leased"}
			if mode, ok := modes[plant]; ok {
				opts.Mode = mode
			}
			// A voter that forgets what it promised halts or stalls the cluster long before it forks it.
			telling := func(v check.Violation) bool {
				return v.Check == "overlap" || v.Check == "fence" || v.Check == "progress" && plant == "lease.send-before-sync"
			}
			const most = 3000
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
		if logs[0].String() != logs[1].String() || !strings.Contains(logs[0].String(), "request granted") {
			t.Errorf("seed %d: two replays differ, or tell of no grant", seed)
		}
		if reports[0].String() != reports[2].String() {
			t.Errorf("seed %d: logging changes the run", seed)
		}
	}
}

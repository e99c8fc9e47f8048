package krlf

import (
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

const (
	// announceAfter lets the client have its grant before the neighbours are woken.
	announceAfter = time.Millisecond
	// The least time between two announcements of one token, at rest and in demand.
	restingGap = 10 * time.Millisecond
	busyGap    = 250 * time.Millisecond
	// All locks together announce once in budgetGap on average, and budgetBurst at once.
	budgetGap   = 50 * time.Millisecond
	budgetBurst = 10
)

// budget limits the announcements of all locks, by counting those that a node
// sends or hears. One that is left out costs requests a longer way, no more.
type budget struct{ spentUntil proto.Time }

func (b *budget) spend(now proto.Time) {
	b.spentUntil = min(max(b.spentUntil, now).Add(budgetGap), now.Add(2*budgetBurst*budgetGap))
}

func (b *budget) spent(now proto.Time) bool { return b.spentUntil.Sub(now) > budgetBurst*budgetGap }

// announce floods the position of a token that has come here. That also lays
// fresh routes to it, so the next request takes the shortest way.
func (f *forwarding) announce(n int) {
	t, now := &f.tracks[n], f.Env.Now()
	if !t.untold || !f.Has(n) {
		return
	}
	if rest := f.announceIn(n); rest > 0 {
		f.timer.Within(rest)
		return
	}
	if t.untold = false; f.budget.spent(now) {
		return
	}
	f.budget.spend(now)
	alone := !t.queue.hasOthers(f.Env.ID)
	t.announced, t.sought = now, !alone
	w := proto.Writer{msgPosition}
	w.Count(n)
	w.Uint(f.Where(n).Fence)
	w.Bool(alone)
	f.Spread(w)
}

func (f *forwarding) announceIn(n int) time.Duration {
	t, gap := &f.tracks[n], restingGap
	if t.queue.hasOthers(f.Env.ID) {
		gap = busyGap
	}
	return max(gap-f.Env.Since(t.announced), announceAfter-f.Env.Since(t.arrived))
}

func (f *forwarding) onPosition(n int, where slot.Position, alone bool) {
	t := &f.tracks[n]
	f.budget.spend(f.Env.Now())
	t.announced, t.sought = f.Env.Now(), !alone
	if f.Reached(n, where) && alone && f.Env.Since(t.ask.at) > justLeft {
		t.ask = ask{} // its queue has lost this node
	}
}

// sought reports whether others were waiting for token n a moment ago.
func (f *forwarding) sought(n int) bool {
	return f.tracks[n].sought && f.Env.Since(f.tracks[n].announced) < 2*busyGap
}

package lease

import (
	"time"

	"manetd/internal/wave"
)

// overhang is how far past Length a lease may end, counted from when the leader
// asked for the promises behind it. It lets one round of promises serve the echoes
// and requests that follow. Safety rests on every release having the same
// overhang, Length and MaxDrift.
const overhang = 650 * time.Millisecond

// stretch returns a time that, on any clock, is no shorter than d on any other.
func stretch(d time.Duration) time.Duration {
	const million = 1_000_000
	return d*(million+MaxDrift)/(million-MaxDrift) + time.Millisecond
}

// The rest affect only how soon things happen. In a sound mesh a lease has from
// 3.4 to 4.5 s left, so these come into play when pulses are lost.
const (
	// A node asks the leader directly when its lease has this much left.
	holdMargin = 2800 * time.Millisecond
	idleMargin = 1300 * time.Millisecond
	// The leader asks the voters anew rather than give a lease shorter than this.
	shortestGrant = 3500 * time.Millisecond

	// A voter probes a leader that has been silent for this long, and then campaigns.
	overdue      = wave.Period + 150*time.Millisecond
	probeGap     = 100 * time.Millisecond
	probes       = 3
	campaignStep = 90 * time.Millisecond // between one voter's turn and the next's

	leaderTick = 125 * time.Millisecond
	// The leader asks the voters directly when its majority is this old. By the
	// wave it is never older than two pulses.
	confirmAfter  = 2*wave.Period + 100*time.Millisecond
	stepDownAfter = 4 * time.Second
	// takeoverGrace gives the living time to find a new leader.
	takeoverGrace = 2500 * time.Millisecond
)

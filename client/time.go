package client

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Time is mesh time at one instant, beside the host's clocks at the same instant.
type Time struct {
	// Synchronized is false until the node has mesh time, and while it is cut off from every root.
	Synchronized bool   `json:"synchronized"`
	UTC          bool   `json:"utc"`   // the root has a trusted source
	Root         string `json:"root"`  // empty, as Epoch is 0, until the node first has mesh time
	Epoch        uint32 `json:"epoch"` // while it stays the same, mesh time has not stepped
	MeshUnixNS   int64  `json:"mesh_unix_ns"`
	// ErrorBoundNS is the most that the root's clock differs by, or NoBound if there is no root.
	ErrorBoundNS  int64 `json:"error_bound_ns"`
	LikelyErrorNS int64 `json:"likely_error_ns"` // an estimate of the standard deviation

	HostUnixNS  int64   `json:"host_unix_ns"`
	MonotonicNS int64   `json:"monotonic_ns"`
	BoottimeNS  int64   `json:"boottime_ns"`
	RatePPB     float64 `json:"rate_ppb"` // how much faster mesh time runs than those three
	// BoundGrowthPPB is how fast the bound grows on a time that is worked out from this one, for up to TimeHorizon.
	BoundGrowthPPB float64 `json:"bound_growth_ppb"`
}

const (
	// NoBound is the error bound of a node that has no mesh time: the largest number that JSON keeps exact.
	NoBound = 1<<53 - 1
	// TimeHorizon is how far from a Time its bound holds.
	TimeHorizon = 10 * time.Second
)

// Time asks the daemon for mesh time. For many readings, use a Clock.
func (c *Client) Time(ctx context.Context) (Time, error) { return get[Time](ctx, c, "/v1/time") }

// Mesh returns the mesh time.
func (t Time) Mesh() time.Time { return time.Unix(0, t.MeshUnixNS).UTC() }

// Add returns the Time after d on the host's clocks. Beyond TimeHorizon either way, it is not synchronized.
func (t Time) Add(d time.Duration) Time {
	t.HostUnixNS += int64(d)
	t.MonotonicNS += int64(d)
	t.BoottimeNS += int64(d)
	t.MeshUnixNS += int64(d) + int64(math.Round(t.RatePPB*d.Seconds()))
	t.ErrorBoundNS = min(t.ErrorBoundNS+int64(math.Ceil(t.BoundGrowthPPB*d.Abs().Seconds())), NoBound)
	if d.Abs() > TimeHorizon {
		t.Synchronized, t.UTC, t.ErrorBoundNS = false, false, NoBound
	}
	return t
}

// Until returns how long the host's clocks take from t to a mesh time.
func (t Time) Until(mesh time.Time) time.Duration {
	d := mesh.Sub(t.Mesh())
	return d - time.Duration(d.Seconds()*t.RatePPB/(1+t.RatePPB/1e9))
}

// Clock converts the host's time to mesh time, without a call to the daemon
// for each reading. It is safe for use by several goroutines.
type Clock struct {
	mu     sync.Mutex
	anchor time.Time // the host's time at known
	known  Time
	latest Time // that Now returned
}

// Clock returns a clock that refreshes itself every second until ctx ends. If
// the daemon stops answering, its readings stop being synchronized after TimeHorizon.
func (c *Client) Clock(ctx context.Context) (*Clock, error) {
	clock := &Clock{}
	if err := clock.refresh(ctx, c); err != nil {
		return nil, err
	}
	go func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; {
			select {
			case <-tick:
				_ = clock.refresh(ctx, c) // the readings tell of a failure, by their age
			case <-ctx.Done():
			}
		}
	}()
	return clock, nil
}

func (c *Clock) refresh(ctx context.Context, daemon *Client) error {
	t, err := daemon.Time(ctx)
	if err != nil {
		return err
	}
	anchor, monotonic, err := readMonotonic()
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.anchor, c.known = anchor.Add(time.Duration(t.MonotonicNS-monotonic)), t
	return nil
}

// readMonotonic pairs Go's time with CLOCK_MONOTONIC, whose value Go hides. Of
// several tries it keeps the one that was least interrupted.
func readMonotonic() (at time.Time, monotonic int64, err error) {
	best := time.Duration(math.MaxInt64)
	for range 4 {
		var ts unix.Timespec
		before := time.Now()
		if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts); err != nil {
			return at, 0, fmt.Errorf("reading the monotonic clock: %w", err)
		}
		if took := time.Since(before); took < best {
			best, at, monotonic = took, before.Add(took/2), ts.Nano()
		}
	}
	return at, monotonic, nil
}

// At converts a recent result of time.Now, or a kernel timestamp made into a time.Time.
func (c *Clock) At(host time.Time) Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at(host)
}

func (c *Clock) at(host time.Time) Time {
	elapsed := host.Sub(c.anchor)
	t := c.known.Add(elapsed)
	// Only the wall clock counts a suspend, and then nothing is known until the next refresh.
	if (host.Round(0).Sub(c.anchor.Round(0)) - elapsed).Abs() > 100*time.Millisecond {
		t.Synchronized, t.UTC, t.ErrorBoundNS = false, false, NoBound
	}
	return t
}

// Now returns the present mesh time. Within an epoch it never runs backwards.
func (c *Clock) Now() Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.at(time.Now())
	if ahead := c.latest.MeshUnixNS - t.MeshUnixNS; ahead > 0 && t.Epoch == c.latest.Epoch {
		t.MeshUnixNS, t.ErrorBoundNS = c.latest.MeshUnixNS, min(t.ErrorBoundNS+ahead, NoBound)
	}
	c.latest = t
	return t
}

package daemon

import (
	"context"
	"time"

	"manetd/internal/hostclock"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/systime"
)

// linkSystemClock passes time one way only, lest it go round in a loop: to
// chrony if it is fed, and otherwise from a disciplined system clock.
func linkSystemClock(ctx context.Context, d *Daemon) error {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		d.Clock.Rate() // to keep it fresh
		if d.Config.ChronySocket != "" {
			d.feedProblem.Store(d.feedChrony())
		} else if d.Clock.Skew() == (hostclock.Skew{}) && systime.Disciplined() {
			now := d.Clock.Read()
			d.Do(func(n *node.Node) { n.Clock.Source(now.Local, now.Unix) })
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *Daemon) feedChrony() *proto.Problem {
	t := d.api.Time()
	if !t.Synchronized {
		return nil
	}
	if !t.UTC && !d.Config.ChronyAnyTime {
		return &proto.Problem{
			Code:   "chrony_not_fed",
			Cause:  "chrony is not being fed, since mesh time is not UTC",
			Remedy: "give one node a disciplined system clock, or set chrony-any-time to feed mesh time as it is",
		}
	}
	if err := systime.Feed(d.Config.ChronySocket, t.HostUnixNS, t.MeshUnixNS); err != nil {
		return &proto.Problem{
			Code:   "chrony_not_fed",
			Cause:  "chrony is not being fed: " + err.Error(),
			Remedy: "run chronyd with 'refclock SOCK " + d.Config.ChronySocket + "', and let this daemon's user write to that socket",
		}
	}
	return nil
}

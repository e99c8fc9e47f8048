package daemon

import (
	"context"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"manetd/internal/node"
)

// notify tells systemd, if it started us.
func (d *Daemon) notify(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		d.Log.Warn("cannot notify systemd", "error", err)
	}
}

// feedWatchdog beats on one of the node's own timers, so that systemd restarts
// a daemon whose loop or alarm is stuck.
func feedWatchdog(ctx context.Context, d *Daemon) error {
	limit, err := systemd.SdWatchdogEnabled(false)
	if err != nil || limit == 0 {
		return err
	}
	beats := make(chan struct{}, 1)
	for {
		d.Do(func(n *node.Node) { n.Env.After(limit/3, func() { beats <- struct{}{} }) })
		select {
		case <-beats:
			d.notify(systemd.SdNotifyWatchdog)
		case <-ctx.Done():
			return nil
		}
	}
}

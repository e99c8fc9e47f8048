package daemon

import (
	"context"
	"fmt"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"manetd/internal/node"
	"manetd/internal/proto"
)

func reloadOnSignal(ctx context.Context, d *Daemon) error {
	for {
		select {
		case <-d.options.Reload:
		case <-ctx.Done():
			return nil
		}
		d.notify(fmt.Sprintf("%s\nMONOTONIC_USEC=%d", systemd.SdNotifyReloading, d.Clock.Read().Monotonic/1000))
		if err := d.reload(); err != nil {
			d.Log.Error("reload failed, so the old keys and settings stay", "error", err)
			d.reloadFailure.Store(&proto.Problem{
				Code:   "reload_failed",
				Cause:  fmt.Sprintf("the last reload failed, so the old keys are still in use: %v", err),
				Remedy: "mend the file and reload again",
			})
		} else {
			d.reloadFailure.Store(nil)
		}
		d.notify(systemd.SdNotifyReady)
	}
}

// reload takes new keys and a new log level, or neither.
func (d *Daemon) reload() error {
	cfg, err := d.options.Load()
	if err != nil {
		return err
	}
	keys, err := cfg.Keys()
	if err != nil {
		return err
	}
	d.Do(func(n *node.Node) { err = n.Link.SetKeys(keys) })
	if err != nil {
		return err
	}
	d.keys.Store(&keys)
	d.level.Set(cfg.LogLevel)
	d.Log.Info("reloaded", "keys", len(keys), "log_level", cfg.LogLevel)
	for key, value := range cfg.Settings() {
		if value != d.settings[key] && key != "log-level" && key != "key-file" {
			d.Log.Warn("a changed setting needs a restart", "setting", key)
		}
	}
	return nil
}

package daemon

import "context"

// leave runs when the daemon is told to stop, while the mesh and the API still work.
func (d *Daemon) leave(ctx context.Context) {
	d.Log.Info("stopping")
	if err := d.api.Leave(ctx); err != nil {
		d.Log.Warn("stopping without a full hand-over", "cause", err)
	}
}

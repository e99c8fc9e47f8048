package daemon

import "context"

// leave runs when the daemon is told to stop, while the mesh and the API still work.
func (d *Daemon) leave(context.Context) { d.Log.Info("stopping") }

// Package daemon runs a node on a real host: its clock, sockets and disk, its
// API, and its dealings with systemd.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"manetd/internal/api"
	"manetd/internal/build"
	"manetd/internal/config"
	"manetd/internal/hostclock"
	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/roster"
	"manetd/internal/store"
	"manetd/internal/transport"
)

// Options is what a daemon takes from its process.
type Options struct {
	Load   func() (*config.Config, error) // called at the start and at each reload
	Reload <-chan os.Signal
}

// Daemon is one node and its host.
type Daemon struct {
	Config  *config.Config // as at the start, with the name filled in
	Clock   *hostclock.Clock
	Log     *slog.Logger
	Metrics *metrics.Registry

	loop
	options        Options
	settings       map[string]string // as they were given at the start
	level          slog.LevelVar
	store          *store.Store
	api            *api.Server
	clashed        chan struct{} // closed if another node has our address
	reloadFailure  atomic.Pointer[proto.Problem]
	keys           atomic.Pointer[[]proto.Key] // those in use
	stationProblem atomic.Pointer[proto.Problem]
	gpsdFailure    atomic.Pointer[gpsdFailure]
	feedProblem    atomic.Pointer[proto.Problem]
}

// ConfigError is a mistake in the settings or keys, which starting again will not mend.
type ConfigError struct{ error }

func (e ConfigError) Unwrap() error { return e.error }

// Run runs a daemon until the context ends, and then stops it in good order.
func Run(ctx context.Context, options Options) error {
	d := &Daemon{options: options, clashed: make(chan struct{})}
	keys, err := d.configure(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return ConfigError{err}
	}
	listeners, err := listen(d.Config)
	if err != nil {
		return err
	}
	defer listeners.close()
	if d.store, err = store.Open(d.Config.StateDir, d.Config.Name); err != nil {
		return err
	}
	defer d.store.Close()
	d.network, err = transport.Open(transport.Config{Group: d.Config.Endpoint(), Radios: d.Config.Interfaces, Wired: d.Config.Wired, Clock: d.Clock, Log: d.Log})
	if err != nil {
		return err
	}
	defer d.network.Close()
	if err := d.assemble(keys); err != nil {
		return err
	}
	return d.serve(ctx, listeners)
}

// configure reads everything that the user supplies, and returns the keys.
func (d *Daemon) configure(ctx context.Context) (keys []proto.Key, err error) {
	if d.Config, err = d.options.Load(); err != nil {
		return nil, err
	}
	if len(d.Config.Interfaces)+len(d.Config.Wired) == 0 {
		return nil, errors.New(`no interface: give --interface wlan0, or write interface = ["wlan0"] in the configuration file`)
	}
	if keys, err = d.Config.Keys(); err != nil {
		return nil, err
	}
	skew, err := hostclock.ParseSkew(os.Getenv(hostclock.SkewVariable))
	if err != nil {
		return nil, err
	}
	if d.Clock, err = hostclock.New(skew); err != nil {
		return nil, err
	}
	d.settings = d.Config.Settings()
	d.level.Set(d.Config.LogLevel)
	d.Log = newLogger(d.Config.LogFormat, &d.level)
	if d.Config.KeysExposed() {
		d.Log.Warn("every user may read the key file: chmod it to 600", "file", d.Config.KeyFile)
	}
	d.Config.Name, err = d.resolveName(ctx)
	return keys, err
}

// assemble makes the node and what stands on it. Nothing runs yet.
func (d *Daemon) assemble(keys []proto.Key) (err error) {
	now := d.Clock.Now()
	if d.node, err = node.New(now, d.nodeConfig(now, keys), d.network, d.store); err != nil {
		return err
	}
	d.keys.Store(&keys)
	d.clock, d.armed = d.Clock, proto.Never
	if d.alarm, err = d.Clock.NewAlarm(); err != nil {
		return err
	}
	d.Metrics = metrics.New(d.Do)
	d.api = &api.Server{Do: d.Do, Clock: d.Clock, Config: d.Config, Log: d.Log, Metrics: d.Metrics, Host: d}
	d.Do(func(n *node.Node) {
		d.api.Roster = roster.New(n.Env, n.Wave, d.store)
		d.Metrics.Serve(n, d.Do)
	})
	d.Metrics.Add(d.hostMetrics)
	return nil
}

// serve runs the tasks. They outlast ctx, since leaving needs the mesh.
func (d *Daemon) serve(ctx context.Context, l listeners) error {
	socket, scraping := d.api.Handlers()
	running, stop := context.WithCancelCause(context.Background())
	var group sync.WaitGroup
	for _, run := range append(tasks(), serveHTTP(l.socket, socket), serveHTTP(l.metrics, scraping)) {
		group.Go(func() {
			if err := run(running, d); err != nil {
				stop(err)
			}
		})
	}
	d.Log.Info("running", "name", d.Config.Name, "version", build.Version(), "socket", d.Config.Socket)
	d.notify(systemd.SdNotifyReady + "\nSTATUS=running as " + d.Config.Name)
	select {
	case <-ctx.Done():
		d.notify(systemd.SdNotifyStopping)
		d.leave(running)
	case <-running.Done():
	}
	failure := context.Cause(running)
	stop(nil)
	group.Wait()
	d.Log.Info("stopped")
	return failure
}

// leave runs when the daemon is told to stop, while the mesh and the API still work.
func (d *Daemon) leave(ctx context.Context) {
	d.Log.Info("stopping")
	if err := d.api.Leave(ctx); err != nil {
		d.Log.Warn("stopping without a full hand-over", "cause", err)
	}
}

// newLogger writes to standard error.
func newLogger(format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

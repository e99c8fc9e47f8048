package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/net/netutil"

	"manetd/internal/config"
)

// maxScrapers bounds the TCP connections, which anybody may open. Prometheus
// keeps one for each node.
const maxScrapers = 512

type listeners struct{ socket, metrics net.Listener }

func listen(cfg *config.Config) (l listeners, err error) {
	if l.socket, err = listenSocket(cfg.Socket, cfg.SocketGroup); err != nil || cfg.MetricsListen == "" {
		return l, err
	}
	tcp, err := net.Listen("tcp", cfg.MetricsListen)
	if err != nil {
		l.close()
		return l, fmt.Errorf("--metrics-listen: %w: choose a free port on an address of this host", err)
	}
	l.metrics = netutil.LimitListener(tcp, maxScrapers)
	return l, nil
}

// close also removes the socket's file.
func (l listeners) close() {
	_ = l.socket.Close()
	if l.metrics != nil {
		_ = l.metrics.Close()
	}
}

// listenSocket makes a socket that only its owner and the group can open.
func listenSocket(path, group string) (net.Listener, error) {
	if err := removeStale(path); err != nil {
		return nil, err
	}
	// The file takes the mode that the socket has when it is bound.
	private := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		var err error
		return errors.Join(c.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) }), err)
	}}
	var l net.Listener
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		l, err = private.Listen(context.Background(), "unix", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the socket: %w: give --socket a path that this user can write", err)
	}
	if group != "" {
		if err := shareWith(path, group); err != nil {
			_ = l.Close()
			return nil, fmt.Errorf("--socket-group: %w: name a group that exists and that the daemon's user is in", err)
		}
	}
	return l, nil
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // binding will say why, if it matters
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket: remove it, or give another --socket", path)
	}
	conn, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err == nil {
		_ = conn.Close()
	}
	return fmt.Errorf("another daemon is using the socket %s: stop it, or give another --socket", path)
}

func shareWith(path, group string) error {
	id, err := strconv.Atoi(group)
	if err != nil {
		found, err := user.LookupGroup(group)
		if err != nil {
			return err
		}
		if id, err = strconv.Atoi(found.Gid); err != nil {
			return err
		}
	}
	if err := os.Chown(path, -1, id); err != nil {
		return err
	}
	return os.Chmod(path, 0o660)
}

// serveHTTP serves a listener, if there is one.
func serveHTTP(l net.Listener, handler http.Handler) task {
	return func(ctx context.Context, d *Daemon) error {
		if l == nil {
			return nil
		}
		server := &http.Server{
			Handler:           handler,
			BaseContext:       func(net.Listener) context.Context { return ctx },
			ErrorLog:          slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
			MaxHeaderBytes:    16 << 10,
			ReadHeaderTimeout: time.Minute,
		}
		if l.Addr().Network() == "tcp" {
			server.ReadTimeout, server.WriteTimeout, server.IdleTimeout = time.Minute, time.Minute, 5*time.Minute
		} else {
			server.ConnState = limitConnections(maxConnections)
		}
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(l) }()
		select {
		case err := <-failed:
			return fmt.Errorf("serving %s: %w", l.Addr(), err)
		case <-ctx.Done():
		}
		// Streams end with ctx. One whose reader is stuck is cut.
		grace, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
		return nil
	}
}

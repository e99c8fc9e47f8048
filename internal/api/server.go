// Package api is the daemon's HTTP interface. Each service has one file of
// routes. A handler runs on its request's goroutine, and enters the node's loop
// only for as long as it must.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"manetd/client"
	"manetd/internal/config"
	"manetd/internal/hostclock"
	"manetd/internal/metrics"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/roster"
)

// maxRequests bounds the requests that are open at once, streams included.
const maxRequests = 4096

// Host is what the daemon knows and the node does not.
type Host interface {
	Interfaces() []client.Interface
	// Problems includes the node's. It enters the loop, so is called outside it.
	Problems() []proto.Problem
}

// Server answers for one node.
type Server struct {
	// Do runs a function on the node's loop and returns when it has run. The
	// function must not block, nor call Do.
	Do      func(func(*node.Node))
	Clock   *hostclock.Clock
	Config  *config.Config
	Log     *slog.Logger
	Metrics *metrics.Registry
	Roster  *roster.Roster // only on the loop
	Host    Host

	mux      *http.ServeMux
	patterns map[string]bool // of its routes
	claims   claims
	latest   latestLine
	scrapes  chan struct{} // holds a token for each scrape under way over the mesh
}

// Handlers returns the whole API, for the socket, and the part that only reads
// metrics, for TCP. Call it once.
func (s *Server) Handlers() (socket, scraping http.Handler) {
	s.scrapes, s.patterns = make(chan struct{}, maxScrapes), map[string]bool{}
	s.mux = http.NewServeMux()
	s.metricsRoutes()
	scraping = complete(s.mux)

	s.mux = http.NewServeMux()
	s.metricsRoutes()
	s.meshRoutes()
	s.topicRoutes()
	s.timeRoutes()
	s.deviceRoutes()
	s.queryRoutes()
	s.topologyRoutes()
	s.lockRoutes()
	s.voterRoutes()
	return complete(s.mux), scraping
}

// handle adds a route, which docs/openapi.yaml must describe.
func (s *Server) handle(pattern string, h handler) {
	s.patterns[pattern] = true
	s.mux.Handle(pattern, h)
}

// complete adds the limit on requests, and errors in JSON for unknown ones.
func complete(mux *http.ServeMux) http.Handler {
	mux.Handle("/", handler(func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return refuse(http.StatusNotFound, "%q is not served here: see docs/api.md for this release's paths", r.URL.Path)
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return refuse(http.StatusMethodNotAllowed, "%q does not take %s: use %s", r.URL.Path, r.Method, strings.Join(allowed, " or "))
	}))
	var open atomic.Int32
	return handler(func(w http.ResponseWriter, r *http.Request) error {
		defer open.Add(-1)
		if open.Add(1) > maxRequests {
			return refuse(http.StatusTooManyRequests, "over the limit of %d open requests: close some streams", maxRequests)
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

// read returns what a function makes of the node's state.
func read[T any](s *Server, f func(*node.Node) T) (value T) {
	s.Do(func(n *node.Node) { value = f(n) })
	return value
}

// await starts something on the loop, and waits until it calls done or the
// context ends. Only the first call of done counts.
func await[T any](ctx context.Context, s *Server, start func(n *node.Node, done func(T, error))) (T, error) {
	type result struct {
		value T
		err   error
	}
	results := make(chan result, 1)
	s.Do(func(n *node.Node) {
		start(n, func(value T, err error) {
			select {
			case results <- result{value, err}:
			default:
			}
		})
	})
	select {
	case r := <-results:
		return r.value, r.err
	case <-ctx.Done():
		return *new(T), errStopping
	}
}

// errStopping is read only if it was the daemon, not the client, that ended a request.
var errStopping = refuse(http.StatusServiceUnavailable, "the daemon is stopping, and the request may or may not have taken effect: ask again once it is back")

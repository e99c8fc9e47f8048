// Package ui is the map of a mesh: the view that a run's report shares, and the
// server that shows a running mesh in it.
package ui

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"manetd/internal/page"
)

//go:embed assets third_party
var files embed.FS

// Map gives a page's scripts the classes View and Player.
func Map() page.Assets {
	return page.Assets{From: files, Names: []string{
		"third_party/d3/LICENSE", "third_party/d3/d3-dispatch.min.js", "third_party/d3/d3-quadtree.min.js",
		"third_party/d3/d3-timer.min.js", "third_party/d3/d3-force.min.js",
		"assets/view.css", "assets/layout.js", "assets/symbols.js", "assets/map.js", "assets/panel.js", "assets/view.js", "assets/player.js",
	}}
}

// Serve shows a mesh to the browsers that connect, until the context ends.
func Serve(ctx context.Context, listener net.Listener, mesh Mesh) error {
	var front bytes.Buffer
	if err := page.Write(&front, "manetd", struct{}{}, Map(), page.Assets{From: files, Names: []string{"assets/live.js"}}); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(front.Bytes()) // fails only if the browser has gone
	})
	mux.Handle("GET /mesh.json", &surveyor{ctx: ctx, mesh: mesh})
	server := &http.Server{Handler: guard(mux), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * patience, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard keeps other sites out. One that points its own name at loopback is known
// by that name, and one that embeds our address by what the browser says of it.
// The port is free, since a tunnel may change it.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		host, site := strings.ToLower((&url.URL{Host: r.Host}).Hostname()), r.Header.Get("Sec-Fetch-Site")
		switch {
		case host != "127.0.0.1" && host != "localhost":
			http.Error(w, "the map answers only to its own host name: use 127.0.0.1 or localhost", http.StatusMisdirectedRequest)
		case r.URL.Path != "/" && (site == "cross-site" || site == "same-site"):
			http.Error(w, "the map does not answer other sites: open its own page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

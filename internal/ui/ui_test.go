package ui

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"manetd/client"
	"manetd/internal/testbed/browser"
)

// grid is a mesh of nodes in rows of 25, of which all but the first know where they are.
type grid struct {
	nodes   int
	surveys atomic.Int32
	broken  atomic.Bool
}

func (g *grid) Topology(context.Context) (client.Topology, error) {
	g.surveys.Add(1)
	if g.broken.Load() {
		return client.Topology{}, errors.New("the daemon has <gone>")
	}
	t := client.Topology{Self: "n0", Links: []client.TopologyLink{}}
	for i := range g.nodes {
		n := client.TopologyNode{Name: fmt.Sprint("n", i), Answered: true}
		if i > 0 {
			n.Position = &client.Position{Lat: float64(i/25) / 1000, Lon: 179.99 + float64(i%25)/1000}
			if n.Position.Lon > 180 {
				n.Position.Lon -= 360
			}
			t.Links = append(t.Links, client.TopologyLink{Source: fmt.Sprint("n", max(i-25, 0)), Target: n.Name, Forward: 1, Reverse: 0.5})
		}
		t.Nodes = append(t.Nodes, n)
	}
	return t, nil
}

func (g *grid) Locks(context.Context, string) (client.LockListing, error) {
	return client.LockListing{Locks: []client.LockInfo{}}, nil
}

func serve(t *testing.T, mesh Mesh) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- Serve(t.Context(), listener, mesh) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

func TestAnswersOnlyReadsOfItsOwnName(t *testing.T) {
	mesh := &grid{nodes: 2}
	address := serve(t, mesh)
	for _, c := range []struct {
		method, path, host, site string
		status                   int
		surveys                  int32
	}{
		{"GET", "/", "", "", 200, 0},
		{"GET", "/", "LOCALHOST:9000", "cross-site", 200, 0},
		{"GET", "/", "other.example", "", 421, 0},
		{"GET", "/mesh.json", "localhost.other.example:7770", "", 421, 0},
		{"GET", "/mesh.json", "", "cross-site", 403, 0},
		{"GET", "/mesh.json", "", "same-site", 403, 0},
		{"POST", "/mesh.json", "", "", 405, 0},
		{"DELETE", "/", "", "", 405, 0},
		{"GET", "/v1/status", "", "", 404, 0},
		{"GET", "/mesh.json", "", "same-origin", 200, 1},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, address+c.path, nil)
		request.Host = c.host
		request.Header.Set("Sec-Fetch-Site", c.site)
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer.Body.Close()
		if answer.StatusCode != c.status || mesh.surveys.Load() != c.surveys {
			t.Errorf("%+v: got %s after %d surveys", c, answer.Status, mesh.surveys.Load())
		}
	}
}

func TestSurveysAreSharedAndRarerInALargeMesh(t *testing.T) {
	for nodes, want := range map[int]int32{12: 30, 500: 3} {
		synctest.Test(t, func(t *testing.T) {
			mesh := &grid{nodes: nodes}
			s := &surveyor{ctx: t.Context(), mesh: mesh}
			for range 120 {
				s.ServeHTTP(httptest.NewRecorder(), nil)
				time.Sleep(time.Second / 2)
			}
			time.Sleep(time.Hour)
			if got := mesh.surveys.Load(); got != want {
				t.Errorf("%d nodes, watched for a minute: %d surveys, not %d", nodes, got, want)
			}
		})
	}
}

func TestFiveHundredNodesAcrossTheDateLine(t *testing.T) {
	t.Parallel()
	tab := browser.Open(t, serve(t, &grid{nodes: 500}))
	tab.Expect(".summary", "500", "499 poor")
	tab.Until("view.map.scene.metres && view.map.scene.bounds[2] - view.map.scene.bounds[0] < 5000")
	tab.ClickNode("n262")
	tab.Expect(".details", "0.01000, -179.99800", "n237 50 %", "not synchronized")
	browser.Eval[bool](tab, "(view.placing.selectedIndex = 1, view.placing.dispatchEvent(new Event('change')))")
	tab.Until("!view.map.scene.metres && view.map.pixels.flat().every(Number.isFinite)")
}

func TestPageAsksOnlyWhileSeenAndOutlastsTheDaemon(t *testing.T) {
	t.Parallel()
	mesh := &grid{nodes: 3}
	tab := browser.Open(t, serve(t, mesh))
	tab.Expect(".state", "Live")
	hide := func(hidden bool) {
		browser.Eval[bool](tab, fmt.Sprintf(
			"(Object.defineProperty(document, 'hidden', {value: %v, configurable: true}), document.dispatchEvent(new Event('visibilitychange')))", hidden))
	}
	for _, way := range []struct{ stop, resume func() }{
		{func() { hide(true) }, func() { hide(false) }},
		{func() { tab.Click(".play") }, func() { tab.Click(".play") }},
	} {
		way.stop()
		tab.Until("!asking")
		before := mesh.surveys.Load()
		browser.Eval[bool](tab, "poll().then(() => new Promise(done => setTimeout(done, 2200, true)))") // a period
		if mesh.surveys.Load() != before {
			t.Error("the mesh was asked while nobody looked")
		}
		mesh.broken.Store(true)
		way.resume()
		tab.Expect(".state", "the daemon has <gone>")
		mesh.broken.Store(false)
		tab.Expect(".state", "Live")
	}
}

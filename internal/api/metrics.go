package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"manetd/internal/metrics"
	"manetd/internal/node"
)

const (
	// maxScrapes is how many scrapes cross the mesh at once from one node.
	maxScrapes = 4
	// scrapeTimeout is short enough that a scrape that waited for its turn
	// behind a dead node still ends within Prometheus's default of 10 s.
	scrapeTimeout = 4 * time.Second
)

func (s *Server) metricsRoutes() {
	s.handle("GET /metrics", s.scrape)
	s.handle("GET /metrics/targets", plain(s.targets))
}

func (s *Server) scrape(w http.ResponseWriter, r *http.Request) error {
	p := readParams(r, "node")
	name := p.name("node", "node")
	if p.err != nil {
		return p.err
	}
	page, err := s.metricsOf(r.Context(), name)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(page) // fails only if the client has gone
	return nil
}

func (s *Server) metricsOf(ctx context.Context, name string) ([]byte, error) {
	if name == "" || name == s.Config.Name {
		return s.Metrics.Text()
	}
	select {
	case s.scrapes <- struct{}{}:
	case <-ctx.Done():
		return nil, errStopping
	}
	packed, err := await(ctx, s, func(n *node.Node, done func([]byte, error)) {
		// The turn lasts as long as the call does, even if the client gives up.
		finish := func(reply []byte, err error) {
			<-s.scrapes
			done(reply, err)
		}
		if to, err := findMember(n, name); err != nil {
			finish(nil, err)
		} else {
			metrics.Ask(n, to, scrapeTimeout, finish)
		}
	})
	if err != nil {
		return nil, callFailure(name, scrapeTimeout, err)
	}
	page, err := s.Metrics.Unpack(packed)
	if err != nil {
		return nil, refuse(http.StatusBadGateway, "node %s: %v", name, err)
	}
	return page, nil
}

// target is an entry of Prometheus's HTTP service discovery.
type target struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// targets lists every node as a scrape of this one, at the address that the
// request came to. A node that has gone stays, so that its scrape fails.
func (s *Server) targets(w http.ResponseWriter, r *http.Request) error {
	all := read(s, s.members)
	var names []string
	for _, m := range all.Members {
		names = append(names, m.Name)
	}
	for _, m := range all.Gone {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	var targets []target
	for _, name := range slices.Compact(names) {
		targets = append(targets, target{[]string{r.Host}, map[string]string{"__param_node": name, "instance": name}})
	}
	return reply(w, targets)
}

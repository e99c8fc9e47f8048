package api

import (
	"net/http"
	"slices"

	"manetd/client"
	"manetd/internal/topology"
)

func (s *Server) topologyRoutes() { s.handle("GET /v1/topology", s.topology) }

func (s *Server) topology(w http.ResponseWriter, r *http.Request) error {
	if err := readParams(r).err; err != nil {
		return err
	}
	t, err := awaitQuery(r.Context(), s, topology.Gather)
	if err != nil {
		return err
	}
	for _, gone := range read(s, s.members).Gone {
		if !slices.ContainsFunc(t.Nodes, func(n client.TopologyNode) bool { return n.Name == gone.Name }) {
			t.Gone = append(t.Gone, gone.Name)
		}
	}
	return reply(w, t)
}

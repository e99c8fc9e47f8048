package api

import (
	"net/http"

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
	return reply(w, t)
}

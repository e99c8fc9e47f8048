package ui

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"manetd/client"
)

const (
	// A survey's cost grows with the mesh, so the time between two does as well.
	leastPeriod   = 2 * time.Second
	periodPerNode = 50 * time.Millisecond
	patience      = time.Minute
)

// Mesh is all that the map may ask of a daemon. A *client.Client is one.
type Mesh interface {
	Topology(context.Context) (client.Topology, error)
	Locks(ctx context.Context, name string) (client.LockListing, error)
}

// survey is the mesh at one moment, or why it could not be had.
type survey struct {
	Topology client.Topology   `json:"topology"`
	Locks    []client.LockInfo `json:"locks"`
	Error    string            `json:"error,omitempty"`
	AtMS     int64             `json:"at_ms"`   // Unix time
	NextMS   int64             `json:"next_ms"` // until there is a newer one to ask for
}

// surveyor asks the mesh only when a browser asks, and at most once a period however many do.
type surveyor struct {
	ctx  context.Context // not a request's, so that hanging up cannot hasten the next survey
	mesh Mesh

	mu     sync.Mutex
	latest survey
	stale  time.Time
}

func (s *surveyor) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.current()) // fails only if the browser has gone
}

func (s *surveyor) current() survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !time.Now().Before(s.stale) {
		s.latest = s.take()
		s.stale = time.Now().Add(max(leastPeriod, periodPerNode*time.Duration(len(s.latest.Topology.Nodes))))
	}
	s.latest.NextMS = time.Until(s.stale).Milliseconds() + 1
	return s.latest
}

func (s *surveyor) take() survey {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	t, err := s.mesh.Topology(ctx)
	if err != nil {
		return survey{Error: err.Error()}
	}
	listing, err := s.mesh.Locks(ctx, "")
	if err != nil {
		return survey{Topology: t, Error: err.Error()}
	}
	return survey{Topology: t, Locks: listing.Locks, AtMS: time.Now().UnixMilli()}
}

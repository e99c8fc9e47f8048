package query

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"manetd/internal/proto"
)

// maxBuiltIn leaves room for a full table of neighbours.
const maxBuiltIn = 20 << 10

// Provide registers a built-in value. Read runs on the loop, only when somebody
// asks, and returns false while the node has no such value.
//
// A query compares what read gives in its two phases. So that it also notices
// a value that changes and changes back, call changed after each change.
func Provide[T any](s *Service, key string, read func() (T, bool)) (changed func()) {
	s.builtins[key] = func() ([]byte, error) {
		value, ok := read()
		if !ok {
			return nil, nil
		}
		encoded, err := json.Marshal(value)
		if len(encoded) > maxBuiltIn {
			return nil, fmt.Errorf("%s is %d bytes long, over the limit of %d", key, len(encoded), maxBuiltIn)
		}
		return encoded, err
	}
	return func() { s.changed(key) }
}

func (s *Service) provideBasics(version string) {
	Provide(s, "version", func() (string, bool) { return version, version != "" })
	Provide(s, "uptime", func() (int64, bool) { return int64(s.env.Since(s.env.Started) / time.Second), true })
	changed := Provide(s, "neighbors", func() (map[string]float64, bool) {
		quality := map[string]float64{}
		for _, n := range s.links.Neighbors.All() {
			if n.TwoWay {
				quality[n.Name] = math.Round(n.Quality*100) / 100
			}
		}
		return quality, true
	})
	s.links.Neighbors.OnChange(func(proto.NodeID, bool) { changed() })
}

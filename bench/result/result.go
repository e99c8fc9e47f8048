// Package result keeps the outcome of each trial in a file of its own, so that a
// run can be resumed or extended.
package result

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// The systems that are compared.
const (
	Manetd = "manetd"
	Peers  = "peers"
)

// Shape is the size of a trial. Only trials of one shape can be compared.
type Shape struct {
	Nodes    int           `json:"nodes"`
	Settle   time.Duration `json:"settle_ns"`
	Duration time.Duration `json:"duration_ns"`
}

// Key says which trial is meant.
type Key struct {
	Row    string `json:"row"`
	System string `json:"system"`
	Seed   uint64 `json:"seed"`
	Shape
}

// Figures are numbers by name, such as "locks.median_wait_ms".
type Figures map[string]float64

// Result is one trial.
type Result struct {
	Key
	Version    string   `json:"version"` // of the system
	Machine    string   `json:"machine"`
	Figures    Figures  `json:"figures"`
	Violations []string `json:"first_violations,omitempty"`
}

// Store is a directory of results.
type Store string

func (s Store) path(k Key) string {
	return filepath.Join(string(s), k.Row, fmt.Sprintf("%dn-%v-%v-%s-%d.json", k.Nodes, k.Settle, k.Duration, k.System, k.Seed))
}

// Has reports whether the trial has been run.
func (s Store) Has(k Key) bool {
	_, err := os.Stat(s.path(k))
	return err == nil
}

// Put keeps a result. An interruption leaves the whole file or none.
func (s Store) Put(r Result) error {
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	path := s.path(r.Key)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// All returns every result, in the order of the files' names.
func (s Store) All() ([]Result, error) {
	paths, err := filepath.Glob(filepath.Join(string(s), "*", "*.json"))
	if err != nil {
		return nil, err
	}
	all := make([]Result, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &all[i]); err != nil {
			return nil, fmt.Errorf("%s is no result (%w): delete it, and the trial will be run again", path, err)
		}
	}
	return all, nil
}

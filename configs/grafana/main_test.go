package main

import (
	"bytes"
	"os"
	"testing"
)

// The queries are tried on a real Prometheus in internal/e2e.
func TestDashboardIsUpToDate(t *testing.T) {
	want, err := render()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("manetd.json"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("manetd.json does not match panels.toml (%v): run go generate ./configs/grafana", err)
	}
}

package main

import (
	"path/filepath"
	"testing"
)

func TestAnOldFenceIsRefusedAfterARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "fences.json")
	for _, step := range []struct {
		order    order
		admitted bool
	}{
		{order{land, 0, 7}, true},
		{order{takeOff, 0, 7}, true},
		{order{land, 0, 9}, true},
		{order{land, 0, 7}, false},
		{order{land, 1, 7}, true},
	} {
		seen, err := loadFences(file)
		if err != nil {
			t.Fatal(err)
		}
		if err := seen.admit(step.order); (err == nil) != step.admitted {
			t.Errorf("%+v: got %v, want admitted = %v", step.order, err, step.admitted)
		}
	}
}

package check

import (
	"testing"
	"time"

	"manetd/internal/testbed/history"
)

func TestTimeCheckersCatchPlantedFaults(t *testing.T) {
	for _, c := range []struct {
		want  string
		plant func(*history.TimeReading)
	}{
		{"", func(*history.TimeReading) {}},
		{"time-bound", func(r *history.TimeReading) { r.Mesh += int64(1100 * time.Microsecond) }},
		{"time-steady", func(r *history.TimeReading) { r.Mesh, r.Bound = r.Mesh-int64(2*time.Second), time.Hour }},
		{"time-agreed", func(r *history.TimeReading) { r.Synchronized = false }},
		{"time-agreed", func(r *history.TimeReading) { r.Root = 1 }},
	} {
		h := &history.History{Nodes: []string{"a", "b"}, Time: &history.Time{}}
		h.Final.Truth = history.Truth{Links: history.Graph{{1}, {0}}, Running: []bool{true, true}}
		for _, at := range []time.Duration{time.Minute, time.Minute + time.Second} {
			root := history.TimeReading{At: at, Mesh: int64(at), Epoch: 1, Synchronized: true}
			follower := root
			follower.Bound = time.Millisecond
			h.Time.Sweeps = append(h.Time.Sweeps, history.Sweep{Readings: []*history.TimeReading{&root, &follower}})
		}
		c.plant(h.Time.Sweeps[1].Readings[1])
		got := ""
		for _, v := range All(h) {
			got += v.Check
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

package workload

import (
	"time"

	"manetd/internal/testbed/history"
)

// TakeSnapshot asks every running node for its view, and does without those that
// do not answer within a second.
func TakeSnapshot(d Driver, done func(history.Snapshot)) {
	s := history.Snapshot{At: d.Now(), Truth: d.Truth()}
	s.Views = make([]*history.View, len(s.Truth.Running))
	asked, taken := 0, false
	finish := func() {
		if !taken {
			taken = true
			done(s)
		}
	}
	for node, running := range s.Truth.Running {
		if !running {
			continue
		}
		asked++
		d.View(node, func(v history.View, err error) {
			if err == nil && !taken {
				s.Views[node] = &v
			}
			if asked--; asked == 0 {
				finish()
			}
		})
	}
	d.After(time.Second, finish)
}

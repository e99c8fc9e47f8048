package report

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The things that a daemon uses, as indexes of a Usage.
const (
	ResidentKiB = iota
	LiveHeapKiB
	Goroutines
	OpenFiles
	StateKiB
)

// UsageNames are the keys of those.
var UsageNames = [...]string{"resident_kib", "live_heap_kib", "goroutines", "open_files", "state_kib"}

// Usage is what one real daemon takes of its host.
type Usage [len(UsageNames)]float64

// UsageSample is one reading of one daemon.
type UsageSample struct {
	At   time.Duration
	Life int // the same for as long as the process is
	Usage
}

const fifths = 5

// UsageFigures gives the mean of each fifth of the load, over the daemons that
// lived through all five: a restart would hide a leak. The maximum is of all daemons.
func UsageFigures(samples []UsageSample, start, stop time.Duration) Section {
	lives := map[int][fifths][]Usage{}
	var most Usage
	for _, sample := range samples {
		life, fifth := lives[sample.Life], min(max(fifths*(sample.At-start)/(stop-start), 0), fifths-1)
		life[fifth] = append(life[fifth], sample.Usage)
		lives[sample.Life] = life
		for what, value := range sample.Usage {
			most[what] = max(most[what], value)
		}
	}
	maps.DeleteFunc(lives, func(_ int, life [fifths][]Usage) bool {
		return slices.ContainsFunc(life[:], func(fifth []Usage) bool { return len(fifth) == 0 })
	})
	s := Section{Name: "usage"}
	s.count("samples", len(samples))
	s.count("lasting_daemons", len(lives))
	for what, name := range UsageNames {
		for fifth := range fifths {
			var sum, count float64
			for _, life := range lives {
				for _, usage := range life[fifth] {
					sum, count = sum+usage[what], count+1
				}
			}
			s.ratio(fmt.Sprintf("%s_%d_of_%d", name, fifth+1, fifths), sum, count)
		}
		s.add("max_"+name, most[what])
	}
	return s
}

package report

import (
	"testing"
	"time"
)

func TestRestartsHideNoLeak(t *testing.T) {
	var samples []UsageSample
	for second := range 10 {
		at := time.Duration(100+second) * time.Second
		leaking, restarting := Usage{ResidentKiB: float64(1000 + 10*second)}, Usage{ResidentKiB: 500, OpenFiles: float64(second)}
		samples = append(samples, UsageSample{at, 1, leaking}, UsageSample{at, 2 + second/5, restarting})
	}
	r := Report{Sections: []Section{UsageFigures(samples, 100*time.Second, 110*time.Second)}}
	for key, want := range map[string]float64{
		"lasting_daemons": 1, "resident_kib_1_of_5": 1005, "resident_kib_5_of_5": 1085, "max_resident_kib": 1090, "max_open_files": 9,
	} {
		if got := r.Figure("usage", key); got != want {
			t.Errorf("%s is %v, want %v", key, got, want)
		}
	}
}

package lockstudy

import (
	"slices"
	"testing"
	"time"
)

// measure logs the rows of a study. `manetd sim locks` runs the same at full length.
func measure(t *testing.T, trials []Trial, length time.Duration) (rows []Row) {
	t.Helper()
	study := Study{Effort: Effort{Runs: 1, Duration: length}}
	for _, trial := range trials {
		r, err := study.Measure(trial)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s, %s: %d grants, wait %v ± %v; for each, %.1f messages and %.0f bytes",
			r.Setting, r.Algorithm, r.Grants, r.Mean.Round(time.Millisecond), r.Deviation.Round(time.Millisecond), r.Sent(), r.AirBytes)
		rows = append(rows, r)
	}
	return rows
}

func TestFigure30And31ForwardingOnARandomGraph(t *testing.T) {
	rows := measure(t, Figure30([]int{0}, []int{40}), 6*time.Second)
	if krl, printed := rows[0], rows[1]; printed.Mean >= krl.Mean {
		t.Errorf("KRLF as printed waits %v, and KRL %v", printed.Mean, krl.Mean)
	}
}

func TestFigure32To34ForwardingWaitsLessAndSendsMore(t *testing.T) {
	rows := measure(t, Figure32([]int{5}, []int{20}), 25*time.Second)
	krl, printed, ours := rows[0], rows[1], rows[2]
	if printed.Mean >= krl.Mean || printed.Deviation >= krl.Deviation || printed.Sent() <= krl.Sent() {
		t.Error("KRLF as printed should wait less than KRL, more evenly, and send more")
	}
	if ours.Mean >= krl.Mean || ours.Sent() >= printed.Sent()/10 {
		t.Error("forwarding on demand should wait less than KRL, for a tenth of the printed form's messages")
	}
}

func TestFigureProxyLevelTradesUpdatesForSearches(t *testing.T) {
	rows := measure(t, ProxyLevels()[:5], 40*time.Second)
	for i, r := range rows[:4] {
		t.Logf("d = %d: %.2f messages to search, %.2f to update", i+1, r.Searches(), r.Updates())
		if i > 0 && (r.Searches() <= rows[i-1].Searches() || r.Updates() >= rows[i-1].Updates()) {
			t.Errorf("level %d should search more than level %d, and update less", i+1, i)
		}
	}
	if proxy, plain := rows[0], rows[4]; proxy.AirBytes >= plain.AirBytes {
		t.Errorf("a grant takes %.0f bytes of air with proxies, and %.0f without", proxy.AirBytes, plain.AirBytes)
	}
}

func TestComparisonServesEveryNodeInTurn(t *testing.T) {
	trials := slices.DeleteFunc(Comparison(), func(t Trial) bool { return t.Setting != "10 nodes, 0 m/s, full" })
	for _, r := range measure(t, trials, 5*time.Second) {
		if r.Grants < 70 || r.Overtaken > 30 || r.AirBytes <= 0 {
			t.Errorf("of 100 possible grants: %+v", r)
		}
	}
}

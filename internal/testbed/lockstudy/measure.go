// Package lockstudy compares the lock algorithms in the simulator: with each other,
// and with the figures of their papers. Every run passes through the checkers.
package lockstudy

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"manetd/internal/testbed/history"
	"manetd/internal/testbed/report"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/workload"
)

// Effort says how much is measured for each row.
type Effort struct {
	Runs     int           // seeds, from 1
	Duration time.Duration // of each one's load
}

// Trial is one row that is yet to be measured.
type Trial struct {
	Setting   string
	Algorithm string

	world  func(seed uint64) *scenario.Scenario // with its lock workload
	meddle func(*sim.Sim, *workload.Run)        // may be nil
}

// Row is what was measured. Counts and bytes are for each grant.
type Row struct {
	Setting   string `json:"setting"`
	Algorithm string `json:"algorithm"`
	Grants    int    `json:"grants"`

	// A wait counts from the request, or from the release before it on the same node.
	Median    time.Duration `json:"median_wait_ns"`
	P99       time.Duration `json:"p99_wait_ns"`
	Mean      time.Duration `json:"mean_wait_ns"`
	Deviation time.Duration `json:"wait_deviation_ns"`
	// Overtaken is the most later requests that were granted ahead of one request.
	Overtaken int `json:"most_overtaken"`

	AirBytes  float64            `json:"air_bytes"` // above those of the same run with no lock
	Messages  map[string]float64 `json:"messages"`  // by type, hand-offs among them, whatever their hops
	ByMobiles float64            `json:"sent_by_mobiles"`
}

const handOff = "hand_off"

// Sent adds up the messages of some types, or of all.
func (r Row) Sent(types ...string) (sum float64) {
	if len(types) == 0 {
		types = slices.Sorted(maps.Keys(r.Messages))
	}
	for _, name := range types {
		sum += r.Messages[name]
	}
	return sum
}

// Study measures trials, and remembers what each setting costs with no lock.
type Study struct {
	Effort
	idle map[string]float64
}

// Measure runs one trial. It fails if a checker does.
func (st *Study) Measure(t Trial) (Row, error) {
	row := Row{Setting: t.Setting, Algorithm: t.Algorithm, Messages: map[string]float64{}}
	var waits []time.Duration
	for seed := range uint64(st.Runs) {
		s := t.world(seed + 1)
		s.Lock.Algorithm = t.Algorithm
		h, err := st.play(t, s, &row)
		if err != nil {
			return row, fmt.Errorf("%s, %s: %w", t.Algorithm, t.Setting, err)
		}
		waits = append(waits, row.addRequests(h)...)
	}
	if row.Grants == 0 {
		return row, fmt.Errorf("%s, %s: there was no grant to measure: make the runs longer", t.Algorithm, t.Setting)
	}
	idle, err := st.idleBytes(t)
	grants := float64(row.Grants)
	row.AirBytes, row.ByMobiles = (row.AirBytes-idle)/grants, row.ByMobiles/grants
	for name := range row.Messages {
		row.Messages[name] /= grants
	}
	row.summarize(waits)
	return row, err
}

func (st *Study) idleBytes(t Trial) (float64, error) {
	key := fmt.Sprint(t.Setting, len(t.world(1).Wired))
	if bytes, known := st.idle[key]; known {
		return bytes, nil
	}
	row := Row{Messages: map[string]float64{}}
	for seed := range uint64(st.Runs) {
		s := t.world(seed + 1)
		s.Lock = nil
		if _, err := st.play(t, s, &row); err != nil {
			return 0, fmt.Errorf("no lock, %s: %w", t.Setting, err)
		}
	}
	if st.idle == nil {
		st.idle = map[string]float64{}
	}
	st.idle[key] = row.AirBytes
	return row.AirBytes, nil
}

// play runs a scenario, and adds to the row what was sent during its load.
func (st *Study) play(t Trial, s *scenario.Scenario, row *Row) (*history.History, error) {
	s.Duration, s.Settle, s.Grace = st.Duration, 8*time.Second, time.Minute
	w, err := s.Build()
	if err != nil {
		return nil, err
	}
	mesh, err := sim.New(w, sim.Options{})
	if err != nil {
		return nil, err
	}
	h := mesh.Play(func(run *workload.Run) {
		mesh.After(w.LoadStart, func() { row.addSent(mesh, -1) })
		mesh.After(w.LoadEnd, func() { row.addSent(mesh, 1) })
		if t.meddle != nil {
			t.meddle(mesh, run)
		}
	})
	return h, report.New("simulator", s.Seed, h).Err()
}

func (r *Row) addSent(mesh *sim.Sim, sign int64) {
	r.AirBytes += float64(sign * mesh.Medium.Counters().Bytes)
	for i, h := range mesh.Hosts {
		add := func(name string, count uint64) {
			if r.Messages[name] += float64(sign * int64(count)); !mesh.World.Nodes[i].Wired {
				r.ByMobiles += float64(sign * int64(count))
			}
		}
		add(handOff, h.Node.Locks.Stats().HandOffsSent)
		for message, count := range h.Node.Locks.Messages() {
			add(message.Name, count)
		}
	}
}

// addRequests returns the waits that began during the load. One that never ended
// counts as far as it got.
func (r *Row) addRequests(h *history.History) (waits []time.Duration) {
	type span struct{ from, to time.Duration }
	var spans []span
	free := make([]time.Duration, len(h.Nodes))
	for _, q := range h.Locks.Requests {
		if from := max(q.Made, free[q.Node]); from < h.Stop {
			spans = append(spans, span{from, min(q.Granted, h.End)})
		}
		if free[q.Node] = history.Never; q.Granted != history.Never {
			free[q.Node] = q.Until()
		}
		if q.Granted < h.Stop {
			r.Grants++
		}
	}
	for _, s := range spans {
		overtaken := 0
		for _, other := range spans {
			if other.from > s.from && other.to < s.to {
				overtaken++
			}
		}
		r.Overtaken, waits = max(r.Overtaken, overtaken), append(waits, s.to-s.from)
	}
	return waits
}

func (r *Row) summarize(waits []time.Duration) {
	slices.Sort(waits)
	var sum time.Duration
	for _, wait := range waits {
		sum += wait
	}
	r.Median, r.P99, r.Mean = waits[len(waits)/2], waits[len(waits)*99/100], sum/time.Duration(len(waits))
	var squares float64
	for _, wait := range waits {
		squares += float64(float64(wait-r.Mean) * float64(wait-r.Mean))
	}
	r.Deviation = time.Duration(math.Sqrt(squares / float64(len(waits))))
}

package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"manetd/internal/testbed/history"
)

func twoGrants() *history.History {
	const ms = time.Millisecond
	links := history.Graph{{1}, {0}}
	return &history.History{
		Nodes: []string{"a", "b"}, Stop: 2 * time.Second, End: 4 * time.Second,
		Final: history.Snapshot{Truth: history.Truth{Links: links, AllLinks: links, Running: []bool{true, true}}, Views: make([]*history.View, 2)},
		Air: history.Air{Bytes: 800, Messages: map[string]history.Traffic{
			"wave.pulse": {Count: 1, Bytes: 100}, "wave.echo": {Count: 2, Bytes: 200}, "lock.token": {Count: 4, Bytes: 400},
		}},
		Locks: &history.Locks{
			Locks: []history.Lock{{Name: "door", Slots: 1, Mode: "leased"}},
			Requests: []*history.LockRequest{
				{Node: 0, Granted: 10 * ms, Fence: 1, Expires: 900 * ms, Released: 20 * ms},
				{Node: 1, Granted: 30 * ms, Fence: 2, Expires: 900 * ms, Released: 40 * ms},
				{Node: 1, Made: time.Second, Granted: history.Never},
				{Node: 1, Granted: history.Never, Dropped: true},
			},
		},
		Broadcast: &history.Broadcast{
			Messages:      []*history.Message{{Reach: []int{0, 1}}, {Reach: []int{0, 1}}},
			Subscriptions: []*history.Subscription{{Node: 1, Deliveries: []history.Delivery{{At: 7 * ms, From: "a"}}}},
		},
	}
}

func TestFigures(t *testing.T) {
	r := New("simulator", 7, twoGrants())
	for name, want := range map[string]float64{
		"locks grants": 2, "locks never_granted": 1, "locks dropped": 1, "locks grants_per_s": 1,
		"locks median_wait_ms": 30, "locks max_wait_ms": 3000, "locks share_within_2s": 0.6667,
		"broadcast share_reached": 0.5, "broadcast median_last_node_ms": 7,
		"air bytes_per_node_and_s": 100, "bytes_by_service wave": 300, "bytes_by_service radio_retries": 100,
		"count_by_message lock.token": 4,
	} {
		section, key, _ := strings.Cut(name, " ")
		if got := r.Figure(section, key); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	if err := r.Err(); err != nil {
		t.Error(err)
	}
}

func TestViolationShowsInEveryForm(t *testing.T) {
	h := twoGrants()
	h.Locks.Requests[1].Fence = 1
	r := New("simulator", 7, h)
	if err := r.Err(); err == nil || !strings.Contains(err.Error(), "seed 7") {
		t.Errorf("the error should give the seed: %v", err)
	}
	var table, object strings.Builder
	if err := r.WriteTable(&table); err != nil || !strings.Contains(table.String(), "fence at 30ms: b got") {
		t.Errorf("error %v, table:\n%s", err, &table)
	}
	var counts struct{ Nodes, Grants, Violations int }
	if err := r.WriteJSON(&object); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(object.String()), &counts); err != nil || counts.Nodes != 2 || counts.Grants != 2 || counts.Violations != 1 {
		t.Errorf("error %v, counts %+v", err, counts)
	}
}

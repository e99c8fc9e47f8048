package peers

import (
	"testing"
	"time"

	"manetd/internal/testbed/history"
)

func TestTracking(t *testing.T) {
	const line = "0A4C0001,10.76.0.1,2,1798900000.1,-0.000021000,0.000001,0.00002,1.5,0.1,3.0,0.001200000,0.000050000,1.0,Normal\n"
	r, err := parseTracking(line, time.Second)
	if err != nil || time.Duration(r.Mesh)-r.At != -21*time.Microsecond || r.Bound != 650*time.Microsecond || !r.Synchronized {
		t.Errorf("read %+v, %v", r, err)
	}
	if _, err := parseTracking("506 Cannot talk to daemon\n", 0); err == nil {
		t.Error("a refusal was read as a time")
	}
}

func TestALostGrantCountsUntilItsHolderKnew(t *testing.T) {
	for told, overlaps := range map[time.Duration]int{4 * time.Second: 0, 6 * time.Second: 1} {
		grant := func(node int, at time.Duration) *history.LockRequest {
			return &history.LockRequest{Node: node, Granted: at, Fence: uint64(node + 1), Expires: history.Never, Released: history.Never}
		}
		h := &history.History{Nodes: []string{"a", "b"}, Locks: &history.Locks{
			Locks:    []history.Lock{{Name: "door", Slots: 1, Mode: "leased"}},
			Requests: []*history.LockRequest{grant(0, time.Second), grant(1, 5*time.Second)},
		}}
		s := Stack{lost: map[uint64]time.Duration{1: told}}
		if found := s.Judge(h); len(found) != overlaps {
			t.Errorf("told at %v: %v", told, found)
		}
	}
}

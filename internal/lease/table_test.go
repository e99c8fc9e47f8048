package lease

import "testing"

func TestASnapshotWithSessionsOutOfOrderIsRefused(t *testing.T) {
	for ids, sound := range map[[3]SessionID]bool{{1, 2, 2}: true, {1, 2, 1}: false, {2, 1, 2}: false, {1, 1, 1}: false, {1, 2, 1 << 63}: false} {
		written := table{cluster: 1, voters: []seat{{1, "a"}}, lastSession: ids[2]}
		for _, id := range ids[:2] {
			written.sessions = append(written.sessions, record{Session: Session{ID: id, Name: "a"}})
		}
		if _, _, err := decodeTable(written.encode(nil), 1); sound != (err == nil) {
			t.Errorf("sessions %v with %d the last: %v", ids[:2], ids[2], err)
		}
	}
}

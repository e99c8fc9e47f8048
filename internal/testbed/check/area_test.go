package check

import (
	"slices"
	"testing"
	"time"

	"manetd/internal/testbed/history"
)

func TestAreaCheckersCatchPlantedFaults(t *testing.T) {
	const made, sender, inside, outside, blind = time.Minute, 0, 1, 2, 3
	got := func(node int, unknown bool) history.AreaDelivery {
		return history.AreaDelivery{Delivery: history.Delivery{At: made + time.Second, From: "a"}, Stream: node, Unknown: unknown, Outside: node == outside}
	}
	forged := got(inside, false)
	forged.From = "c"
	for name, c := range map[string]struct {
		deliveries []history.AreaDelivery
		caughtBy   []string
	}{
		"sound":           {[]history.AreaDelivery{got(inside, false), got(blind, true)}, nil},
		"twice":           {[]history.AreaDelivery{got(inside, false), got(inside, false), got(blind, true)}, []string{"area-once"}},
		"forged":          {[]history.AreaDelivery{forged, got(blind, true)}, []string{"area-once"}},
		"leaked":          {[]history.AreaDelivery{got(inside, false), got(outside, false), got(blind, true)}, []string{"area-outside"}},
		"unmarked":        {[]history.AreaDelivery{got(inside, false), got(blind, false)}, []string{"area-outside"}},
		"wrongly marked":  {[]history.AreaDelivery{got(inside, true), got(blind, true)}, []string{"area-outside"}},
		"inside skipped":  {[]history.AreaDelivery{got(blind, true)}, []string{"area-reached"}},
		"blind's skipped": {[]history.AreaDelivery{got(inside, false)}, []string{"area-reached"}},
	} {
		record := &history.Area{Blind: []int{blind}, Deliveries: c.deliveries, Messages: []*history.AreaMessage{{
			Message: history.Message{Node: sender, Made: made, Admitted: made},
			Due:     []time.Duration{history.Never, made, history.Never, made},
		}}}
		for node := range 4 {
			record.Streams = append(record.Streams, &history.Subscription{Node: node, Until: history.Never})
		}
		h := &history.History{Nodes: []string{"a", "b", "c", "d"}, End: 2 * made, Area: record}
		h.Final.Truth = history.Truth{Links: history.Graph{{1, 2, 3}, {0}, {0}, {0}}, Running: []bool{true, true, true, true}}
		var caught []string
		for _, v := range All(h) {
			caught = append(caught, v.Check)
		}
		if !slices.Equal(caught, c.caughtBy) {
			t.Errorf("%s: caught by %v, not %v", name, caught, c.caughtBy)
		}
	}
}

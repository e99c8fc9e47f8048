package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"manetd/client"
	"manetd/internal/testbed/labtest"
)

func TestOrderedMessagesHaveOnePlaceEverywhere(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c c-d")
	mesh.Formed()
	names := []string{"a", "b", "c", "d"}
	var streams []*client.Stream[client.Message]
	for _, name := range names {
		stream, err := mesh.Client(name).Subscribe(t.Context(), "plan")
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		streams = append(streams, stream)
	}
	if out := mesh.CLI("d", "publish", "plan", "--ordered", "go"); !strings.HasPrefix(out, "number 1 in epoch ") {
		t.Fatalf("publish printed %q", out)
	}
	var told sync.Map
	var senders sync.WaitGroup
	for _, name := range names {
		senders.Go(func() {
			for i := range 10 {
				place, err := mesh.Client(name).PublishOrdered(t.Context(), "plan", fmt.Append(nil, name, i), 0)
				if told.Store(fmt.Sprint(name, i), place); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if senders.Wait(); t.Failed() {
		return
	}
	var first []string
	for i, stream := range streams {
		var order []string
		for len(order) < 41 {
			m, err := stream.Next()
			if err != nil || m.Event == client.EventGap {
				t.Fatalf("%s: %+v, %v", names[i], m, err)
			}
			if place, known := told.Load(string(m.Data)); known && place != m.Place {
				t.Errorf("%s got %s at %+v, but its publisher was told %+v", names[i], m.Data, m.Place, place)
			}
			if m.Event == "" {
				order = append(order, string(m.Data))
			}
		}
		if i == 0 {
			first = order
		} else if !slices.Equal(order, first) {
			t.Errorf("%s got %v, but a got %v", names[i], order, first)
		}
	}
}

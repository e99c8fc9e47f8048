package proto

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{3, 12, 200} {
		ids := []NodeID{0}
		for range size {
			ids = append(ids, NodeID(random.Uint32()))
		}
		var table Table[int]
		want := map[NodeID]int{}
		for step := range 3000 {
			switch id := ids[random.IntN(len(ids))]; {
			case step%500 == 499:
				table.DeleteFunc(func(v int) bool { return v%3 == 0 })
				maps.DeleteFunc(want, func(_ NodeID, v int) bool { return v%3 == 0 })
			case random.IntN(3) == 0:
				table.Delete(id)
				delete(want, id)
			default:
				table.Set(id, step)
				want[id] = step
			}
			for _, id := range ids {
				value, ok := table.Lookup(id)
				if wanted, has := want[id]; value != wanted || ok != has {
					t.Fatalf("step %d: %v has %d, %v, and should have %d, %v", step, id, value, ok, wanted, has)
				}
			}
		}
		if got := maps.Collect(table.All()); !maps.Equal(got, want) || table.Len() != len(want) {
			t.Fatalf("the table holds %d: %v, and should hold %v", table.Len(), got, want)
		}
	}
}

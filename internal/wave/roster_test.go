package wave

import (
	"testing"

	"manetd/internal/proto"
)

func TestAFullListTakesANewMemberOnlyForOneThatLeaves(t *testing.T) {
	var all step
	for i := range proto.BootID(MaxMembers + 1) {
		all.joined = append(all.joined, Member{Boot: i + 1, Name: "n"})
	}
	last := all.joined[MaxMembers]
	list, hash := all.after(nil, 0)
	if _, in := find(list, last.ID()); in || len(list) != MaxMembers {
		t.Fatalf("%d members, the one too many among them: %v", len(list), in)
	}
	list, _ = step{left: []proto.NodeID{list[0].ID()}, joined: []Member{last}}.after(list, hash)
	if _, in := find(list, last.ID()); !in || len(list) != MaxMembers {
		t.Fatalf("%d members, the newcomer among them: %v", len(list), in)
	}
}

package e2e

import (
	"slices"
	"strings"
	"testing"

	"manetd/client"
)

func (m lockMesh) awaitVoters(node, names string) (v client.Voters) {
	m.t.Helper()
	ctx := m.Context()
	m.Until(node+" has the voters "+names, func() bool {
		v, _ = m.Client(node).Voters(ctx)
		return slices.EqualFunc(v.Voters, strings.Fields(names), func(v client.Voter, name string) bool { return v.Name == name })
	})
	return v
}

func TestVotersChangeUnderLoad(t *testing.T) {
	m := startLocks(t)
	steady := m.take("x", "steady", client.LockOptions{})
	load := m.startLoad(false)
	for _, change := range []string{"add x", "add y", "remove a", "remove c"} {
		load.awaitProgress()
		m.CLI("y", strings.Fields("voters "+change)...)
	}
	m.awaitVoters("a", "b x y")

	// A voter whose disk is emptied comes back only by being added.
	m.ok(m.Node("y").Wipe())
	m.Restart("y")
	m.awaitProblem("y", "voter_state_lost", true)
	m.CLI("a", "voters", "add", "y")
	m.awaitProblem("y", "voter_state_lost", false)
	load.awaitProgress()
	m.ok(steady.Context().Err())
	load.finish()
}

func TestWayBackAfterALostMajority(t *testing.T) {
	m := startLocks(t)
	m.CLI("a", "locks", "define", "door", "--slots", "1")
	before := m.awaitVoters("x", "a b c")
	old := m.take("y", "door", client.LockOptions{})
	m.Kill("b")
	m.Kill("c")
	m.awaitProblem("a", "no_quorum", true)
	m.fails(1, "both clusters grant", "a", "voters", "recover")
	m.CLI("a", "voters", "recover", "--yes")
	m.rises(old, m.take("x", "door", client.LockOptions{}))
	after := m.awaitVoters("x", "a")
	if after.Cluster == before.Cluster {
		t.Errorf("the cluster is still %s", after.Cluster)
	}

	// The old voters return, and follow the new cluster without their votes.
	m.Restart("b")
	m.Restart("c")
	for _, node := range []string{"b", "c", "y"} {
		if got := m.awaitVoters(node, "a"); got.Cluster != after.Cluster {
			t.Errorf("%s is in cluster %s, not %s", node, got.Cluster, after.Cluster)
		}
	}
	m.fails(75, "not granted", "y", "lock", "door", "--timeout", "1s", "--", "true")
}

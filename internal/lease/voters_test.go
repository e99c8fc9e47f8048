package lease_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lease"
	"manetd/internal/lease/consensus"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/sim/simtest"
)

const clique = "a-b a-c a-d a-e b-c b-d b-e c-d c-e d-e"

func (m *mesh) noCluster() bool {
	return m.All(func(n *node.Node) bool { return n.Lease.Cluster() == 0 })
}

func TestFoundingWaitsForEveryListedVoter(t *testing.T) {
	m := newMesh(t, triangle, "a b c")
	m.Crash("c")
	m.Throughout(time.Minute, "no cluster", m.noCluster)
	if err := m.at("e").Ready(); !strings.Contains(err.Error(), "c is not in reach") || !m.hasProblem("e", "no_cluster") {
		t.Errorf("e says %v", err)
	}
	m.Restart("c")
	if took := m.ready(); took > 5*time.Second {
		t.Errorf("founding took %v", took)
	}
}

func TestVotersWithDifferentListsFoundNothing(t *testing.T) {
	m := start(t, graph(clique), setup{voters: "a b c", configure: func(name string, cfg *lease.Config) {
		if name == "c" {
			cfg.Voters = []string{"b", "c", "d"}
		}
	}})
	m.Throughout(20*time.Second, "no cluster", m.noCluster)
	m.awaitProblem("a", "voters_differ")
	m.awaitProblem("c", "voters_differ")
}

func TestANodeWithoutVotersOnlyJoins(t *testing.T) {
	m := start(t, graph("a-b b-c"), setup{configure: func(name string, cfg *lease.Config) {
		if name == "a" {
			cfg.Voters = []string{"a"}
		}
	}})
	m.Partition("a")
	traffic := m.leaseTraffic(func() { m.Run(20 * time.Second) })
	if m.at("b").Cluster() != 0 || traffic["lease.fetch"] > 0 || m.Host("b").Disk.Writes > 0 {
		t.Fatalf("b has cluster %v after %v", m.at("b").Cluster(), traffic)
	}
	m.Heal()
	m.ready()
}

func TestANodeWhoseDiskWouldRollBackDoesNotVote(t *testing.T) {
	overlay := func(name string, cfg *lease.Config) {
		if name == "c" {
			cfg.DiskFault = &proto.Problem{Cause: "an overlay on RAM"}
		}
	}
	m := start(t, graph(clique), setup{voters: "a b c", configure: overlay})
	m.Throughout(10*time.Second, "no cluster", m.noCluster)
	if err := m.at("a").Ready(); !strings.Contains(err.Error(), "c cannot join: an overlay on RAM") || !m.hasProblem("c", "voter_unfit") {
		t.Errorf("a says %v", err)
	}
	m = start(t, graph(clique), setup{voters: "a", configure: overlay}).steady()
	m.wantRefusal(m.addVoter("b", "c"), "an overlay on RAM")
	if state := m.at("c").State(); state != 0 {
		t.Errorf("c claims the state id %d", state)
	}
}

func TestFoundingSurvivesACrashAtAnyWrite(t *testing.T) {
	for _, victim := range []string{"a", "b"} {
		for write := 1; write <= 6; write++ {
			m := newMesh(t, "a-b b-c", "a b c")
			m.Host(victim).Disk.CrashAtWrite(write, func() { m.After(300*time.Millisecond, func() { m.Restart(victim) }) })
			m.Run(5 * time.Second)
			m.ready()
			m.Within(10*time.Second, "three voters", func() bool { return m.All(func(n *node.Node) bool { return n.Lease.Stats().Voting }) })
		}
	}
}

func TestAVoterWithAnEmptyDiskReturnsOnlyByBeingAdded(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	cluster := m.at("a").Cluster()
	m.wipe("a")
	m.awaitProblem("a", "voter_state_lost")
	m.Crash("b")
	m.Run(5 * time.Second)
	m.Throughout(15*time.Second, "no leader", func() bool { return m.leader() == "" && m.at("a").Cluster() == cluster })
	m.Restart("b")
	m.steady()
	m.Run(5 * time.Second)
	m.must(m.addVoter("e", "a"))
	m.Run(time.Second)
	m.Crash("b")
	m.Run(10 * time.Second)
	m.ready()
	if problems := m.at("a").Problems(); len(problems) != 1 || problems[0].Code != "voter_unreachable" {
		t.Errorf("a reports %v", problems)
	}
}

func TestEmptiedVotersDoNotFoundBesideNodesThatRemember(t *testing.T) {
	for _, voters := range []string{"a", "a b c"} {
		m := newMesh(t, triangle, voters).steady()
		cluster := m.at("a").Cluster()
		for _, name := range strings.Fields(voters) {
			m.wipe(name)
		}
		m.awaitProblem("a", "voter_state_lost")
		m.Throughout(20*time.Second, "the old cluster, with no leader", func() bool { return m.at("a").Cluster() == cluster && m.leader() == "" })
		m.must(m.await("a", (*lease.Service).Recover))
		m.ready()
	}
}

func TestVotersChangeUnderAHolder(t *testing.T) {
	m := newMesh(t, clique, "a").steady()
	m.Do("e", func(n *node.Node) { n.Lease.Hold(true) })
	for _, name := range []string{"b", "c", "d", "d"} {
		m.must(m.addVoter("e", name))
	}
	m.must(m.removeVoter("e", "a")) // the leader
	m.wantVoters("e", "b c d")
	m.Crash("b")
	m.Run(3 * time.Second)
	m.must(m.removeVoter("c", "b"))
	m.must(m.addVoter("a", "a"))
	m.wantVoters("a", "a c d")
	m.Run(time.Second)
	m.Crash("c")
	m.Run(10 * time.Second)
	if stats := m.at("e").Stats(); stats.Lapses > 0 || stats.Sessions != 1 {
		t.Errorf("the holder had %+v", stats)
	}
	m.Restart("b")
	m.steady()
	if m.at("b").Stats().Voting {
		t.Error("b has not noticed that it was removed")
	}
}

func TestARemovedFounderNeverFoundsAgain(t *testing.T) {
	m := newMesh(t, "a-b", "a").steady()
	m.must(m.addVoter("a", "b"))
	m.must(m.removeVoter("a", "a"))
	m.must(m.propose("b", "an entry after the removal, upon which a deletes its log"))
	m.Run(time.Second)
	m.Partition("a")
	m.Restart("a")
	m.Throughout(20*time.Second, "no cluster on a", func() bool { return m.at("a").Cluster() == 0 })
}

func TestTheLastVoterButOneCanBeAddedAgainAtOnce(t *testing.T) {
	m := newMesh(t, "a-b", "a b").steady()
	m.must(m.removeVoter("a", "b"))
	m.must(m.addVoter("a", "b"))
	m.Run(time.Second)
	if !m.at("b").Stats().Voting {
		t.Error("b does not vote")
	}
}

func TestBadChangesAreRefusedAndChangeNothing(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	m.wantRefusal(m.addVoter("e", "no body"), "not valid")
	m.wantRefusal(m.addVoter("e", "z"), "no node named z")
	m.wantRefusal(m.removeVoter("e", "d"), "d is not a voter")
	followers := slices.DeleteFunc([]string{"a", "b", "c"}, func(name string) bool { return name == m.leader() })
	m.Crash(followers[0])
	m.wantRefusal(m.removeVoter("e", followers[1]), "remove a dead voter first")
	m.Crash(followers[1])
	m.Run(10 * time.Second)
	if err := m.addVoter("e", "d"); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Errorf("without a majority: %v", err)
	}
	m.wantVoters("e", "a b c")

	m = newMesh(t, "a-b", "a").steady()
	m.wantRefusal(m.removeVoter("b", "a"), "only voter")
}

func TestForcedRecovery(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	m.wantRefusal(m.await("c", (*lease.Service).Recover), "have a leader")
	old := m.at("c").Cluster()
	m.Partition("c")
	m.Run(4 * time.Second)
	m.must(m.propose("e", "c missed this"))
	m.Partition("d", "e")
	m.Run(2 * time.Second)
	for range 50 { // epochs that no survivor hears of
		m.must(m.propose("a", "lost"))
	}
	epoch := m.ledgers["a"].epoch
	m.Crash("a")
	m.Crash("b")
	m.Heal()
	m.Settle()

	m.must(m.await("c", (*lease.Service).Recover))
	m.ready()
	m.wantVoters("e", "c")
	if l := m.ledgers["e"]; m.at("e").Cluster() == old || l.epoch <= epoch || !slices.Equal(l.commands, []string{"c missed this"}) {
		t.Fatalf("e has cluster %v, epoch %d after %d, and %v", m.at("e").Cluster(), l.epoch, epoch, l.commands)
	}

	m.Restart("a")
	m.Within(15*time.Second, "the old voter to give up its seat", func() bool {
		return m.at("a").Cluster() == m.at("c").Cluster() && m.at("a").Ready() == nil && !m.at("a").Stats().Voting
	})
	m.must(m.addVoter("e", "a"))
	m.wantVoters("e", "a c")
}

func TestASecondRecoveryThatMissedTheFirstRepeatsNoEpoch(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	for _, name := range []string{"a", "b", "e"} {
		m.Crash(name)
	}
	m.Run(10 * time.Second)
	m.must(m.await("c", (*lease.Service).Recover))
	m.ready()
	for range 20 {
		m.must(m.propose("d", "lost"))
	}
	epoch := m.ledgers["d"].epoch
	m.Crash("c")
	m.Crash("d")
	m.Restart("b")
	m.Run(10 * time.Second)
	m.must(m.await("b", (*lease.Service).Recover))
	if got := m.ledgers["b"].epoch; got <= epoch {
		t.Fatalf("the second recovery is at epoch %d, and the first reached %d", got, epoch)
	}
}

func TestRecoveryNeedsSomethingToRecover(t *testing.T) {
	m := newMesh(t, "a-b", "")
	m.wantRefusal(m.await("a", (*lease.Service).Recover), "nothing to recover")
}

func TestTwoClustersRefuseEachOther(t *testing.T) {
	m := start(t, graph("a-b b-c c-d"), setup{configure: func(name string, cfg *lease.Config) {
		cfg.Voters = map[string][]string{"a": {"a"}, "d": {"d"}}[name]
	}})
	m.Partition("a", "b")
	m.steady()
	m.Heal()
	m.Run(15 * time.Second)
	m.Throughout(10*time.Second, "leases in both", m.allReady)
	if m.at("b").Cluster() == m.at("c").Cluster() || !m.hasProblem("b", "cluster_mismatch") || !m.hasProblem("c", "cluster_mismatch") {
		t.Fatalf("b reports %v, and c %v", m.at("b").Problems(), m.at("c").Problems())
	}
	m.Crash("d")
	m.Within(45*time.Second, "c to join the cluster that lives", func() bool { return m.at("c").Cluster() == m.at("a").Cluster() })
	m.ready()
}

func TestAFullDiskIsReportedAndResumes(t *testing.T) {
	for _, voters := range []string{"a", "a b c"} {
		m := newMesh(t, clique, voters).steady()
		full := m.leader()
		m.Host(full).Disk.Full = true
		applied := false
		m.Do("e", func(n *node.Node) { n.Lease.Propose([]byte("x"), func(err error) { applied = err == nil }) })
		m.Throughout(15*time.Second, "leases", m.allReady)
		if !m.hasProblem(full, "voter_disk_failing") || applied != (voters != "a") {
			t.Fatalf("voters %s: applied is %v, and %s reports %v", voters, applied, full, m.at(full).Problems())
		}
		m.Host(full).Disk.Full = false
		m.Within(5*time.Second, "the voter to resume", func() bool { return applied && !m.hasProblem(full, "voter_disk_failing") })
		m.must(m.propose(full, "y"))
	}
}

func TestDamagedRecordsAreRefusedWithTheRemedy(t *testing.T) {
	m := newMesh(t, "a-b", "a").steady()
	m.Crash("a")
	disk := m.Host("a").Disk
	for _, r := range disk.Stored(consensus.Bucket) {
		for _, damaged := range [][]byte{nil, {}, r.Value[:2], append([]byte{99}, r.Value[1:]...)} {
			disk.Put(proto.Record{Bucket: r.Bucket, Key: r.Key, Value: damaged})
			m.Net.Restart("a")
			if err := m.attach("a"); err == nil || !strings.Contains(err.Error(), "voters add a") {
				t.Errorf("with %s as %v: %v", r.Key, damaged, err)
			}
		}
		disk.Put(r)
	}
	m.Restart("a")
	m.ready()
}

func TestAVoterRestoredFromACopyGivesUpItsVote(t *testing.T) {
	m := newMesh(t, clique, "a b c").steady()
	name := map[bool]string{true: "c", false: "b"}[m.leader() == "b"]
	backup := m.Host(name).Disk.Stored(consensus.Bucket)
	for range 5 {
		m.must(m.propose("e", "after the copy"))
	}
	m.Run(time.Second)
	m.Crash(name)
	m.Host(name).Disk.Wipe()
	m.Host(name).Disk.Put(backup...)
	m.Restart(name)
	m.awaitProblem(name, "voter_rolled_back")
}

func TestAnOldReleaseStopsRatherThanSkip(t *testing.T) {
	m := newMesh(t, "a-b a-old b-old a-old2", "a b old").steady()
	session := m.at("old2").Session()
	m.must(m.propose("a", fromTheFuture))
	m.must(m.propose("a", "later"))
	m.Run(8 * time.Second)
	for _, name := range []string{"old", "old2"} {
		if len(m.ledgers[name].commands) > 0 || m.at(name).Ready() == nil || !m.hasProblem(name, "upgrade_needed") {
			t.Errorf("%s applied %v, and says %v", name, m.ledgers[name].commands, m.at(name).Ready())
		}
	}
	if _, live := m.at("a").Lookup(session); live {
		t.Error("the stopped node's session lives on")
	}

	m.Do(m.leader(), func(n *node.Node) { n.Lease.ProposeOperation([]byte{200}) })
	m.awaitProblem("a", "upgrade_needed")
	m.awaitProblem("b", "upgrade_needed")
}

func TestTheLevelRisesWithTheLastVoter(t *testing.T) {
	upgraded := map[string]bool{}
	m := start(t, graph(clique), setup{voters: "a b c", started: func(name string, n *node.Node) {
		if upgraded[name] {
			n.Lease.SetLevel(lease.Level + 1)
		}
	}}).steady()
	for _, name := range []string{"a", "b", "c"} {
		if level := m.at("e").Level(); level != lease.Level {
			t.Fatalf("the level is %d before %s has it", level, name)
		}
		upgraded[name] = true
		m.Restart(name)
		m.steady()
	}
	m.Within(5*time.Second, "the new level", func() bool { return m.at("e").Level() == lease.Level+1 })
	m.wantRefusal(m.addVoter("e", "d"), "older release")
}

func TestNodesThatShareANameAreNotReady(t *testing.T) {
	m := start(t, graph("a-b b-c c-d"), setup{voters: "b"}, renamed("d", "a"))
	m.Run(15 * time.Second)
	for _, name := range []string{"a", "d"} {
		if err := m.at(name).Ready(); err == nil || !strings.Contains(err.Error(), "also named a") {
			t.Errorf("%s says %v", name, err)
		}
	}
	m.wantRefusal(m.addVoter("b", "a"), "two nodes are named a")
}

func TestTwinsOfTheFirstVoterFoundNoTwoClusters(t *testing.T) {
	oneAtMost := func(m *mesh) func() bool {
		return func() bool {
			clusters := map[lease.ClusterID]bool{}
			for _, h := range m.Hosts {
				if h.Node.Lease.LeaseExpiry() != 0 {
					clusters[h.Node.Lease.Cluster()] = true
				}
			}
			return len(clusters) <= 1
		}
	}
	for _, voters := range []string{"a", "a b c"} {
		t.Run(voters, func(t *testing.T) {
			for seed := range uint64(10) {
				m := start(t, graph("a-b b-c c-d"), setup{voters: voters}, renamed("d", "a"), simtest.Seed(seed))
				m.Throughout(20*time.Second, "leases in one cluster at most", oneAtMost(m))
			}
		})
	}
	t.Run("never in reach of each other", func(t *testing.T) {
		m := start(t, graph("a-b a-c b-c b-d c-d"), setup{voters: "a b c"}, renamed("d", "a"))
		for _, founder := range []string{"a", "d"} {
			m.Heal()
			m.Partition(founder, "b", "c")
			m.Host(founder).Disk.SyncTime = time.Second
			m.Within(20*time.Second, founder+" to found", func() bool { return m.Host(founder).Disk.Writes > 0 })
			m.Freeze(founder)
		}
		m.Heal()
		m.Partition("a", "b")
		m.Thaw("a")
		m.Thaw("d")
		m.Throughout(30*time.Second, "leases in one cluster at most", oneAtMost(m))
	})
	t.Run("one is switched off", func(t *testing.T) {
		m := start(t, graph("a-b b-c c-d"), setup{voters: "a b c"}, renamed("d", "a"))
		m.Run(30 * time.Second)
		if err := m.at("a").Ready(); !strings.Contains(err.Error(), "also named a") {
			t.Errorf("a says %v", err)
		}
		m.Crash("d")
		m.Run(10 * time.Second)
		m.ready()
	})
}

package lease

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"manetd/internal/proto"
	"manetd/internal/wave"
)

// settleTime is how long a node has been up before what it lacks is a problem.
const settleTime = 2 * Length

// readiness is whether this node may take leased locks, or else why not.
type readiness byte

const (
	noCluster readiness = iota
	tooOld
	hasLeft
	inRecovery
	noLease
	nameShared
	ready
)

func (s *Service) readiness() readiness {
	switch {
	case s.halted != nil:
		return tooOld
	case s.own.left:
		return hasLeft
	case s.table == nil:
		return noCluster
	case s.table.recovering:
		return inRecovery
	case s.links.Wave.Duplicate():
		return nameShared
	case s.own.expiry <= s.env.Now():
		return noLease
	}
	return ready
}

// Ready returns nil if this node may take a leased lock now, or else why not.
func (s *Service) Ready() error {
	switch s.readiness() {
	case ready:
		return nil
	case tooOld:
		return errors.New("this node runs an older release than the voters: upgrade it")
	case hasLeft:
		return errors.New("this node has left the mesh")
	case noCluster:
		return errors.New(s.whyNoCluster())
	case inRecovery:
		return errors.New("the voters are waiting out the old leases after a forced recovery")
	case nameShared:
		return fmt.Errorf("another node is also named %s: give each its own name", s.env.Name)
	default:
		return errors.New(s.whyNoLease())
	}
}

func (s *Service) whyNoCluster() string {
	if len(s.cfg.Voters) == 0 {
		return "no voters have been heard, and this node was given no --voters to found them with"
	}
	if s.twinInvites() {
		return fmt.Sprintf("another node is also named %s, so neither founds a cluster: give each its own name", s.env.Name)
	}
	var reasons []string
	for _, name := range s.cfg.Voters {
		if why := s.founding.offers[name].why; why != "" {
			reasons = append(reasons, name+" cannot join: "+why)
		} else if len(s.links.Wave.Named(name)) == 0 {
			reasons = append(reasons, name+" is not in reach")
		}
	}
	if len(reasons) == 0 {
		return "waiting for the voters " + strings.Join(s.cfg.Voters, ", ") + " to agree"
	}
	return "no leader has been heard, and a first start needs every listed voter: " + strings.Join(reasons, "; ")
}

func (s *Service) whyNoLease() string {
	var missing []string
	for _, v := range s.Voters() {
		if !v.Reachable {
			missing = append(missing, v.Name)
		}
	}
	total := len(s.table.voters)
	switch {
	case total-len(missing) < majority(total):
		return fmt.Sprintf("no majority of the %d voters is in reach (missing %s)", total, strings.Join(missing, ", "))
	case len(missing) > 0 && s.table.lastSession == 0:
		return "a first start needs every voter: bring back or remove " + strings.Join(missing, ", ")
	case !s.leaderHeard():
		return "the voters have no leader"
	case s.own.ID == 0:
		return "waiting for the voters to admit this node"
	}
	return "waiting for the voters' leader to renew this node's lease"
}

// Voters returns the voters by name, or the listed founders before there is a cluster.
func (s *Service) Voters() []Voter {
	var voters []Voter
	seats := s.replica().voters
	if s.table == nil {
		for _, name := range s.cfg.Voters {
			seats = append(seats, seat{name: name})
		}
	}
	for _, v := range seats {
		named := s.links.Wave.Named(v.name)
		leads := s.leaderHeard() && slices.ContainsFunc(named, func(m wave.Member) bool { return m.ID() == s.leader.node })
		voters = append(voters, Voter{Name: v.name, ID: v.id, Leader: leads, Reachable: len(named) > 0})
	}
	return voters
}

// Problems returns what an operator should mend.
func (s *Service) Problems() []proto.Problem {
	var problems []proto.Problem
	add := func(code, remedy, cause string, args ...any) {
		problems = append(problems, proto.Problem{Code: code, Cause: fmt.Sprintf(cause, args...), Remedy: remedy})
	}
	if s.halted != nil {
		add("upgrade_needed", "upgrade manetd on this node", "this node takes no locks, because it cannot read what the voters agreed: %v", s.halted)
	}
	if err := s.raft.Failure(); err != nil {
		add("voter_disk_failing", "free space in the state directory; voting then resumes by itself", "this voter cannot write its log: %v", err)
	}
	if l := s.log; l.foreign != 0 && l.foreign != s.Cluster() && s.env.Since(l.foreignAt) < settleTime && !slices.Contains(s.replica().retired, l.foreign) {
		add("cluster_mismatch", "stop the voters of one, empty their state directories, and start them without --voters; or give each fleet its own key",
			"this node is in cluster %s, but hears cluster %s: each grants locks without regard to the other", s.Cluster(), l.foreign)
	}
	if s.stats.SnapshotBytes > maxSnapshot {
		add("lock_table_too_large", "use fewer locks at once, or shorter names",
			"the table of sessions and locks takes %d bytes, over the %d that can be sent, so new nodes cannot take locks", s.stats.SnapshotBytes, maxSnapshot)
	}
	problems = append(problems, s.seatProblems()...)
	problems = append(problems, s.listProblems()...)
	if s.env.Since(s.env.Started) < settleTime {
		return problems
	}
	switch state := s.readiness(); {
	case state == noCluster && len(s.cfg.Voters) > 0:
		add("no_cluster", "start every listed voter with the same --voters and a state directory, in reach of the others", "%s", s.whyNoCluster())
	case state == noLease && !s.leaderHeard():
		add("no_quorum", "bring a majority of the voters in reach; if they are gone for good, run `manetd voters recover` on one node", "leased and sticky locks are unavailable: %s", s.whyNoLease())
	case state == ready:
		for _, v := range s.Voters() {
			if !v.Reachable {
				add("voter_unreachable", "bring it back, or run `manetd voters remove "+v.Name+"` and add another", "voter %s is out of reach", v.Name)
			}
		}
	}
	return problems
}

// seatProblems tells of a node that should vote and cannot.
func (s *Service) seatProblems() []proto.Problem {
	v, named := s.replica().seatNamed(s.env.Name)
	remedy := "run `manetd voters add " + s.env.Name + "`, or `manetd voters recover` if most voters are in this state"
	switch f := s.cfg.DiskFault; {
	case f != nil && (named || s.table == nil && s.listedAsVoter()):
		return []proto.Problem{{Code: "voter_unfit", Cause: "this node is named as a voter, but does not vote: " + f.Cause, Remedy: f.Remedy}}
	case !named || v.id == s.raft.ID() || s.raft.Founding():
		return nil
	case s.voting.rolledBack:
		return []proto.Problem{{Code: "voter_rolled_back", Cause: "this voter's state was an older copy, so it has given up its vote", Remedy: remedy}}
	}
	return []proto.Problem{{Code: "voter_state_lost", Cause: "this node is named as a voter, but its state directory is not the one that voted", Remedy: remedy}}
}

// listProblems tells of nodes that were given different --voters.
func (s *Service) listProblems() []proto.Problem {
	mine := strings.Join(s.cfg.Voters, ",")
	var cause string
	if t := s.table; t == nil {
		for _, name := range slices.Sorted(maps.Keys(s.founding.differs)) {
			cause += fmt.Sprintf(", but %s has %q", name, strings.Join(s.founding.differs[name], ","))
		}
	} else if len(s.cfg.Voters) > 0 && !slices.Equal(s.cfg.Voters, t.founders) && !slices.Equal(s.cfg.Voters, t.voterNames()) {
		cause = fmt.Sprintf(", but the cluster that it has joined has %q", strings.Join(t.voterNames(), ","))
	}
	if cause == "" {
		return nil
	}
	return []proto.Problem{{
		Code:   "voters_differ",
		Cause:  fmt.Sprintf("this node has --voters %q%s", mine, cause),
		Remedy: "give every node the same --voters; once a cluster exists, change it with `manetd voters add` and `remove`",
	}}
}

// Stats are totals since the start, and how things stand now.
type Stats struct {
	Sessions       uint64 // that this node has had
	Lapses         uint64 // of its lease
	WaveRenewals   uint64
	DirectRenewals uint64
	SessionsEnded  uint64 // of any node, as applied here
	Fetches        uint64 // requests for entries that floods did not bring
	Snapshots      uint64 // restored
	Foreign        uint64 // messages of another cluster
	Campaigns      uint64
	Terms          uint64 // that this node has won
	Entries        uint64 // that it has proposed as leader

	Term          uint64
	LiveSessions  int
	SnapshotBytes int // of the last one made here
	Voting        bool
	Remaining     time.Duration // of the lease
}

// Stats returns the figures.
func (s *Service) Stats() Stats {
	stats := s.stats
	stats.Term, stats.LiveSessions = max(s.leader.term, s.replica().term), len(s.replica().sessions)
	stats.Voting = s.seated() && s.raft.Base() > 0 && s.voting.unseatedAt == 0
	stats.Remaining = max(s.own.expiry.Sub(s.env.Now()), 0)
	return stats
}

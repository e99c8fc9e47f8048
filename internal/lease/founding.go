package lease

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/consensus"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

// The first of the listed voters, by name, invites the others. It founds once
// each has answered, in this boot, with the same list and a raft id that is on
// its disk and has never held a log. Two devices with its name could both get so
// far, and win a majority each. So no session starts until every voter has the
// cluster's log, which a disk takes from one founder alone.

const (
	inviteGap     = 150 * time.Millisecond
	quickInvites  = 20
	lastInviteGap = 8 * time.Second
	// A node that remembers a cluster gets this long to say so.
	objectionTime = 200 * time.Millisecond
	// A sole voter has nobody's answer to wait for, and first lets its links come up.
	soleWait = time.Second
)

// founding is the state of a node that has no cluster yet.
type founding struct {
	timer   *proto.Timer
	invites int
	offers  map[string]offer // by name
	agreed  bool
	inviter proto.BootID // the last that this node has offered its seat to
	twin    proto.Time   // when another node of this name last invited
	differs map[string][]string
}

// offer is a listed voter's answer.
type offer struct {
	id   uint64 // zero if it refuses
	node proto.NodeID
	why  string
}

func (s *Service) listedAsVoter() bool { return slices.Contains(s.cfg.Voters, s.env.Name) }

// unfit says why this node cannot take a new seat, or nothing.
func (s *Service) unfit() string {
	if f := s.cfg.DiskFault; f != nil {
		return f.Cause
	}
	if s.halted != nil {
		return "it runs an older release"
	}
	if err := s.raft.Failure(); err != nil {
		return "its disk refuses writes: " + err.Error()
	}
	return ""
}

func (s *Service) mayFound() bool {
	return s.table == nil && s.halted == nil && s.listedAsVoter() && s.cfg.Voters[0] == s.env.Name &&
		s.cfg.DiskFault == nil && !s.raft.Served()
}

func (s *Service) startFounding() {
	if s.mayFound() {
		s.founding.offers = map[string]offer{}
		s.founding.timer.After(inviteGap)
	}
}

func (s *Service) foundersArrived(joined []wave.Member) {
	if s.mayFound() && slices.ContainsFunc(joined, func(m wave.Member) bool { return slices.Contains(s.cfg.Voters, m.Name) }) {
		s.founding.invites = min(s.founding.invites, quickInvites-3)
		s.founding.timer.Within(inviteGap)
	}
}

func (s *Service) invite() {
	f := &s.founding
	if !s.mayFound() {
		return
	}
	if f.agreed && s.log.target == 0 && !s.twinInvites() && len(s.missingFounders()) == 0 {
		s.found()
		return
	}
	var w proto.Writer
	w.Uint64(uint64(s.env.Boot))
	writeNames(&w, s.cfg.Voters)
	s.links.Flood.Send(kindInvite, w, flood.Options{})
	f.invites++
	f.agreed = false
	f.timer.After(min(inviteGap<<min(max(f.invites-quickInvites, 0), 6), lastInviteGap))
	s.checkAgreement()
}

// twinInvites reports whether another node of this name is trying to found. Neither
// does, since each might take some of the voters and leave both clusters stuck.
func (s *Service) twinInvites() bool {
	return s.founding.twin != 0 && s.env.Since(s.founding.twin) < 2*lastInviteGap
}

// founded reports whether sessions may start.
func (l *leadership) founded() bool { return l.table.lastSession != 0 || l.raft.AllHaveTheLog() }

// missingFounders returns the listed voters that have not offered a seat.
func (s *Service) missingFounders() []string {
	return slices.DeleteFunc(slices.Clone(s.cfg.Voters), func(name string) bool {
		return name == s.env.Name || s.founding.offers[name].id != 0
	})
}

func (s *Service) checkAgreement() {
	f := &s.founding
	if !f.agreed && !s.twinInvites() && len(s.missingFounders()) == 0 && (len(s.cfg.Voters) > 1 || s.env.Since(s.env.Started) >= soleWait) {
		f.agreed = true
		f.timer.After(objectionTime)
	}
}

func (s *Service) onInvite(m flood.Message) (relay bool, err error) {
	r := proto.NewReader(m.Body)
	inviter, names := proto.BootID(r.Uint64()), readNames(r)
	if r.Err() != nil || len(names) == 0 {
		return false, proto.ErrMalformed
	}
	if s.table != nil {
		s.tell(m.Origin)
		return false, nil
	}
	if len(s.cfg.Voters) > 0 {
		s.compareLists(names[0], names)
	}
	if names[0] == s.env.Name {
		s.founding.twin = s.env.Now()
	}
	if !slices.Contains(names[1:], s.env.Name) {
		return true, nil
	}
	answer := func(id uint64, why string) {
		var w proto.Writer
		w.Uint64(uint64(inviter))
		w.Text(s.env.Name)
		writeNames(&w, s.cfg.Voters)
		w.Uint64(id)
		w.Text(why)
		s.send(m.Origin, kindOffer, w)
	}
	switch {
	case !slices.Equal(names, s.cfg.Voters):
		answer(0, "it was given other voters")
	case s.unfit() != "":
		answer(0, s.unfit())
	case s.raft.Served():
		answer(0, "it has voted in a cluster before")
	default:
		if s.raft.Cluster() != 0 && inviter != s.founding.inviter {
			s.raft.Retire() // its founder lost the cluster before sending anyone the log
		}
		s.founding.inviter = inviter
		s.raft.Enlist(func(id uint64) { answer(id, "") })
	}
	return true, nil
}

// compareLists notes whether another node was given the same voters.
func (s *Service) compareLists(name string, voters []string) {
	f := &s.founding
	if slices.Equal(voters, s.cfg.Voters) {
		delete(f.differs, name)
	} else if len(f.differs) < MaxVoters {
		if f.differs == nil {
			f.differs = map[string][]string{}
		}
		f.differs[name] = voters
	}
}

const maxReason = 512

func (s *Service) onOffer(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	inviter, name, names := proto.BootID(r.Uint64()), r.Name(), readNames(r)
	o := offer{id: r.Uint64(), node: from, why: r.Text()}
	if r.Err() != nil || len(o.why) > maxReason {
		return proto.ErrMalformed
	}
	if inviter == s.env.Boot && s.mayFound() && s.founding.offers != nil && slices.Contains(s.cfg.Voters, name) {
		s.compareLists(name, names)
		s.founding.offers[name] = o
		s.checkAgreement()
	}
	return nil
}

func (s *Service) found() {
	t := &table{cluster: s.newCluster(), index: 1, term: 1, level: 1, founders: s.cfg.Voters}
	self := s.raft.NewID()
	for _, name := range s.cfg.Voters {
		id := self
		if o := s.founding.offers[name]; name != s.env.Name {
			id = o.id
			s.heardVoter(id, o.node)
		}
		t.voters = append(t.voters, seat{id, name})
	}
	s.env.Log.Info("founding a cluster", "cluster", t.cluster, "voters", s.cfg.Voters)
	s.establish(t, self, nil)
}

func (s *Service) newCluster() ClusterID { return ClusterID(max(s.env.Rand.Uint32(), 1)) }

// establish makes t the first state of a cluster, and campaigns in it.
func (s *Service) establish(t *table, self uint64, machine []byte) {
	g := consensus.Genesis{Cluster: uint32(t.cluster), Self: self, Index: t.index, Term: t.term, State: t.encode(machine)}
	for _, v := range t.voters {
		g.Voters = append(g.Voters, v.id)
	}
	s.raft.Found(g, func() { s.voting.watch.After(0) })
}

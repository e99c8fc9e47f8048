package lease

import (
	"fmt"
	"slices"

	"manetd/internal/flood"
	"manetd/internal/lease/consensus"
	"manetd/internal/proto"
	"manetd/internal/route"
	"manetd/internal/wave"
)

var (
	kindRaft    = proto.NewKind(40, "lease", "raft")
	kindConfirm = proto.NewKind(41, "lease", "confirm")
	kindPromise = proto.NewKind(42, "lease", "promise")
	kindProbe   = proto.NewKind(43, "lease", "probe")
	kindJoin    = proto.NewKind(44, "lease", "join")
	kindRenew   = proto.NewKind(45, "lease", "renew")
	kindGrant   = proto.NewKind(46, "lease", "grant")
	kindResign  = proto.NewKind(47, "lease", "resign")
	kindPropose = proto.NewKind(48, "lease", "propose")
	kindCommit  = proto.NewKind(49, "lease", "commit")
	kindNews    = proto.NewKind(50, "lease", "news")
	kindFetch   = proto.NewKind(51, "lease", "fetch")
	kindInvite  = proto.NewKind(52, "lease", "invite")
	kindOffer   = proto.NewKind(53, "lease", "offer")
	kindChange  = proto.NewKind(54, "lease", "change")
	kindEnlist  = proto.NewKind(55, "lease", "enlist")
	kindSurvey  = proto.NewKind(56, "lease", "survey")
	kindGather  = proto.NewKind(57, "lease", "gather")
)

// Links names the services beneath this one.
type Links struct {
	Flood *flood.Service
	Wave  *wave.Service
	Route *route.Service
	Date  func() int64 // Unix nanoseconds, right or not; only a forced recovery asks
}

// Service is one node's session, its replica and, on a voter, its vote.
type Service struct {
	env       *proto.Env
	cfg       Config
	links     Links
	level     int
	machine   Machine
	observers []Events

	table   *table // nil until a cluster is found
	adopted proto.Time
	log     recentLog
	halted  error
	leader  leaderNews

	own       ownSession
	proposals proposals
	gathered  gathered

	raft     *consensus.Node
	voting   voting
	lead     *leadership // nil unless this voter has won its term
	founding founding

	recovering bool // Recover is under way here
	shown      shown
	stats      Stats
}

// leaderNews is what a node knows of the leader.
type leaderNews struct {
	term  uint64
	node  proto.NodeID
	heard proto.Time // from itself, not at second hand
}

// shown is what Events.Changed last told of.
type shown struct {
	leader  proto.NodeID
	leading bool
	state   readiness
}

// New reads this node's seat, if it has one, and starts once the present event
// is over. It fails if the seat's records are damaged.
func New(env *proto.Env, cfg Config, links Links, disk proto.Disk) (*Service, error) {
	cfg.Voters = slices.Compact(slices.Sorted(slices.Values(cfg.Voters)))
	if len(cfg.Voters) > MaxVoters {
		return nil, fmt.Errorf("%d voters are listed, over the limit of %d: list 3 or 5 nodes that stay powered", len(cfg.Voters), MaxVoters)
	}
	for _, name := range cfg.Voters {
		if err := proto.CheckName("voter", name); err != nil {
			return nil, err
		}
	}
	if disk == nil && cfg.DiskFault == nil {
		cfg.DiskFault = &proto.Problem{Cause: "it has no state directory", Remedy: "give it one with --state-dir"}
	}
	if cfg.DiskFault != nil {
		disk, cfg.State = nil, 0
	}
	s := &Service{env: env, cfg: cfg, links: links, level: Level, machine: noMachine{}}
	var err error
	s.raft, err = consensus.Open(env, disk, consensus.Host{
		Send: s.sendRaft, Install: s.install, Commit: s.commit, Changed: s.roleChanged,
		SendBeforeSync: cfg.Fault == SendBeforeSync,
	})
	if err != nil {
		return nil, fmt.Errorf("%w. Empty the state directory and start again, then run `manetd voters add %s`", err, env.Name)
	}
	s.log.timer = env.NewTimer(s.fetch)
	s.own.timer, s.own.lapse = env.NewTimer(s.renew), env.NewTimer(s.lapsed)
	s.own.pulses.latest = map[ClusterID]pulseMark{}
	s.proposals.timer = env.NewTimer(s.sendProposals)
	s.voting = voting{watch: env.NewTimer(s.watchLeader), promised: env.Started, earlier: env.Started}
	s.gathered.timer = env.NewTimer(s.passOn)
	s.founding.timer = env.NewTimer(s.invite)
	s.listen()
	env.After(0, func() {
		s.raft.Start()
		s.startFounding()
	})
	return s, nil
}

func (s *Service) listen() {
	r, f := s.links.Route, s.links.Flood
	r.Handle(kindRaft, s.onRaft)
	r.Handle(kindConfirm, s.onConfirm)
	r.Handle(kindPromise, s.onPromise)
	r.Handle(kindProbe, s.onProbe)
	r.Handle(kindJoin, s.onJoin)
	r.Handle(kindGather, s.onGather)
	r.Handle(kindRenew, s.onRenew)
	r.Handle(kindGrant, s.onGrant)
	r.Handle(kindResign, s.onResign)
	r.Handle(kindPropose, s.onPropose)
	r.Handle(kindNews, s.onNews)
	r.Handle(kindFetch, s.onFetch)
	r.Handle(kindOffer, s.onOffer)
	r.Serve(kindChange, s.serveChange)
	r.Serve(kindEnlist, s.serveEnlist)
	f.Handle(kindCommit, s.onCommit)
	f.Handle(kindInvite, s.onInvite)
	f.Handle(kindSurvey, s.onSurvey)
	s.links.Wave.Attach(rider{s})
	s.links.Wave.OnMembers(func(joined, _ []wave.Member) {
		s.votersArrived(joined)
		s.foundersArrived(joined)
		s.changed()
	})
}

// noMachine stands in a node that has no locks.
type noMachine struct{}

func (noMachine) Apply(Entry, []byte) error { return nil }
func (noMachine) OnView(Entry, []Session)   {}
func (noMachine) Snapshot() []byte          { return nil }
func (noMachine) Restore([]byte) error      { return nil }

// Attach names the one machine, while the node is being assembled.
func (s *Service) Attach(m Machine) { s.machine = m }

// Observe adds callbacks.
func (s *Service) Observe(e Events) { s.observers = append(s.observers, e) }

func (s *Service) emit(tell func(Events)) {
	for _, e := range s.observers {
		tell(e)
	}
}

func call(f func()) {
	if f != nil {
		f()
	}
}

func callWith[T any](f func(T), v T) {
	if f != nil {
		f(v)
	}
}

// changed runs Events.Changed if there is anything new.
func (s *Service) changed() {
	leader, _ := s.Leader()
	if now := (shown{leader, s.Leading(), s.readiness()}); now != s.shown {
		s.shown = now
		s.emit(func(e Events) { call(e.Changed) })
	}
}

// replica returns the table, or an empty one before a cluster is found.
func (s *Service) replica() *table {
	if s.table == nil {
		return &table{}
	}
	return s.table
}

// working reports whether there is a replica that may be relied on.
func (s *Service) working() bool { return s.table != nil && s.halted == nil }

// Cluster returns the cluster that this node has a replica of, or zero.
func (s *Service) Cluster() ClusterID { return s.replica().cluster }

// Index returns how far the replica has come in the log.
func (s *Service) Index() uint64 { return s.replica().index }

// View returns the replica's view.
func (s *Service) View() uint64 { return s.replica().view }

// Level returns the feature level that every voter has reached.
func (s *Service) Level() int { return s.replica().level }

// State returns the id of this node's state directory.
func (s *Service) State() StateID { return s.cfg.State }

// LastSession returns the latest session to start. One up to it that Lookup
// does not find has ended; one above it shows that the replica lags.
func (s *Service) LastSession() SessionID { return s.replica().lastSession }

// Lookup returns a live session.
func (s *Service) Lookup(id SessionID) (Session, bool) {
	if r := s.replica().find(id); r != nil {
		return r.Session, true
	}
	return Session{}, false
}

// Sessions returns the live sessions in order of ID, in a new slice.
func (s *Service) Sessions() []Session {
	records := s.replica().sessions
	sessions := make([]Session, len(records))
	for i, r := range records {
		sessions[i] = r.Session
	}
	return sessions
}

// Leader returns the latest leader that this node knows of, which may be out of reach.
func (s *Service) Leader() (proto.NodeID, bool) { return s.leader.node, s.leader.node != 0 }

// Leading reports whether this node leads and has committed in its term, so
// that its replica has everything that was ever committed.
func (s *Service) Leading() bool { return s.lead != nil && s.lead.tenants != nil }

// noteLeader takes word of a leader, from the leader itself or at second hand.
func (s *Service) noteLeader(term uint64, node proto.NodeID, itself bool) {
	l := &s.leader
	if term < l.term || node == 0 || node == s.env.ID && s.lead == nil {
		return
	}
	fresh := term > l.term || l.node == 0
	if fresh {
		*l = leaderNews{term: term, node: node, heard: l.heard}
		if s.lead != nil && term > s.lead.term {
			s.raft.StepDown()
		}
	}
	if itself {
		l.heard = s.env.Now()
		s.heardLeader(term)
	}
	if fresh || itself {
		s.leaderInReach(fresh)
	}
	if fresh {
		s.proposals.restart()
		s.changed()
	}
}

// header begins a message with the cluster's id.
func (s *Service) header() proto.Writer {
	w := make(proto.Writer, 0, 32)
	w.Uint32(uint32(s.Cluster()))
	return w
}

// readCluster reads an id that must not be zero.
func readCluster(r *proto.Reader) ClusterID {
	c := ClusterID(r.Uint32())
	if c == 0 {
		r.Fail()
	}
	return c
}

// send lets large messages queue behind the urgent ones.
func (s *Service) send(to proto.NodeID, kind proto.Kind, body []byte) {
	class := proto.Urgent
	if len(body) > 4*flood.MaxBody {
		class = proto.Normal
	}
	s.links.Route.Send(to, kind, body, class)
}

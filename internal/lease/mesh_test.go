package lease_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/lease"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim/simtest"
	"manetd/internal/wave"
)

// mesh runs the lease layer with a machine of the test's own, and checks its
// promises in true time whatever the story does.
type mesh struct {
	*simtest.Net
	t        testing.TB
	setup    setup
	ledgers  map[string]*ledger
	leases   map[sessionKey]time.Duration // the latest expiry that its node has claimed
	ended    map[sessionKey]time.Duration // when any replica first saw it end
	digests  map[stepKey]uint64
	breaches []string
}

// sessionKey leaves out the cluster, since a forced recovery carries sessions over.
type sessionKey struct {
	boot proto.BootID
	id   lease.SessionID
}

type stepKey struct {
	cluster lease.ClusterID
	step    uint64
}

// setup is how a story's nodes differ from the usual.
type setup struct {
	voters    string // names, apart by spaces
	fault     lease.Fault
	configure func(name string, cfg *lease.Config)
	started   func(name string, n *node.Node)
	offWave   bool // the wave carries no leases
}

func graph(edges string) *scenario.Scenario {
	s := scenario.FromGraph(edges)
	s.Radio.Loss = 0
	return s
}

func newMesh(t testing.TB, edges, voters string) *mesh {
	t.Helper()
	return start(t, graph(edges), setup{voters: voters})
}

func start(t testing.TB, s *scenario.Scenario, set setup, options ...simtest.Option) *mesh {
	t.Helper()
	m := &mesh{
		t: t, setup: set, ledgers: map[string]*ledger{}, digests: map[stepKey]uint64{},
		leases: map[sessionKey]time.Duration{}, ended: map[sessionKey]time.Duration{},
	}
	// The node's own lease service is left idle, so that the locks above it stay out of the story.
	idle := simtest.Configure(func(_ string, cfg *node.Config) { cfg.Voters, cfg.DiskFault = nil, &proto.Problem{} })
	m.Net = simtest.From(t, s, append(options, idle)...)
	for _, name := range m.Names() {
		m.must(m.attach(name))
	}
	t.Cleanup(func() {
		if set.fault == "" && len(m.breaches) > 0 {
			t.Errorf("seed %d: %s", s.Seed, strings.Join(m.breaches[:min(len(m.breaches), 5)], "\n"))
		}
	})
	return m
}

func (m *mesh) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

type absentRider struct{}

func (absentRider) Compose(wave.Roll) []byte { return nil }
func (absentRider) Pulse(wave.Pulse) bool    { return true }

func (m *mesh) attach(name string) (err error) {
	h := m.Host(name)
	cfg := lease.Config{Voters: strings.Fields(m.setup.voters), State: lease.StateID(h.Index + 1), Fault: m.setup.fault}
	if m.setup.configure != nil {
		m.setup.configure(name, &cfg)
	}
	m.Do(name, func(n *node.Node) {
		var s *lease.Service
		date := func() int64 { return n.Clock.Read(n.Env.Now()).Mesh }
		if s, err = lease.New(n.Env, cfg, lease.Links{Flood: n.Flood, Wave: n.Wave, Route: n.Route, Date: date}, h.Disk); err != nil {
			return
		}
		n.Lease = s
		l := &ledger{mesh: m, name: name, service: s}
		m.ledgers[name] = l
		s.Attach(l)
		s.Observe(lease.Events{Renewed: func(expiry proto.Time) { m.renewed(name, sessionKey{n.Env.Boot, s.Session()}, h.Clock.True(expiry)) }})
		if m.setup.offWave {
			n.Wave.Attach(absentRider{})
		}
		if m.setup.started != nil {
			m.setup.started(name, n)
		}
	})
	return err
}

func (m *mesh) Restart(name string) {
	m.t.Helper()
	m.Net.Restart(name)
	m.must(m.attach(name))
}

// wipe restarts a node with an empty disk.
func (m *mesh) wipe(name string) {
	m.t.Helper()
	m.Crash(name)
	m.Host(name).Disk.Wipe()
	m.Restart(name)
}

func (m *mesh) breach(format string, args ...any) {
	m.breaches = append(m.breaches, fmt.Sprintf("at %v: ", m.Now())+fmt.Sprintf(format, args...))
}

func (m *mesh) renewed(name string, key sessionKey, until time.Duration) {
	m.leases[key] = until
	if at, over := m.ended[key]; over {
		m.breach("%s took a lease until %v on session %d, which ended at %v", name, until, key.id, at)
	}
}

func (m *mesh) sessionEnded(key sessionKey, name string) {
	if _, over := m.ended[key]; !over {
		m.ended[key] = m.Now()
		if until := m.leases[key]; until > m.Now() {
			m.breach("session %d of %s ended with a lease until %v", key.id, name, until)
		}
	}
}

func (m *mesh) at(name string) *lease.Service { return m.Node(name).Lease }

func (m *mesh) allReady() bool {
	return m.All(func(n *node.Node) bool { return n.Lease.LeaseExpiry() > n.Env.Now() && n.Lease.Ready() == nil })
}

// ready waits until every running node may take locks.
func (m *mesh) ready() time.Duration {
	m.t.Helper()
	return m.Within(20*time.Second, "every node to have a lease", m.allReady)
}

// steady waits until the wave has taken up its usual pace.
func (m *mesh) steady() *mesh {
	m.t.Helper()
	m.ready()
	m.Run(4 * time.Second)
	return m
}

// leader returns the running node that leads in the latest term, if any.
func (m *mesh) leader() (name string) {
	var term uint64
	for _, h := range m.Hosts {
		if h.Running() && h.Node.Lease.Leading() && h.Node.Lease.Stats().Term > term {
			name, term = h.Name, h.Node.Lease.Stats().Term
		}
	}
	return name
}

// remaining returns how long a node's lease has left.
func (m *mesh) remaining(name string) time.Duration {
	return m.at(name).LeaseExpiry().Sub(m.Host(name).Now())
}

// await runs an operator's request on a node, and returns its answer.
func (m *mesh) await(name string, request func(s *lease.Service, done func(error))) (err error) {
	m.t.Helper()
	answered := false
	m.Do(name, func(n *node.Node) { request(n.Lease, func(e error) { err, answered = e, true }) })
	m.Within(30*time.Second, "an answer on "+name, func() bool { return answered })
	return err
}

func (m *mesh) propose(name, command string) error {
	m.t.Helper()
	return m.await(name, func(s *lease.Service, done func(error)) { s.Propose([]byte(command), done) })
}

func (m *mesh) addVoter(on, name string) error {
	m.t.Helper()
	return m.await(on, func(s *lease.Service, done func(error)) { s.AddVoter(name, done) })
}

func (m *mesh) removeVoter(on, name string) error {
	m.t.Helper()
	return m.await(on, func(s *lease.Service, done func(error)) { s.RemoveVoter(name, done) })
}

// leave forgets the node's lease, as its clients have.
func (m *mesh) leave(name string) error {
	m.t.Helper()
	delete(m.leases, sessionKey{m.Node(name).Env.Boot, m.at(name).Session()})
	return m.await(name, (*lease.Service).Leave)
}

// resume returns why the node is not ready at the moment that Resume is done.
func (m *mesh) resume(name string) error {
	m.t.Helper()
	return m.await(name, func(s *lease.Service, done func(error)) { s.Resume(func() { done(s.Ready()) }) })
}

func (m *mesh) wantRefusal(err error, words string) {
	m.t.Helper()
	if !errors.Is(err, lease.ErrRefused) || !strings.Contains(err.Error(), words) {
		m.t.Fatalf("got %v, want a refusal that says %q", err, words)
	}
}

func (m *mesh) wantVoters(on, want string) {
	m.t.Helper()
	var names []string
	for _, v := range m.at(on).Voters() {
		names = append(names, v.Name)
	}
	if got := strings.Join(names, " "); got != want {
		m.t.Fatalf("%s has the voters %q, want %q", on, got, want)
	}
}

func (m *mesh) hasProblem(name, code string) bool {
	return slices.ContainsFunc(m.at(name).Problems(), func(p proto.Problem) bool { return p.Code == code })
}

func (m *mesh) awaitProblem(name, code string) {
	m.t.Helper()
	for limit := m.Now() + 30*time.Second; !m.hasProblem(name, code); m.Run(100 * time.Millisecond) {
		if m.Now() > limit {
			m.t.Fatalf("%s never reported %s, only %v", name, code, m.at(name).Problems())
		}
	}
}

// leaseTraffic returns the messages that the lease layer sends while f runs.
func (m *mesh) leaseTraffic(f func()) map[string]int64 {
	before := m.Sent()
	f()
	counts := map[string]int64{}
	for name, traffic := range m.Sent().Since(before).Messages {
		if strings.HasPrefix(name, "lease.") {
			counts[name] = traffic.Count
		}
	}
	return counts
}

// ledger is a machine that keeps its commands, and a digest of all that it was told.
type ledger struct {
	mesh    *mesh
	name    string
	service *lease.Service

	steps, digest, epoch uint64
	commands             []string
}

const fromTheFuture = "a command of a later release"

func (l *ledger) step(e lease.Entry, what any) {
	h := fnv.New64()
	l.epoch = e.NewEpoch()
	fmt.Fprint(h, l.digest, e.Index, e.View, e.From, l.epoch, what)
	l.steps, l.digest = l.steps+1, h.Sum64()
	key := stepKey{l.service.Cluster(), l.steps}
	if other, known := l.mesh.digests[key]; known && other != l.digest {
		l.mesh.breach("%s differs from another replica at entry %d", l.name, e.Index)
	}
	l.mesh.digests[key] = l.digest
}

func (l *ledger) Apply(e lease.Entry, command []byte) error {
	if string(command) == fromTheFuture && strings.HasPrefix(l.name, "old") {
		return errors.New("unknown command")
	}
	l.commands = append(l.commands, string(command))
	l.step(e, command)
	return nil
}

func (l *ledger) OnView(e lease.Entry, ended []lease.Session) {
	for _, s := range ended {
		l.mesh.sessionEnded(sessionKey{s.Boot, s.ID}, s.Name)
	}
	l.step(e, ended)
}

func (l *ledger) Snapshot() []byte {
	var w proto.Writer
	w.Uint(l.steps)
	w.Uint(l.digest)
	w.Uint(l.epoch)
	for _, c := range l.commands {
		w.Text(c)
	}
	return w
}

func (l *ledger) Restore(snapshot []byte) error {
	r := proto.NewReader(snapshot)
	l.steps, l.digest, l.epoch, l.commands = r.Uint(), r.Uint(), r.Uint(), nil
	for r.More() {
		l.commands = append(l.commands, r.Text())
	}
	return nil
}

func renamed(host, name string) simtest.Option {
	return simtest.Configure(func(at string, cfg *node.Config) {
		if at == host {
			cfg.Name = name
		}
	})
}

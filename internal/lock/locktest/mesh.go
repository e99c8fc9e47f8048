// Package locktest tells stories about locks in the simulator, and has the
// conformance suite that every algorithm must pass.
package locktest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/node"
	"manetd/internal/testbed/sim/simtest"
)

// Soon is ample for anything that waits for no lease.
const Soon = 3 * time.Second

// Mesh is a simulated mesh that checks every grant against all before it.
type Mesh struct {
	*simtest.Net
	// Grants has the clients in the order in which they were granted.
	Grants []*Client
	// OnViolation is told of an overlap or a fence that did not rise. By default it ends the test.
	OnViolation func(what string)

	t    testing.TB
	last map[place]*Client
}

type place struct {
	lock string
	slot int
}

// New starts a graph, as simtest.New does, and waits until all nodes can take locks.
func New(t testing.TB, graph string, options ...simtest.Option) *Mesh {
	t.Helper()
	return On(t, simtest.New(t, graph, options...))
}

// On is New for a mesh that was started some other way.
func On(t testing.TB, net *simtest.Net) *Mesh {
	t.Helper()
	m := &Mesh{Net: net, t: t, last: map[place]*Client{}, OnViolation: func(what string) { t.Fatal(what) }}
	m.Ready()
	return m
}

// Ready waits until every running node can take locks and lists the others.
func (m *Mesh) Ready() {
	m.t.Helper()
	m.Settle()
	m.Within(30*time.Second, "locks to be ready", func() bool {
		return m.All(func(n *node.Node) bool { return n.Locks.Ready() })
	})
}

// Client is one request, and what it has been told.
type Client struct {
	Node    string
	Request lock.Request
	Grant   lock.Event // the latest Granted or Renewed
	Reason  string     // the latest for waiting, or for a loss
	Err     error
	Lost    bool

	Asked, GrantedAt time.Duration
	// OnGrant, if set, runs just after the grant.
	OnGrant func()

	mesh  *Mesh
	on    *node.Node
	claim *lock.Claim
	until time.Duration // when its grant ends, in true time
}

// Granted reports whether the client has had its grant.
func (c *Client) Granted() bool { return c.Grant.Kind != 0 }

// Ask makes a request on a node.
func (m *Mesh) Ask(name string, req lock.Request) *Client {
	c := &Client{Node: name, Request: req, Asked: m.Now(), mesh: m, on: m.Node(name)}
	m.Do(name, func(n *node.Node) { c.claim, c.Err = n.Locks.Acquire(req, c.hear) })
	return c
}

// Take makes a request and waits for its grant.
func (m *Mesh) Take(name string, req lock.Request) *Client {
	m.t.Helper()
	return m.Ask(name, req).Await(Soon)
}

// Await runs until the client is granted, and ends the test if it is not in time.
func (c *Client) Await(limit time.Duration) *Client {
	c.mesh.t.Helper()
	c.mesh.Within(limit, c.Node+" to get "+c.Request.Name, func() bool { return c.Granted() || c.Err != nil })
	if c.Err != nil {
		c.mesh.t.Fatalf("%s was refused %s: %v", c.Node, c.Request.Name, c.Err)
	}
	return c
}

// Refusal runs until the client is refused, and returns why.
func (c *Client) Refusal() error {
	c.mesh.t.Helper()
	c.mesh.Within(Soon, c.Node+" to be refused "+c.Request.Name, func() bool { return c.Err != nil })
	return c.Err
}

// Waits lets d pass, and ends the test if the client is granted or refused.
func (c *Client) Waits(d time.Duration) *Client {
	c.mesh.t.Helper()
	c.mesh.Throughout(d, c.Node+" to wait for "+c.Request.Name, func() bool { return !c.Granted() && c.Err == nil })
	return c
}

func (c *Client) hear(e lock.Event) {
	m := c.mesh
	switch e.Kind {
	case lock.Waiting:
		c.Reason = e.Reason
	case lock.Refused:
		c.Err = e.Err
	case lock.Lost:
		c.Lost, c.Reason = true, e.Reason
	case lock.Granted, lock.Renewed:
		c.Grant, c.until = e, m.Host(c.Node).Clock.True(e.Expires)
	}
	if e.Kind != lock.Granted {
		return
	}
	c.GrantedAt, m.Grants = m.Now(), append(m.Grants, c)
	at := place{c.Request.Name, e.Slot}
	switch last := m.last[at]; {
	case last == nil:
	case e.Mode != lock.Leased && last.Node == c.Node && last.Grant.Fence == e.Fence && last.until > m.Now():
	case last.until > m.Now():
		m.OnViolation(fmt.Sprintf("%s got slot %d of %s while %s had it", c.Node, e.Slot, at.lock, last.Node))
	case e.Fence <= last.Grant.Fence:
		m.OnViolation(fmt.Sprintf("%s got fence %#x for slot %d of %s after %#x", c.Node, e.Fence, e.Slot, at.lock, last.Grant.Fence))
	}
	m.last[at] = c
	m.After(0, func() {
		if c.OnGrant != nil {
			c.OnGrant()
		}
	})
}

// Close ends the request, unless its daemon has died.
func (c *Client) Close() {
	if c.mesh.Host(c.Node).Node != c.on {
		return
	}
	c.mesh.Do(c.Node, func(*node.Node) {
		if c.Grant.Mode == lock.Leased {
			c.until = 0
		}
		c.claim.Close()
	})
}

// Disown tells the checker that the client no longer uses its slot.
func (c *Client) Disown() { c.until = 0 }

// Release closes the request and frees its slot, in any mode.
func (c *Client) Release() {
	c.Close()
	if c.Grant.Mode != lock.Leased {
		c.Disown()
		c.mesh.Do(c.Node, func(n *node.Node) { n.Locks.Release(c.Request.Name, c.Grant.Slot, func(error) {}) })
	}
}

// Call runs one of the service's calls on a node, and returns its outcome.
func (m *Mesh) Call(name string, call func(s *lock.Service, done func(error))) error {
	m.t.Helper()
	var outcome error
	finished := false
	m.Do(name, func(n *node.Node) { call(n.Locks, func(err error) { outcome, finished = err, true }) })
	m.Within(15*time.Second, "a call on "+name+" to finish", func() bool { return finished })
	return outcome
}

// Must is Call for one that has to succeed.
func (m *Mesh) Must(name string, call func(s *lock.Service, done func(error))) {
	m.t.Helper()
	if err := m.Call(name, call); err != nil {
		m.t.Fatalf("on %s: %v", name, err)
	}
}

// Define defines a lock from a node, and lets the news spread.
func (m *Mesh) Define(name string, def lock.Definition) {
	m.t.Helper()
	m.Must(name, func(s *lock.Service, done func(error)) { s.Define(def, done) })
	m.Run(200 * time.Millisecond)
}

// Contend has each of the nodes take the lock, hold it and ask again at once, until stop is called.
func (m *Mesh) Contend(req lock.Request, hold time.Duration, names ...string) (stop func()) {
	stopped := false
	var ask func(name string)
	ask = func(name string) {
		if stopped || m.Host(name).Node == nil {
			return
		}
		c := m.Ask(name, req)
		c.OnGrant = func() {
			m.After(hold, func() {
				if m.Host(name).Node == c.on {
					c.Release()
					m.After(200*time.Microsecond, func() { ask(name) })
				}
			})
		}
	}
	for _, name := range names {
		ask(name)
	}
	return func() { stopped = true }
}

// Served counts the grants to each node, from the given one on.
func (m *Mesh) Served(from int) map[string]int {
	served := map[string]int{}
	for _, c := range m.Grants[from:] {
		served[c.Node]++
	}
	return served
}

// Messages returns how many messages the lock service has sent on all nodes.
func (m *Mesh) Messages() (count int64) {
	for kind, traffic := range m.Sent().Messages {
		if strings.HasPrefix(kind, "lock.") {
			count += traffic.Count
		}
	}
	return count
}

package query_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/device"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/query"
	"manetd/internal/testbed/radio"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/sim"
	"manetd/internal/testbed/sim/simtest"
)

// mesh is a settled network in which every node has v, its place from 1 on.
type mesh struct {
	*simtest.Net
	t *testing.T
}

func newMesh(t *testing.T, graph string, options ...simtest.Option) mesh {
	return settled(t, simtest.New(t, graph, append(options, simtest.Voters())...))
}

func newField(t *testing.T, nodes int, options ...simtest.Option) mesh {
	s := scenario.New()
	s.Nodes.Count = nodes
	return settled(t, simtest.From(t, s, append(options, simtest.Voters())...))
}

func settled(t *testing.T, net *simtest.Net) mesh {
	m := mesh{net, t}
	m.Settle()
	m.Run(3 * time.Second)
	for i, name := range m.Names() {
		m.set(name, "v", fmt.Sprint(i+1))
	}
	return m
}

func (m mesh) set(name, key, value string) {
	m.t.Helper()
	m.Do(name, func(n *node.Node) {
		if _, err := n.Query.Set(key, []byte(value), 0); err != nil {
			m.t.Fatal(err)
		}
	})
}

// start begins a query, of v unless it says otherwise, and returns a function that awaits its end.
func (m mesh) start(name string, r query.Request) func() (*query.Result, error) {
	if r.Keys == nil && r.Where == "" {
		r.Keys = []string{"v"}
	}
	var result *query.Result
	var err error
	m.Do(name, func(n *node.Node) {
		_, err = n.Query.Ask(r, func(r *query.Result, failure error) { result, err = r, failure })
	})
	return func() (*query.Result, error) {
		m.t.Helper()
		m.Within(time.Minute, "a result", func() bool { return result != nil || err != nil })
		return result, err
	}
}

func (m mesh) ask(name string, r query.Request) *query.Result {
	m.t.Helper()
	return m.askWhile(name, r, nil)
}

// askWhile does something just as phase one has ended.
func (m mesh) askWhile(name string, r query.Request, between func()) *query.Result {
	m.t.Helper()
	before := m.Node(name).Query.Stats().Answered
	wait := m.start(name, r)
	if between != nil {
		m.Within(time.Minute, "phase two", func() bool { return m.Node(name).Query.Stats().Answered > before })
		between()
	}
	result, err := wait()
	if err != nil {
		m.t.Fatal(err)
	}
	return result
}

// expect compares a result with a line such as "atomic a=1 b=2 missing[c]".
func (m mesh) expect(r *query.Result, want string) {
	m.t.Helper()
	words := []string{r.Level.String()}
	for _, row := range r.Rows {
		var values []string
		for _, v := range row.Values {
			values = append(values, string(v.JSON))
		}
		words = append(words, row.Node+"="+strings.Join(values, ","))
	}
	var failed []string
	for _, f := range r.Failed {
		failed = append(failed, f.Node)
	}
	titles := strings.Fields("unmatched lacking failed omitted missing left joined changed unknown")
	for i, list := range [][]string{r.Unmatched, r.Lacking, failed, r.Omitted, r.Missing, r.Left, r.Joined, r.Changed, r.UnknownKeys} {
		if len(list) > 0 {
			words = append(words, fmt.Sprint(titles[i], list))
			words[len(words)-1] = strings.Replace(words[len(words)-1], " [", "[", 1)
		}
	}
	if got := strings.Join(words, " "); got != want {
		m.t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestReturnsOnceAllHaveAnswered(t *testing.T) {
	m := newMesh(t, "a-b b-c c-a c-d")
	r := m.ask("a", query.Request{})
	m.expect(r, "atomic a=1 b=2 c=3 d=4")
	if r.Fraction != 1 || r.Took > 30*time.Millisecond || !slices.Equal(r.Nodes(), m.Names()) {
		t.Errorf("fraction %v of %v after %v", r.Fraction, r.Nodes(), r.Took)
	}
}

func TestOnlyANodeAloneIsImmediate(t *testing.T) {
	m := newMesh(t, "a b-c")
	m.expect(m.ask("a", query.Request{}), "immediate a=1")
	m.expect(m.ask("b", query.Request{}), "atomic b=2 c=3")
}

func TestScopeEndsAtItsHops(t *testing.T) {
	m := newMesh(t, "a-b b-c c-d d-e")
	m.expect(m.ask("a", query.Request{Hops: 2}), "atomic a=1 b=2 c=3")
	m.expect(m.ask("c", query.Request{Hops: 1}), "atomic b=2 c=3 d=4")
}

func TestScopeFollowsTheShortestWayThoughALongerIsQuicker(t *testing.T) {
	m := newMesh(t, "a-b b-c a-c c-d d-e")
	m.SetLink("a", "c", radio.Link{State: radio.Up, Delay: new(8 * time.Millisecond)})
	m.expect(m.ask("a", query.Request{Hops: 2}), "atomic a=1 b=2 c=3 d=4")
}

func TestChangeIsNoticedEvenIfUndone(t *testing.T) {
	m := newMesh(t, "a-b b-c")
	flicker := func() {
		m.set("c", "v", "9")
		m.set("c", "v", "3")
	}
	m.expect(m.askWhile("a", query.Request{}, flicker), "weak_qualified a=1 b=2 c=3 changed[c]")
	m.expect(m.askWhile("a", query.Request{Steady: true}, flicker), "qualified_subset a=1 b=2 omitted[c] changed[c]")
	m.expect(m.askWhile("a", query.Request{Steady: true, Qualified: 0.9}, flicker), "atomic_subset a=1 b=2 omitted[c] changed[c]")
	m.expect(m.askWhile("a", query.Request{}, func() { m.set("c", "v", " 3 ") }), "atomic a=1 b=2 c=3")
}

func TestBuiltInChangeIsNoticedEvenIfUndone(t *testing.T) {
	m := newMesh(t, "a-b")
	report := func(b device.Battery, p device.Point) {
		m.Do("b", func(n *node.Node) {
			n.Device.Battery.Set(device.API, b, 0)
			n.Device.Position.Set(device.API, p, 0)
		})
	}
	usual := func() { report(device.Battery{Percent: 50}, device.Point{Lat: 1}) }
	usual()
	for _, key := range []string{"battery", "mains", "position"} {
		r := m.askWhile("a", query.Request{Keys: []string{key}}, func() {
			report(device.Battery{Percent: 40, Mains: true}, device.Point{Lat: 2})
			usual()
		})
		if !slices.Equal(r.Changed, []string{"b"}) {
			t.Errorf("%s: changed %v", key, r.Changed)
		}
	}
}

func TestLeavesInviteOnlyWhileLinksChange(t *testing.T) {
	m := newMesh(t, "a-b b-c b-d b-e c-d")
	sent := func(name string) (n uint64) {
		for kind, traffic := range m.Node(name).Link.Stats().ByKind {
			if proto.Kind(kind).Service() == "query" {
				n += traffic.Messages
			}
		}
		return n
	}
	// The totals after a query among new links, and after another among settled ones.
	for _, totals := range []map[string]uint64{{"b": 4, "c": 3, "d": 3, "e": 3}, {"b": 8, "c": 5, "d": 5, "e": 5}} {
		m.expect(m.ask("a", query.Request{}), "atomic a=1 b=2 c=3 d=4 e=5")
		for name, want := range totals {
			if got := sent(name); got != want {
				t.Errorf("%s sent %d messages, not %d", name, got, want)
			}
		}
		m.Run(10 * time.Second)
	}
}

func TestLeafWhoseMulticastIsLostNeedsNoRecall(t *testing.T) {
	m := newMesh(t, "a-b b-c")
	m.Filter = func(_ *sim.Host, p sim.Packet) bool { return p.From != m.Host("c").Index || p.To != radio.Everyone }
	m.expect(m.ask("a", query.Request{}), "atomic a=1 b=2 c=3")
	if recalls := m.Node("a").Query.Stats().Recalls; recalls > 0 {
		t.Errorf("%d recalls", recalls)
	}
}

func TestThresholdHidesOnlySmallChanges(t *testing.T) {
	m := newMesh(t, "a-b")
	via := func(values ...string) func() {
		m.set("b", "v", "100")
		return func() {
			for _, v := range values {
				m.set("b", "v", v)
			}
		}
	}
	five := query.Request{Threshold: query.Threshold{Percent: 5}}
	m.expect(m.askWhile("a", five, via("104")), "atomic a=1 b=104")
	m.expect(m.askWhile("a", five, via("96", "104")), "weak_qualified a=1 b=104 changed[b]")
	m.expect(m.askWhile("a", five, via(`"off"`, "100")), "weak_qualified a=1 b=100 changed[b]")
	m.expect(m.askWhile("a", query.Request{Threshold: query.Threshold{Absolute: 2}}, via("98")), "atomic a=1 b=98")
}

func TestNodeThatLeavesIsNamed(t *testing.T) {
	m := newMesh(t, "a-b b-c")
	m.expect(m.askWhile("a", query.Request{}, func() { m.Crash("c") }), "qualified_subset a=1 b=2 missing[c] left[c]")
	r := m.ask("a", query.Request{})
	m.expect(r, "qualified_subset a=1 b=2 missing[c]")
	if r.Took > 80*time.Millisecond {
		t.Errorf("a member that nobody has a link to held the result up for %v", r.Took)
	}
	m.Settle()
	m.expect(m.ask("a", query.Request{}), "atomic a=1 b=2")
}

func TestNodeThatIsNotYetAMemberAnswers(t *testing.T) {
	m := newMesh(t, "a-b b-c")
	m.Freeze("c")
	m.Settle()
	m.Thaw("c")
	m.Within(5*time.Second, "the link", func() bool { return m.Node("b").Neighbors.Up(m.ID("c")) })
	if _, listed := m.Node("a").Wave.Member(m.ID("c")); listed {
		t.Fatal("c is a member already")
	}
	m.expect(m.ask("a", query.Request{}), "atomic a=1 b=2 c=3")
}

func TestNodeThatJoinsIsNamed(t *testing.T) {
	for want, request := range map[string]query.Request{
		"weak_qualified a=1 b=2 c=3 d=4 joined[c]":          {},
		"qualified_subset a=1 b=2 d=4 omitted[c] joined[c]": {Steady: true},
	} {
		m := newMesh(t, "a-b b-c a-d")
		m.Freeze("c") // it finds the invitation when it thaws
		m.Settle()
		m.expect(m.askWhile("a", request, func() {
			m.Thaw("c")
			m.Freeze("d")
			m.After(25*time.Millisecond, func() { m.Thaw("d") })
		}), want)
	}
}

func TestReportGoesRoundALostParent(t *testing.T) {
	for _, graph := range []string{"a-b a-c b-d c-d", "a-b b-d a-c c-e e-f f-d"} {
		m := newMesh(t, graph)
		m.SetLink("a", "c", radio.Link{State: radio.Up, Delay: new(4 * time.Millisecond)}) // so that b is d's parent
		m.set("d", "v", `"`+strings.Repeat("x", 700)+`"`)                                  // too long to go unacknowledged
		before := m.Node("d").Query.Stats().Answered
		wait := m.start("a", query.Request{})
		m.Within(time.Second, "d to read", func() bool { return m.Node("d").Query.Stats().Answered > before })
		m.Cut("b", "d")
		r, err := wait()
		if err != nil || r.Level != query.Atomic || len(r.Rows) != len(m.Names()) {
			t.Fatalf("%s: %+v, %v", graph, r, err)
		}
		m.Within(time.Second, "another way", func() bool { return m.Node("d").Query.Stats().Rerouted > 0 })
	}
}

func TestLostReportIsRecalledAndCountedOnce(t *testing.T) {
	m := newMesh(t, "a-b a-c b-d c-d")
	m.SetLink("a", "c", radio.Link{State: radio.Up, Delay: new(4 * time.Millisecond)})
	sum := query.Request{Aggregate: query.Sum}
	for range 3 {
		m.ask("a", sum) // after which the links are trusted with unacknowledged reports
	}
	before := m.Node("d").Query.Stats().Answered
	wait := m.start("a", sum)
	m.Within(time.Second, "d to read", func() bool { return m.Node("d").Query.Stats().Answered > before })
	m.Cut("b", "d")
	r, err := wait()
	if err != nil || r.Level != query.Atomic || r.Totals[0].Value != 10 || m.Node("a").Query.Stats().Recalls == 0 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestHeavyLossIsMendedAndTheMissingAreNamed(t *testing.T) {
	m := newField(t, 15, simtest.Loss(0.3))
	for _, name := range m.Names() {
		if r := m.ask(name, query.Request{}); r.Level != query.Atomic || len(r.Rows) != 15 {
			t.Errorf("%s: %v, missing %v", name, r.Level, r.Missing)
		}
	}
	m.Crash("n9")
	if r := m.ask("n1", query.Request{}); !slices.Contains(r.Missing, "n9") || r.Level >= query.Atomic || r.Fraction >= 1 {
		t.Errorf("%v, missing %v", r.Level, r.Missing)
	}
}

func TestFilterAccountsForEveryNode(t *testing.T) {
	m := newMesh(t, "a-b b-c c-d")
	m.set("a", "battery", "80")
	m.set("b", "battery", "12")
	m.expect(m.ask("a", query.Request{Where: "battery < 20"}), "atomic b=12 unmatched[a] lacking[c d]")
	m.expect(m.ask("a", query.Request{Keys: []string{"v"}, Where: "batery < 20"}), "atomic lacking[a b c d] unknown[batery]")
	m.expect(m.ask("a", query.Request{Keys: []string{"battery", "v"}}), "atomic a=80,1 b=12,2 c=,3 d=,4")
	m.set("d", "battery", `"low"`)
	m.expect(m.ask("a", query.Request{Where: "battery < 20"}), "qualified_subset b=12 unmatched[a] lacking[c] failed[d]")
}

func TestAggregates(t *testing.T) {
	m := newMesh(t, "a-b b-c b-d d-e")
	for aggregate, want := range map[query.Aggregate]float64{query.Count: 4, query.Min: 2, query.Max: 5, query.Sum: 14, query.Mean: 3.5} {
		r := m.ask("a", query.Request{Keys: []string{"v", "none"}, Where: "v > 1", Aggregate: aggregate})
		if !slices.Equal(r.Totals, []query.Total{{Count: 4, Value: want}, {}}) {
			t.Errorf("%v is %v", aggregate, r.Totals)
		}
	}
	m.set("e", "v", `"five"`)
	_, err := m.start("a", query.Request{Aggregate: query.Sum})()
	if !errors.Is(err, query.ErrAggregate) || !strings.Contains(err.Error(), "On e: cannot take the sum of v, which is text") {
		t.Errorf("the sum over text gave %v", err)
	}
	m.set("d", "v", "1e308")
	m.set("e", "v", "1e308")
	if _, err := m.start("a", query.Request{Aggregate: query.Sum})(); !errors.Is(err, query.ErrAggregate) {
		t.Errorf("an endless sum gave %v", err)
	}
}

func TestRequireAsksAgain(t *testing.T) {
	m := newMesh(t, "a-b")
	r := m.askWhile("a", query.Request{Require: query.Atomic}, func() { m.set("b", "v", "7") })
	if m.expect(r, "atomic a=1 b=7"); r.Attempts != 2 {
		t.Errorf("%d attempts", r.Attempts)
	}
	r = m.ask("a", query.Request{Require: query.Immediate, Timeout: time.Second})
	if m.expect(r, "atomic a=1 b=7"); r.Attempts < 3 || r.Took > time.Second {
		t.Errorf("%d attempts in %v", r.Attempts, r.Took)
	}
}

func TestOpenQueriesAreBounded(t *testing.T) {
	m := newMesh(t, "a-b")
	var waits []func() (*query.Result, error)
	for range query.MaxOpen + 1 {
		waits = append(waits, m.start("a", query.Request{}))
	}
	for i, wait := range waits {
		if r, err := wait(); i == query.MaxOpen != errors.Is(err, query.ErrBusy) || err == nil && r.Level != query.Atomic {
			t.Fatalf("query %d gave %+v, %v", i, r, err)
		}
	}
	m.expect(m.ask("a", query.Request{}), "atomic a=1 b=2")
}

func TestLargeValuesStreamThroughALargeMesh(t *testing.T) {
	m := newField(t, 100, simtest.Set("radio.collisions=true"))
	for _, name := range m.Names() {
		m.set(name, "v", `"`+strings.Repeat("x", 400)+`"`)
	}
	if r := m.ask("n1", query.Request{}); r.Level != query.Atomic || len(r.Rows) != 100 {
		t.Errorf("%v, missing %v", r.Level, r.Missing)
	}
}

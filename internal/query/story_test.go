package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/query"
	"manetd/internal/testbed/scenario"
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

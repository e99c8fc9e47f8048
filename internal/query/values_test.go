package query_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"manetd/internal/node"
	"manetd/internal/query"
)

func TestValueGoesAwayUnlessRenewed(t *testing.T) {
	m := newMesh(t, "a-b")
	renew := func() (offer query.Offer) {
		m.Do("b", func(n *node.Node) { offer, _ = n.Query.Set("v", []byte("7"), 2*time.Second) })
		m.Run(1500 * time.Millisecond)
		return offer
	}
	if first, second := renew(), renew(); first.Version != 2 || second.Version != 2 {
		t.Errorf("versions %d and %d", first.Version, second.Version)
	}
	m.expect(m.ask("a", query.Request{}), "atomic a=1 b=7")
	m.Run(time.Second)
	m.expect(m.ask("a", query.Request{}), "atomic a=1 lacking[b]")
	if again := renew(); again.Version != 3 {
		t.Errorf("version %d after the value had gone", again.Version)
	}
}

func TestBadValuesAreRefusedAndChangeNothing(t *testing.T) {
	m := newMesh(t, "a")
	s := m.Node("a").Query
	for value, want := range map[string]string{
		``:         "not valid JSON",
		`{"a":`:    "not valid JSON",
		`1 2`:      "not valid JSON",
		"\"\xff\"": "not UTF-8",
		`[1e999]`:  "too large",
		`"` + strings.Repeat("x", query.MaxValue-1) + `"`: "limit of 4096",
		strings.Repeat("[", 33) + strings.Repeat("]", 33): "more than 32 deep",
	} {
		if _, err := s.Set("v", []byte(value), 0); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "v on a") {
			t.Errorf("%.20q gave %v", value, err)
		}
	}
	m.expect(m.ask("a", query.Request{}), "immediate a=1")
	m.set("a", "v", "\uFEFF{ \"a\": 1 }\r\n")
	m.expect(m.ask("a", query.Request{}), `immediate a={"a":1}`)

	m.set("a", "v", `"`+strings.Repeat("x", query.MaxValue-2)+`"`)
	for i := 1; i < query.MaxValues; i++ {
		m.set("a", fmt.Sprint("k", i), "0")
	}
	if _, err := s.Set("more", []byte("0"), 0); !errors.Is(err, query.ErrFull) {
		t.Errorf("one value too many gave %v", err)
	}
}

func TestBuiltInValues(t *testing.T) {
	m := newMesh(t, "a-b")
	m.expect(m.ask("a", query.Request{Keys: []string{"neighbors"}, Where: "uptime > 2"}), `atomic a={"b":1} b={"a":1}`)

	level, ask := 50, query.Request{Keys: []string{"level"}}
	changed := query.Provide(m.Node("b").Query, "level", func() (int, bool) { return level, true })
	m.expect(m.askWhile("a", ask, func() { level = 49 }), "weak_qualified b=49 lacking[a] changed[b]")
	m.expect(m.askWhile("a", ask, func() {
		level = 48
		changed()
		level = 49
	}), "weak_qualified b=49 lacking[a] changed[b]")

	m.set("b", "level", "1")
	m.expect(m.ask("a", ask), "atomic b=1 lacking[a]")
	m.Do("b", func(n *node.Node) { n.Query.Unset("level") })
	m.expect(m.ask("a", ask), "atomic b=49 lacking[a]")
}

func TestBadRequestsAreRefused(t *testing.T) {
	v := []string{"v"}
	for want, r := range map[string]query.Request{
		"names no key":    {},
		"not valid":       {Keys: []string{"a b"}},
		"limit of 16":     {Keys: strings.Fields("a b c d e f g h i j k l m n o p"), Where: "q > 1"},
		"no key is given": {Where: "value > 1"},
		"hops is -1":      {Keys: v, Hops: -1},
		"timeout":         {Keys: v, Timeout: time.Hour},
		"threshold":       {Keys: v, Threshold: query.Threshold{Percent: -1}},
		"fraction":        {Keys: v, Qualified: 2},
	} {
		if err := r.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, not an error about %q", r, err, want)
		}
	}
}

package node_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"manetd/internal/lock"
	"manetd/internal/lock/locktest"
	"manetd/internal/node"
	"manetd/internal/query"
	"manetd/internal/token"
)

func TestAFullTableRefusesOneMoreAndNamesItsLimit(t *testing.T) {
	type use func(n *node.Node, i int, done func(error))
	acquire := func(name string) use {
		return func(n *node.Node, _ int, done func(error)) {
			_, err := n.Locks.Acquire(lock.Request{Name: name}, func(e lock.Event) { done(e.Err) })
			done(err)
		}
	}
	define := func(n *node.Node, i int, done func(error)) {
		n.Locks.Define(lock.Definition{Name: fmt.Sprint("l", i)}, done)
	}
	watch := func(n *node.Node, _ int, done func(error)) {
		_, err := n.Locks.Watch("door", func([]lock.Holder) {})
		done(err)
	}
	list := func(n *node.Node, _ int, done func(error)) {
		n.Locks.List("", func(_ lock.Listing, err error) { done(err) })
	}
	ask := func(n *node.Node, _ int, done func(error)) {
		_, err := n.Query.Ask(query.Request{Keys: []string{"k"}}, func(*query.Result, error) {})
		done(err)
	}
	publish := func(n *node.Node, _ int, done func(error)) {
		n.Order.Publish("t", nil, time.Minute, func(_ token.Place, err error) { done(err) })
	}
	for name, c := range map[string]struct {
		limit      int
		fill, last use
		pause      time.Duration
	}{
		"lock requests":    {8192, acquire("door"), acquire("door"), 0},
		"watches":          {1024, watch, watch, 0},
		"listings":         {64, list, list, 0},
		"queries":          {64, ask, ask, 0},
		"ordered messages": {4096, publish, publish, 0},
		"defined locks":    {4096, define, define, 10 * time.Second},
		"locks in use":     {4096, define, acquire("door"), 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			m := locktest.New(t, "a-b")
			var refusal error
			last := func(n *node.Node) {
				c.last(n, c.limit, func(err error) {
					if err != nil {
						refusal = err
					}
				})
			}
			m.Do("a", func(n *node.Node) {
				for i := range c.limit {
					c.fill(n, i, func(err error) {
						if err != nil {
							t.Fatalf("number %d: %v", i+1, err)
						}
					})
				}
				if c.pause == 0 {
					last(n)
				}
			})
			if c.pause > 0 {
				m.Run(c.pause)
				m.Do("a", last)
			}
			m.Within(time.Second, "a refusal", func() bool { return refusal != nil })
			if !strings.Contains(refusal.Error(), fmt.Sprint(c.limit)) {
				t.Error(refusal)
			}
		})
	}
}

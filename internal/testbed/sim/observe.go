package sim

import (
	"maps"
	"strings"

	"manetd/internal/backbone"
	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
)

// Truth returns the state of the world.
func (s *Sim) Truth() history.Truth {
	running := make([]bool, len(s.Hosts))
	for i, h := range s.Hosts {
		running[i] = h.Running()
	}
	return workload.TruthOf(s.Medium, s.now, running)
}

// View implements workload.Driver.
func (s *Sim) View(index int, done func(history.View, error)) {
	ask(s, index, done, func(n *node.Node, answer func(history.View, error)) {
		members := n.Wave.Members()
		view := history.View{Members: make([]string, len(members)), Backbone: n.Backbone.Role() >= backbone.Dominator}
		for i, m := range members {
			view.Members[i] = m.Name
		}
		viewLocks(n, &view)
		answer(view, nil)
	})
}

// Air implements workload.Driver.
func (s *Sim) Air(done func(history.Air)) {
	air := s.Sent()
	s.After(0, func() { done(air) })
}

// SentByService implements workload.Driver.
func (s *Sim) SentByService(done func(map[string]float64)) {
	sent := map[string]float64{}
	for name, t := range s.Sent().Messages {
		service, _, _ := strings.Cut(name, ".")
		sent[service] += float64(t.Bytes)
	}
	s.After(0, func() { done(sent) })
}

// Sent returns all that has been sent so far, by nodes that have crashed too.
func (s *Sim) Sent() history.Air {
	counters := s.Medium.Counters()
	air := history.Air{Frames: counters.Frames, Bytes: counters.Bytes, Messages: maps.Clone(s.buried)}
	for _, h := range s.Hosts {
		if h.Node != nil {
			addTraffic(air.Messages, h.Node)
		}
	}
	return air
}

func addTraffic(totals map[string]history.Traffic, n *node.Node) {
	for kind, t := range n.Link.Stats().ByKind {
		if t.Messages > 0 {
			name := proto.Kind(kind).String()
			totals[name] = history.Traffic{Count: totals[name].Count + int64(t.Messages), Bytes: totals[name].Bytes + int64(t.Bytes)}
		}
	}
}

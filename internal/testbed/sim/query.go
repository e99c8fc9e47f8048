package sim

import (
	"time"

	"manetd/internal/node"
	"manetd/internal/proto"
	"manetd/internal/query"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/workload"
	"manetd/internal/wave"
)

// linkLog is when each link last came or went in one node's neighbour table.
type linkLog struct {
	of      *node.Node
	changed map[proto.NodeID]time.Duration
}

// SetValue implements workload.QueryDriver.
func (s *Sim) SetValue(index int, key string, value []byte, done func(error)) {
	s.command(index, done, func(n *node.Node, answer func(error)) {
		_, err := n.Query.Set(key, value, 0)
		answer(err)
	})
}

// Query implements workload.QueryDriver.
func (s *Sim) Query(index int, r query.Request, done func(workload.QueryResult, error)) {
	ask(s, index, done, func(n *node.Node, answer func(workload.QueryResult, error)) {
		began, members := s.now, n.Wave.Members()
		if r.Hops > 0 {
			s.logLinks()
		}
		_, err := n.Query.Ask(r, func(result *query.Result, err error) {
			answer(workload.QueryResult{Result: result, Known: s.knownScope(index, members, r.Hops, began)}, err)
		})
		if err != nil {
			answer(workload.QueryResult{}, err)
		}
	})
}

func (s *Sim) logLinks() {
	for _, h := range s.Hosts {
		if h.Node != nil && h.links.of != h.Node {
			changed := map[proto.NodeID]time.Duration{}
			h.links = linkLog{h.Node, changed}
			h.Node.Neighbors.OnChange(func(id proto.NodeID, _ bool) { changed[id] = s.now })
		}
	}
}

// knownScope names the members that still run and, under a limit, lie within it
// over links that the nodes have believed in since a time.
func (s *Sim) knownScope(index int, members []wave.Member, hops int, since time.Duration) (names []string) {
	hosts := map[proto.NodeID]int{}
	for _, h := range s.Hosts {
		if h.Node != nil {
			hosts[h.Node.Env.ID] = h.Index
		}
	}
	near := map[int]bool{}
	for _, i := range history.Within(index, hops, func(from int) (links []int) {
		h := s.Hosts[from]
		if hops == 0 || h.links.of != h.Node {
			return nil
		}
		for _, n := range h.Node.Neighbors.All() {
			if to, runs := hosts[n.ID]; runs && n.TwoWay && h.links.changed[n.ID] < since {
				links = append(links, to)
			}
		}
		return links
	}) {
		near[i] = true
	}
	for _, m := range members {
		if i, runs := hosts[m.ID()]; runs && (hops == 0 || near[i]) {
			names = append(names, m.Name)
		}
	}
	return names
}

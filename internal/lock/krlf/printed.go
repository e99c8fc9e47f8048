package krlf

import (
	"maps"
	"slices"

	"manetd/internal/lock"
	"manetd/internal/proto"
)

// Printed returns KRLF as Cao prints it: KRL, in which an idle token goes on to the
// lowest neighbour that it has not visited. It never falls silent, so only the
// simulator has it.
func Printed() lock.Algorithm {
	return lock.Algorithm{
		Name:     "krlf-printed",
		Can:      lock.Abilities{Slots: true, Concurrent: true},
		Messages: Reversal().Messages,
		New: func(site *lock.Site) lock.Scheduler {
			return &printed{reversal: newReversal(site), visited: map[proto.NodeID]bool{}}
		},
	}
}

type printed struct {
	*reversal
	visited map[proto.NodeID]bool // the links that a token has crossed, either way
}

func (p *printed) Step() {
	p.reversal.Step()
	for n := range p.Def.Slots {
		if p.Free(n) && p.Movable(n) && len(p.queue.waiters) == 0 {
			p.forwardToken(n)
		}
	}
}

func (p *printed) forwardToken(n int) {
	maps.DeleteFunc(p.visited, func(node proto.NodeID, _ bool) bool { return p.Neighbor(node) == nil })
	unvisited := slices.DeleteFunc(p.around(), func(h height) bool { return p.visited[h.node] })
	if len(unvisited) == 0 {
		clear(p.visited)
		unvisited = p.around()
	}
	if len(unvisited) > 0 {
		if next := slices.MinFunc(unvisited, height.compare).node; p.sendToken(n, next) {
			p.visited[next] = true
			return
		}
	}
	p.timer.Within(renewEvery) // until it has a neighbour to go to
}

func (p *printed) Arrived(n int, from proto.NodeID, payload []byte) {
	p.visited[from] = true
	p.reversal.Arrived(n, from, payload)
}

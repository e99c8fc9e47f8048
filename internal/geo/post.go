package geo

import (
	"slices"

	"manetd/internal/proto"
)

// maxSends is how often a pick goes out while its node is not heard to go on.
const maxSends = 5

// post is the job of representing a cell.
type post struct {
	cell     cell
	density  density
	search   search
	tour     *tour     // of DFS
	heading  direction // likewise
	alone    bool      // we are the sender, and have found nobody yet
	picks    []pending
	calledAt proto.Time // zero before our first call
	timer    *proto.Timer
}

// pending is a pick that no call of the new representative has confirmed.
type pending struct {
	pick
	sends int
	due   proto.Time
}

func (e *Engine) represent(w *walk, c cell, from trail, estimate density) {
	p := &post{cell: c, density: estimate}
	if w.plan.Approach == DFS {
		var ok bool
		if p.tour, ok = resume(from); !ok {
			return
		}
		p.aim()
	} else {
		p.search = newSearch(allAround, estimate)
	}
	if w.post != nil {
		w.post.timer.Stop()
	}
	e.Posts++
	w.post, p.timer = p, e.env.NewTimer(func() { e.takeTurn(w) })
	mesh, _ := e.host.Time()
	p.timer.After(w.plan.untilTurn(c, mesh))
}

// aim begins the search of the tour's next cell, if there is one.
func (p *post) aim() {
	p.search = search{}
	if d, more := p.tour.next(); more {
		p.heading, p.search = d, newSearch(d.set(), p.density)
	}
}

// overhear takes another's call as the acknowledgement of our pick.
func (p *post) overhear(c *call) {
	p.picks = slices.DeleteFunc(p.picks, func(sent pending) bool {
		if p.tour != nil {
			return c.trail.forwards >= p.tour.forwards
		}
		return c.from == p.cell.next(sent.toward)
	})
}

// takeTurn sends the cell's next call, and gives up the post once nothing is left to do.
func (e *Engine) takeTurn(w *walk) {
	p, now := w.post, e.env.Now()
	if now >= w.ends {
		w.post = nil
		return
	}
	c := e.compose(w)
	if first := p.calledAt == 0; first || c.probe.cells != 0 || len(c.picks) > 0 {
		// A DFS cell sends the data when it hands on. Any other might never do that.
		if len(c.picks) > 0 || first && (p.tour == nil || p.alone) {
			c.data = w.data
		}
		p.calledAt = now
		e.host.Transmit(KindCall, c.encode())
	}
	if c.probe.cells != 0 || len(p.picks) > 0 {
		mesh, _ := e.host.Time()
		p.timer.After(w.plan.Slot + w.plan.untilTurn(p.cell, mesh+int64(w.plan.Slot)))
		return
	}
	if w.post = nil; p.alone {
		e.host.Stranded(w.data)
	}
}

func (e *Engine) compose(w *walk) call {
	p, now := w.post, e.env.Now()
	if p.tour == nil {
		for d := range direction(len(compass)) {
			if w.taken[p.cell.next(d)] {
				p.search.wanted &^= d.set()
			}
		}
	}
	for _, found := range p.search.harvest(&p.density) {
		e.Forwards++
		p.picks, p.alone = append(p.picks, pending{pick: found}), false
		if w.claim(p.cell.next(found.toward)); p.tour != nil {
			p.tour.move(found.toward)
		}
	}
	c := call{name: w.name, plan: w.plan, left: w.ends.Sub(now), from: p.cell, density: p.density, probe: p.nextProbe()}
	p.picks = slices.DeleteFunc(p.picks, func(sent pending) bool { return sent.sends == maxSends })
	for i := range p.picks {
		if sent := &p.picks[i]; now >= sent.due {
			c.picks = append(c.picks, sent.pick)
			// The new representative's turn comes within a round.
			sent.sends, sent.due = sent.sends+1, now.Add(max(w.plan.round()-w.plan.Slot, 5*w.plan.Slot))
		}
	}
	if p.tour != nil {
		if c.trail.forwards = p.tour.forwards; len(c.picks) > 0 {
			c.trail.empty = p.tour.empty
		}
	}
	return c
}

// nextProbe goes on to a tour's next cell when one proves empty. If that was the way back, the tour is lost.
func (p *post) nextProbe() probe {
	next := p.search.next()
	if next.cells == 0 && p.tour != nil && p.search.wanted != 0 && p.tour.untried(p.heading) {
		p.tour.skip(p.heading)
		p.aim()
		return p.search.next()
	}
	return next
}

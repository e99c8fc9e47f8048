package lock

import (
	"time"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

// sighting is a token as the node that had it described it.
type sighting struct {
	slot  int
	fence uint64
	held  bool
	node  proto.NodeID
	name  string

	note   string
	expect time.Duration
	since  proto.Time // when it was granted, or 0
	heard  proto.Time
}

// order ranks the sightings of one slot: a grant ends under the fence it began with.
func (g sighting) order() uint64 {
	if g.held {
		return 2 * g.fence
	}
	return 2*g.fence + 1
}

// sight describes slot n of a lock, if its token or its sticky grant is here.
func (s *Service) sight(l *slot.Lock, n int) (sighting, bool) {
	g := sighting{slot: n, fence: l.Where(n).Fence, node: s.env.ID, name: s.env.Name, heard: s.env.Now()}
	if grant, held := l.Held(n); held {
		g.held, g.fence, g.note, g.expect, g.since = true, grant.Fence, grant.Note, grant.Expect, grant.Since
	}
	return g, g.held || l.Has(n)
}

func (g sighting) write(w *proto.Writer) {
	w.Count(g.slot)
	w.Uint(g.fence)
	w.Text(g.name)
	w.Bool(g.held)
	w.Text(g.note)
	w.Uint(uint64(g.expect.Milliseconds()))
	if g.since == 0 {
		w.Uint(0)
	} else {
		w.Uint(uint64(g.heard.Sub(g.since).Milliseconds()) + 1)
	}
}

func readSighting(r *proto.Reader, from proto.NodeID, now proto.Time) sighting {
	g := sighting{slot: r.Count(MaxSlots - 1), fence: r.Uint(), name: r.Name(), held: r.Bool(), note: r.Text(), node: from, heard: now}
	g.expect = time.Duration(r.Uint()) * time.Millisecond
	if age := r.Uint(); age > 0 {
		g.since = now.Add(-time.Duration(age-1) * time.Millisecond)
	}
	return g
}

// holder returns who has slot n, by the table for a sticky lock and else by a sighting.
func (s *Service) holder(l *slot.Lock, n int, g sighting) (Holder, bool) {
	h := Holder{Slot: n, Node: g.name, Fence: g.fence, Note: g.note, Expect: g.expect}
	if g.since != 0 {
		h.For = s.env.Since(g.since)
	}
	if l.Mode != Sticky {
		h.Away = !s.reachable(g.node) && len(s.links.Wave.Named(g.name)) == 0
		return h, g.held && l.Live(g.node) && !l.Retired(n, g.fence)
	}
	owner, owned := l.Owner(n)
	if owner.Fence != g.fence {
		h = Holder{Slot: n, Node: owner.Name, Fence: owner.Fence, Note: owner.Note}
	}
	h.Away = len(s.links.Wave.Named(owner.Name)) == 0
	return h, owned
}

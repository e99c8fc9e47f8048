package geo

import (
	"math"
	"math/bits"
	"slices"

	"manetd/internal/proto"
)

// probe asks who is in some rings of some adjacent cells.
type probe struct {
	cells   directions
	lo, hi  int // ranks
	retries int // probes of the whole cell before silence means that it is empty; 0 inside a collision
}

// density estimates the nodes in a cell, in sixteenths, or is zero while unknown.
// It travels with the message, so that a probe draws few replies however many
// nodes a cell holds.
type density int

const (
	densityUnit density = 16
	maxDensity          = 4096 * densityUnit
)

// width returns how many rings hold one node and a half.
// With no estimate it is safer to guess too few, since silence is cheap.
func (d density) width() int {
	if d == 0 {
		return ranks / 16
	}
	return min(ranks*3*int(densityUnit)/(2*int(d)), ranks)
}

// learn takes the count of replies from so many ranks.
func (d *density) learn(replies, width int) {
	seen := min(max(float64(replies)*ranks*float64(densityUnit)/float64(width), float64(densityUnit)), float64(maxDensity))
	if *d > 0 {
		// A geometric mean, which one lucky reply cannot throw far off.
		seen = math.Sqrt(float64(*d) * math.Sqrt(float64(*d)*seen))
	}
	*d = density(math.Round(seen))
}

// search finds one node in each of some adjacent cells, with no table of neighbours.
type search struct {
	wanted   directions
	queue    []probe
	asked    probe
	collided bool
	offers   [len(compass)]offer
}

// offer is the replies from one cell.
type offer struct {
	first proto.NodeID
	count int
}

func newSearch(wanted directions, d density) search {
	first := probe{cells: wanted, hi: d.width(), retries: 1}
	if d < 4*densityUnit { // a cell's only node, or its reply, may be lost
		first.retries = 2
	}
	return search{wanted: wanted, queue: []probe{first}}
}

func (s *search) reply(d direction, from proto.NodeID) {
	if o := &s.offers[d]; s.wanted.has(d) {
		if o.count++; o.count == 1 {
			o.first = from
		}
	}
}

// harvest returns the nodes found since the last probe.
func (s *search) harvest(estimate *density) (found []pick) {
	for d := range direction(len(compass)) {
		if o := s.offers[d]; o.count > 0 && s.wanted.has(d) {
			found, s.wanted = append(found, pick{d, o.first}), s.wanted&^d.set()
			width := max(s.asked.hi-s.asked.lo, 1)
			if *estimate == 0 { // the first to answer is the luckiest of those asked
				width *= max(bits.OnesCount8(uint8(s.asked.cells))/2, 1)
			}
			estimate.learn(o.count, width)
		}
	}
	return found
}

// next returns the probe to send now. One with no cells means that the search is over.
func (s *search) next() probe {
	s.queue = slices.Concat(s.asked.sequel(s.collided), s.queue)
	s.asked, s.collided = probe{}, false
	for s.asked.cells == 0 && len(s.queue) > 0 {
		s.asked, s.queue = s.queue[0], s.queue[1:]
		s.asked.cells &= s.wanted
	}
	return s.asked
}

// sequel narrows a probe after a collision, and otherwise widens it.
func (p probe) sequel(collided bool) (next []probe) {
	switch middle := (p.lo + p.hi) / 2; {
	case collided && bits.OnesCount8(uint8(p.cells)) > 1:
		for d := range direction(len(compass)) {
			next = append(next, probe{p.cells & d.set(), p.lo, p.hi, p.retries})
		}
	case collided && middle > p.lo:
		next = []probe{{p.cells, p.lo, middle, 0}, {p.cells, middle, p.hi, 0}}
	case p.retries > 0 && p.hi < ranks:
		next = []probe{{p.cells, 0, min(4*p.hi, ranks), p.retries}}
	case p.retries > 1:
		next = []probe{{p.cells, 0, ranks, p.retries - 1}}
	}
	return next
}

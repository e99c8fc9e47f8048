package radio

import (
	"slices"
	"time"
)

// Override returns what SetLink last set for one direction, or else the natural link.
func (t *topology) Override(from, to int) Link {
	overrides := t.nodes[from].overrides
	if i := slices.IndexFunc(overrides, func(l Link) bool { return l.To == to }); i >= 0 {
		return overrides[i]
	}
	return Link{From: from, To: to}
}

// Listener is a node that hears another's radio, with the link's own loss and delay.
type Listener struct {
	Node  int
	Loss  float64
	Delay time.Duration
}

// Listeners returns who hears a node's radio now, in order of index. It leaves out wires.
func (m *Medium) Listeners(now time.Duration, from int) []Listener {
	var all []Listener
	for _, h := range m.hops(now, from) {
		all = append(all, Listener{h.to, 1 - float64((1-h.loss)*(1-m.noise.Loss)), h.delay})
	}
	slices.SortFunc(all, func(a, b Listener) int { return a.Node - b.Node })
	return all
}

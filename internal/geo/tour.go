package geo

import (
	"slices"

	"manetd/internal/proto"
)

// maxTried is how many cells a tour tries, empty ones included.
const maxTried = 1024

// trail is a tour as it travels. The order in which cells are tried is fixed, so
// one bit a cell is enough to work out the visited set and the way back.
type trail struct {
	forwards int
	empty    proto.Set // by the order of trying
}

// tour is the state of a depth-first search over the cells.
type tour struct {
	trail
	path  []cell // from the sender's to the present one
	tried map[cell]bool
}

// resume plays a trail again. It fails if no tour can have left it.
func resume(from trail) (*tour, bool) {
	t := &tour{path: []cell{{}}, tried: map[cell]bool{{}: true}}
	for t.forwards < from.forwards {
		d, ok := t.next()
		if !ok {
			return nil, false
		}
		if t.untried(d) && from.empty.Has(len(t.tried)) {
			t.skip(d)
		} else {
			t.move(d)
		}
	}
	return t, true
}

func (t *tour) here() cell { return t.path[len(t.path)-1] }

func (t *tour) untried(d direction) bool { return !t.tried[t.here().next(d)] }

// next returns the first untried direction, or else the way back, unless the tour is over.
func (t *tour) next() (direction, bool) {
	if len(t.tried) >= maxTried {
		return 0, false
	}
	for d := range direction(len(compass)) {
		if t.untried(d) {
			return d, true
		}
	}
	if len(t.path) == 1 {
		return 0, false
	}
	return t.here().toward(t.path[len(t.path)-2])
}

// skip notes that an untried cell is empty.
func (t *tour) skip(d direction) {
	t.empty.Add(len(t.tried))
	t.tried[t.here().next(d)] = true
}

// move goes where next has pointed.
func (t *tour) move(d direction) {
	t.forwards++
	if to := t.here().next(d); t.untried(d) {
		t.tried[to], t.path = true, append(t.path, to)
	} else {
		t.path = slices.Delete(t.path, len(t.path)-1, len(t.path))
	}
}

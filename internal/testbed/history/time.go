package history

import "time"

// Time is the record of the time workload.
type Time struct {
	Sweeps []Sweep
}

// Sweep is one reading of every node's mesh time, all at about the same moment.
type Sweep struct {
	Readings []*TimeReading // by node; nil where the daemon did not answer
	// Hops is each node's distance from the root that most nodes of its part
	// name. It is -1 if that root is not in the part, or the node is alone or not running.
	Hops []int
	Root []int // that root, by node
}

// TimeReading is what one node said of mesh time.
type TimeReading struct {
	At           time.Duration
	Mesh         int64
	Rate         float64 // in parts per billion over true time; needed only if a sweep takes time
	Bound        time.Duration
	Likely       time.Duration
	Root         int // -1 if it names none
	Epoch        uint32
	Synchronized bool
}

// Error returns how far a node was from the root that it named. It returns false
// unless that root answered too, as a root and in the same epoch. A restarted
// root is none: it follows its former self, with a bound, until a successor is elected.
func (s Sweep) Error(node int) (time.Duration, bool) {
	r := s.Readings[node]
	if r == nil || r.Root < 0 {
		return 0, false
	}
	root := s.Readings[r.Root]
	if root == nil || root.Root != r.Root || root.Bound != 0 || root.Epoch != r.Epoch {
		return 0, false
	}
	later := r.At - root.At
	return (time.Duration(r.Mesh-root.Mesh) - later - time.Duration(root.Rate*later.Seconds())).Abs(), true
}

package query

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"manetd/internal/proto"
)

// assess makes the result, with the strongest level that the reports prove.
func (a *ask) assess() (*Result, error) {
	r := &Result{Keys: a.keys[:a.asked]}
	scope := a.scope()
	var has uint64
	var answered int
	together := true // every answer held between the phases
	for _, n := range scope {
		b, in := a.answers[n.id]
		_, enrolled := a.roll[n.id]
		_, late := a.joined[n.id]
		has |= b.has
		if !enrolled && (late || in) {
			r.Joined = append(r.Joined, n.name)
			if a.steady {
				b.outcome, in = omitted, true
			}
		}
		if !in {
			r.Missing = append(r.Missing, n.name)
			if enrolled {
				r.Left = append(r.Left, n.name)
			}
			continue
		}
		if r.book(n.name, b) {
			answered++
			together = together && enrolled && !b.changed
		}
	}
	for i, key := range a.keys {
		if has&(1<<i) == 0 {
			r.UnknownKeys = append(r.UnknownKeys, key)
		}
	}
	if a.s.fault == IgnoreMissing {
		r.Fraction, r.Level = 1, Atomic
	} else {
		r.Fraction, r.Level = float64(answered)/float64(len(scope)), a.level(answered, len(scope), together)
	}
	return r, a.total(r)
}

// book puts a node in its list, and reports whether it counts as having answered.
func (r *Result) book(name string, b answer) bool {
	if b.changed {
		r.Changed = append(r.Changed, name)
	}
	switch b.outcome {
	case matched:
		values := make([]Value, len(r.Keys))
		copy(values, b.values)
		r.Rows = append(r.Rows, Row{name, values})
	case unmatched:
		r.Unmatched = append(r.Unmatched, name)
	case lacking:
		r.Lacking = append(r.Lacking, name)
	case omitted:
		r.Omitted = append(r.Omitted, name)
	case failed:
		r.Failed = append(r.Failed, Failure{name, b.cause})
	}
	return b.outcome < omitted
}

func (a *ask) level(answered, inScope int, together bool) Level {
	if a.hops > 0 && len(a.unserved) > 0 {
		// Any member might lie behind a lead that was never followed.
		inScope += len(a.known)
		for _, m := range a.known {
			if _, in := a.roll[m.ID()]; in {
				inScope--
			}
		}
	}
	qualified := float64(answered) > a.qualified*float64(inScope)
	switch {
	case !together && qualified:
		return WeakQualified
	case !together:
		return Weak
	case answered == inScope && inScope == 1 && a.threshold == (Threshold{}):
		// Only its own values can the issuer watch until the result is out.
		return Immediate
	case answered == inScope:
		return Atomic
	case qualified:
		return QualifiedSubset
	}
	return AtomicSubset
}

type named struct {
	id   proto.NodeID
	name string
}

// scope returns all nodes that the result speaks of, in order of name.
func (a *ask) scope() []named {
	ids := slices.Clone(a.unserved)
	ids = slices.AppendSeq(slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(a.roll)), maps.Keys(a.joined)), maps.Keys(a.answers))
	names := map[proto.NodeID]string{}
	for _, m := range a.known {
		names[m.ID()] = m.Name
		if a.hops == 0 {
			ids = append(ids, m.ID())
		}
	}
	slices.Sort(ids)
	var scope []named
	for _, id := range slices.Compact(ids) {
		name := cmp.Or(a.roll[id].name, a.joined[id].name, a.answers[id].name, names[id])
		if name == "" {
			name = a.s.links.Wave.NameOf(id)
		}
		scope = append(scope, named{id, name})
	}
	slices.SortStableFunc(scope, func(x, y named) int { return cmp.Compare(x.name, y.name) })
	return scope
}

// total completes the aggregate. One that had to skip a node's value would
// mislead, so it is an error.
func (a *ask) total(r *Result) error {
	if a.aggregate == NoAggregate {
		return nil
	}
	if len(r.Failed) > 0 {
		return fmt.Errorf("%w, since %d of the nodes failed. On %s: %s", ErrAggregate, len(r.Failed), r.Failed[0].Node, r.Failed[0].Cause)
	}
	r.Totals = make([]Total, a.asked)
	copy(r.Totals, a.totals)
	for i, t := range r.Totals {
		if math.IsInf(t.Value, 0) || math.IsNaN(t.Value) {
			return fmt.Errorf("%w: the sum of %s is too large for 64-bit floating point: scale the values down", ErrAggregate, a.keys[i])
		}
		if a.aggregate == Mean && t.Count > 0 {
			r.Totals[i].Value /= float64(t.Count)
		}
	}
	return nil
}

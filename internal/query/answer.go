package query

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// watch follows one value from phase one to phase two. It sees every version,
// so a change and its undoing do not cancel.
type watch struct {
	last    []byte
	moved   bool
	numeric bool // every version was a number, from lo to hi
	lo, hi  float64
}

func newWatch(value []byte) watch {
	n, numeric := number(value)
	return watch{last: value, numeric: numeric, lo: n, hi: n}
}

func (w *watch) see(value []byte) {
	n, numeric := number(value)
	w.moved = w.moved || !bytes.Equal(value, w.last)
	w.last, w.numeric, w.lo, w.hi = value, w.numeric && numeric, min(w.lo, n), max(w.hi, n)
}

// changed reports whether any version was further from the last than the threshold.
func (w *watch) changed(t Threshold) bool {
	if !w.moved || !w.numeric || t == (Threshold{}) {
		return w.moved
	}
	n, _ := number(w.last)
	return max(w.hi-n, n-w.lo) > max(t.Absolute, math.Abs(n)*t.Percent/100)
}

// readValues ends the watch, and returns this node's share of the result.
func (q *session) readValues() report {
	a := answer{who: q.self}
	if a.node != 0 {
		a.name = q.s.env.Name
	}
	values := make([]Value, len(q.keys))
	var failure error
	for i, key := range q.keys {
		var err error
		if values[i], err = q.s.current(key); err != nil {
			failure = err
		}
		if values[i].JSON != nil {
			a.has |= 1 << i
		}
		q.watches[i].see(values[i].JSON)
		a.changed = a.changed || q.watches[i].changed(q.threshold) && q.s.fault != IgnoreChanges
	}
	q.watches = nil

	var totals []Total
	if failure == nil {
		a.outcome, failure = q.judge(values, a.changed)
	}
	if failure == nil && a.outcome == matched {
		if q.aggregate == NoAggregate {
			a.values = values[:q.asked]
		} else {
			totals, failure = q.totals(values)
		}
	}
	if failure != nil {
		cause := failure.Error()
		a.outcome, a.cause = failed, strings.ToValidUTF8(cause[:min(len(cause), maxCause)], "")
	}
	return report{id: q.id, phase: reading, answers: []answer{a}, totals: totals}
}

func (q *session) judge(values []Value, changed bool) (outcome, error) {
	if changed && q.steady {
		return omitted, nil
	}
	if !slices.ContainsFunc(values[:q.asked], func(v Value) bool { return v.JSON != nil }) {
		return lacking, nil
	}
	if q.where == "" {
		return matched, nil
	}
	f, err := compileFilter(q.where)
	if err != nil {
		return failed, err
	}
	if f.lacks(q.keys, values) {
		return lacking, nil
	}
	if ok, err := f.matches(q.s.env.Name, q.keys, values); !ok {
		return unmatched, err
	}
	return matched, nil
}

func (q *session) totals(values []Value) (totals []Total, err error) {
	totals = make([]Total, q.asked)
	for i := range totals {
		if totals[i], err = q.aggregate.totalOf(q.keys[i], values[i].JSON); err != nil {
			return nil, err
		}
	}
	return totals, nil
}

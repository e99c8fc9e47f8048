package krlf

import (
	"slices"
	"time"

	"manetd/internal/lock"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

// waiter is a node that wants a token, for the first of its own clients.
type waiter struct {
	node     proto.NodeID
	priority int
	given    bool // no other token will do
	heard    proto.Time
}

const givenFlag = 0x80

func (w waiter) write(to *proto.Writer) {
	to.Node(w.node)
	if w.given {
		w.priority |= givenFlag
	}
	to.Byte(byte(w.priority))
}

func readWaiter(r *proto.Reader, heard proto.Time) waiter {
	node, flags := r.Node(), r.Byte()
	return waiter{node: node, priority: int(flags &^ givenFlag), given: flags&givenFlag != 0, heard: heard}
}

// queue is one token's waiters, in order of arrival. Its head is passed over at
// most lock.MaxOvertakes times in a row, so nobody starves.
type queue struct {
	waiters   []waiter
	overtaken int
}

func (q *queue) index(node proto.NodeID) int {
	return slices.IndexFunc(q.waiters, func(w waiter) bool { return w.node == node })
}

// add puts a waiter at the end, or brings it up to date where it stands.
func (q *queue) add(w waiter) {
	if i := q.index(w.node); i >= 0 {
		q.waiters[i] = w
	} else if len(q.waiters) < wave.MaxMembers {
		q.waiters = append(q.waiters, w)
	}
}

func (q *queue) remove(node proto.NodeID) {
	if i := q.index(node); i >= 0 {
		q.waiters = slices.Delete(q.waiters, i, i+1)
	}
}

// take removes waiter i because it is being served.
func (q *queue) take(i int) waiter {
	w := q.waiters[i]
	q.waiters = slices.Delete(q.waiters, i, i+1)
	if q.overtaken++; i == 0 {
		q.overtaken = 0
	}
	return w
}

func (q *queue) hasOthers(self proto.NodeID) bool {
	return slices.ContainsFunc(q.waiters, func(w waiter) bool { return w.node != self })
}

func (q *queue) olderThan(t proto.Time) bool { return len(q.waiters) > 0 && q.waiters[0].heard < t }

func (q *queue) highest() int {
	highest := 0
	for _, w := range q.waiters {
		highest = max(highest, w.priority)
	}
	return highest
}

// next returns the place of the waiter to serve in a queue that is not empty: of
// those with the highest priority, the first of the nearest.
func (q *queue) next(distance func(proto.NodeID) int) int {
	if q.overtaken >= lock.MaxOvertakes {
		return 0
	}
	best, nearest, priority := -1, 0, q.highest()
	for i, w := range q.waiters {
		if w.priority < priority {
			continue
		}
		if d := distance(w.node); best < 0 || d < nearest {
			best, nearest = i, d
		}
		if nearest <= 1 {
			break
		}
	}
	return best
}

// nextFor returns the place of the first waiter that matches, or -1.
func (q *queue) nextFor(match func(waiter) bool) int { return slices.IndexFunc(q.waiters, match) }

func (q *queue) encode(now proto.Time) []byte {
	if len(q.waiters) == 0 {
		return nil
	}
	var w proto.Writer
	w.Count(q.overtaken)
	w.Count(len(q.waiters))
	for _, waiter := range q.waiters {
		waiter.write(&w)
		w.Millis(min(now.Sub(waiter.heard), time.Minute))
	}
	return w
}

// decodeQueue returns an empty queue for a payload that it cannot read, since the
// token itself is good and its waiters ask again.
func decodeQueue(payload []byte, now proto.Time) queue {
	r := proto.NewReader(payload)
	q := queue{overtaken: r.Count(1 << 30)}
	for range r.Count(wave.MaxMembers) {
		w := readWaiter(r, now)
		w.heard = now.Add(-r.Millis())
		q.waiters = append(q.waiters, w)
	}
	if r.Err() != nil {
		return queue{}
	}
	return q
}

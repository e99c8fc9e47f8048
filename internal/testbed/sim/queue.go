package sim

import "time"

// event is something to run at a true time.
type event struct {
	at    time.Duration
	order uint64 // events for one instant run in the order they were queued
	run   func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// queue is a binary heap of events. It holds them by value, because
// container/heap would allocate for each one in the simulator's hottest loop.
type queue struct {
	events []event
	queued uint64
}

func (q *queue) push(at time.Duration, run func()) {
	q.queued++
	e := event{at, q.queued, run}
	q.events = append(q.events, e)
	i := len(q.events) - 1
	for ; i > 0 && e.before(&q.events[(i-1)/2]); i = (i - 1) / 2 {
		q.events[i] = q.events[(i-1)/2]
	}
	q.events[i] = e
}

func (q *queue) next() time.Duration {
	if len(q.events) == 0 {
		return never
	}
	return q.events[0].at
}

func (q *queue) pop() func() {
	run, size := q.events[0].run, len(q.events)-1
	last := q.events[size]
	q.events[size] = event{}
	q.events = q.events[:size]
	if size == 0 {
		return run
	}
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && q.events[child+1].before(&q.events[child]) {
			child++
		}
		if !q.events[child].before(&last) {
			break
		}
		q.events[i], i = q.events[child], child
	}
	q.events[i] = last
	return run
}

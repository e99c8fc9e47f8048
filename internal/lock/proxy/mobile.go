package proxy

import (
	"cmp"
	"time"

	"manetd/internal/proto"
)

const (
	// firstRetry is how long a request goes unconfirmed before it is repeated. It doubles.
	firstRetry = 300 * time.Millisecond
	// remindEvery covers a mobile that was skipped and never told.
	remindEvery = 5 * time.Second
)

// request is a mobile's wish for the token. The zero request has not been made.
type request struct {
	station proto.NodeID // whose cell it was last in
	keeper  proto.NodeID // the proxy that has queued it, and keeps its place wherever it goes
	proxy   proto.NodeID // of the region that it is in
	due     proto.Time   // when it is next sent
	retry   time.Duration
}

func (s *scheduler) stepMobile() {
	q := &s.own
	if s.Waiting() == 0 || s.place(s.Env.ID, false) >= 0 {
		*q = request{}
		return
	}
	if s.Has(0) && len(s.queue) == 0 && s.Free(0) {
		s.enqueue(waiter{node: s.Env.ID})
		return
	}
	cell := s.stations.cell(q.station)
	station := cmp.Or(cell, s.Links.Wave.Root())
	if q.keeper == 0 && station == s.Env.ID && s.region(station)[0] == station {
		s.enqueue(waiter{node: s.Env.ID}) // it is its own proxy
		return
	}
	if s.Has(0) || station == 0 {
		return // a loan is returned before the next is asked for
	}
	if q.keeper != 0 && !s.InReach(q.keeper) {
		*q = request{}
	}
	if q.keeper != 0 && cell != 0 && cell != q.station {
		s.Send(cell, message(msgEntered, q.keeper, q.proxy))
	}
	if q.station = cell; s.Env.Now() >= q.due {
		s.Send(cmp.Or(q.keeper, station), message(msgWant))
		q.retry = min(max(2*q.retry, firstRetry), remindEvery)
		q.due = s.Env.Now().Add(q.retry + s.Patience())
	}
	s.timer.Within(q.due.Sub(s.Env.Now()))
}

func (s *scheduler) receiveAsMobile(from proto.NodeID, kind byte, r *proto.Reader) {
	switch q := &s.own; {
	case q.due == 0:
	case kind == msgQueued:
		if q.keeper != from {
			q.keeper, q.proxy = from, from
		}
		q.due, q.retry = s.Env.Now().Add(remindEvery), 0
	case kind == msgSkipped:
		*q = request{}
	default:
		q.proxy = r.Node()
	}
}

func (s *scheduler) Arrived(n int, from proto.NodeID, payload []byte) {
	s.raymond.Arrived(n, from, payload)
	if s.place(s.Env.ID, false) == 0 {
		s.own = request{}
	}
}

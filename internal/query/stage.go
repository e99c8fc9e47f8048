package query

import (
	"slices"
	"time"

	"manetd/internal/proto"
)

const (
	// A report leaves once it fills a frame, so that a large result streams up the
	// tree rather than stopping at each level.
	fullReport  = 900
	smallReport = 600
)

// stage gathers one phase's reports at one node. Waiting for children only
// saves frames: what comes later is passed on too, and the issuer alone decides
// when a phase is over.
type stage struct {
	q       *session
	pending report
	unsure  *report // the final one, if nobody has acknowledged it

	opened  bool // we have passed the phase on
	settled bool // and the neighbours have had time to react
	sent    int  // bytes of reports that have left
	closed  bool // our final report has left

	settle, expire, late *proto.Timer
}

func (st *stage) init(q *session, p phase) {
	st.q, st.pending = q, report{id: q.id, phase: p}
	st.settle, st.expire, st.late = q.s.env.NewTimer(st.settleDown), q.s.env.NewTimer(st.close), q.s.env.NewTimer(st.flush)
}

func (st *stage) open(settle time.Duration) {
	if !st.opened && !st.closed {
		st.opened = true
		st.settle.After(settle)
		st.expire.After(settle + st.q.hold())
		st.advance()
	}
}

func (st *stage) settleDown() {
	if st.pending.phase == reading {
		st.q.readAgain()
	} else if st.q.inviteAgain() && !st.q.s.links.Neighbors.Changing() {
		// While links come and go the silent have more likely left, and are not worth the wait.
		st.settle.After(st.q.s.step() + st.q.s.spread()/2)
		return
	}
	st.settled = true
	st.advance()
}

// awaited returns the children that have yet to report.
func (st *stage) awaited() (children []*peer) {
	for _, p := range st.q.peers {
		if p.child && !p.lost && !p.reported[st.pending.phase] {
			children = append(children, p)
		}
	}
	return children
}

func (st *stage) advance() {
	if st.opened && !st.closed && st.awaited() == nil && (st.settled || st.pending.phase == reading || len(st.q.unheard()) == 0) {
		st.close()
	}
}

func (st *stage) close() {
	if st.closed {
		return
	}
	if st.pending.phase == enrolling {
		st.add(st.q.reportOf(st.q.newEntry()))
	}
	st.closed = true
	st.settle.Stop()
	st.expire.Stop()
	st.pending.final = true
	st.flush()
}

func (st *stage) add(m report) {
	repeats := func(a answer) bool {
		return slices.ContainsFunc(st.pending.answers, func(b answer) bool { return a.who == b.who })
	}
	// Totals cannot be taken apart again, so those that share a node stay separate.
	if st.pending.size()+m.size() > fullReport || slices.ContainsFunc(m.answers, repeats) {
		st.flush()
	}
	st.pending.plain.Merge(m.plain)
	st.pending.entries = append(st.pending.entries, m.entries...)
	st.pending.answers = append(st.pending.answers, m.answers...)
	st.pending.totals = st.q.aggregate.merge(st.pending.totals, m.totals)
	if st.closed || st.pending.size() > fullReport {
		st.late.Within(st.q.s.spread()/2 + 2*max(st.q.s.step()-10*time.Millisecond, 0)) // to gather what else is late
	}
}

func (st *stage) flush() {
	m := st.pending
	st.pending = report{id: m.id, phase: m.phase}
	st.late.Stop()
	if !m.final && m.size() == 0 {
		return
	}
	// Acknowledgements would be a third of a small query's bytes. The parent was
	// heard a moment ago, and a recall mends the rare loss.
	st.sent += m.size()
	revised := m.phase == enrolling && st.q.edition > 1 // a link has broken, perhaps the parent's
	if st.sent > smallReport || revised || !st.q.s.links.Link.SendOnce(st.q.parent, kindReport, m.encode()) {
		st.q.sendUp(m)
	} else if m.final && m.phase == reading {
		st.unsure = &m
	}
}

// resend repeats a final report that went unacknowledged, and that the parent still waits for.
func (st *stage) resend(asker proto.NodeID) {
	if m := st.unsure; m != nil && asker == st.q.parent {
		st.unsure = nil
		st.q.sendUp(*m)
	}
}

// sendUp sends a report to the parent. If that has gone, another neighbour of a
// lower level takes its place, and failing that any route to the issuer does.
func (q *session) sendUp(m report) {
	if q.parent == 0 {
		q.s.sendStraight(m)
		return
	}
	parent := q.peer(q.parent)
	q.s.links.Link.Send(parent.id, kindReport, m.encode(), proto.Normal, func(ok bool) {
		if ok {
			return
		}
		parent.lost, q.parent = true, 0
		for _, p := range q.peers {
			if p.level < q.level && !p.lost && q.s.links.Neighbors.Up(p.id) {
				q.parent = p.id
				break
			}
		}
		q.sendUp(m)
		q.s.stats.Rerouted++
	})
}

// sendStraight sends a report to the issuer, past the tree.
func (s *Service) sendStraight(m report) {
	if m.id.issuer != s.env.ID {
		s.links.Route.Reply(m.id.issuer, kindReport, m.encode(), proto.Normal)
	} else if a := s.asks[m.id]; a != nil {
		a.take(m)
	}
}

// receiveReport takes a report from a neighbour, or from zero if it was routed.
func (s *Service) receiveReport(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	m := decodeReport(r)
	if r.Err() != nil {
		return r.Err()
	}
	q := s.sessions[m.id]
	if q != nil && from != 0 && m.final && m.phase == reading && q.peer(from).reported[reading] {
		return nil // it crossed our reminder
	}
	if q == nil || m.id.issuer == s.env.ID {
		s.sendStraight(m)
	} else {
		q.stages[m.phase].add(m)
	}
	if q != nil && from != 0 {
		p := q.peer(from)
		p.heard, p.child, p.reads = true, true, p.reads || m.phase == reading
		p.reported[m.phase] = p.reported[m.phase] || m.final
		q.stages[m.phase].advance()
	}
	return nil
}

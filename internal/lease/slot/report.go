package slot

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease"
	"manetd/internal/proto"
)

var (
	kindRollCall = proto.NewKind(73, "lock", "census")
	kindReport   = proto.NewKind(74, "lock", "report")
	kindCounted  = proto.NewKind(75, "lock", "report-ack")
)

// reporter is a node's side of the census.
type reporter struct {
	asked  uint64 // the view for which the leader wants a sworn report, until one is sent
	sworn  uint64 // the view of the last one: older hand-offs are refused
	view   uint64 // of the last report
	number uint64 // of the last report
	timer  *proto.Timer
	wait   time.Duration
}

func (r *reporter) forget() { r.asked, r.sworn, r.view = 0, 0, 0 }

func (s *Service) startReports() {
	s.report.timer = s.env.NewTimer(s.sendReport)
	s.links.Flood.Handle(kindRollCall, func(m flood.Message) (bool, error) { return true, s.onRollCall(m.Origin, m.Body) })
	s.links.Route.Handle(kindRollCall, s.onRollCall)
	s.links.Route.Handle(kindCounted, s.onCounted)
}

func (s *Service) reportIfPinned(t *token) {
	if view := s.lease.View(); t.cleared < view && (t.reported == 0 || s.report.view != view) {
		s.report.wait = 0
		s.report.timer.Within(0)
	}
}

func (s *Service) onRollCall(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	if ours, view := s.stamped(from, r), r.Uint(); ours && r.Err() == nil && s.lease.Session() != 0 {
		s.report.asked, s.report.wait = max(s.report.asked, view), 0
		s.report.timer.Within(0)
	}
	return r.Err()
}

// censusTokens visits the tokens here that a census counts, in no order.
func (s *Service) censusTokens(visit func(l *Lock, t *token)) {
	for _, l := range s.locks {
		for n := range l.tokens {
			if l.Mode != Roaming && l.Has(n) {
				visit(l, &l.tokens[n])
			}
		}
	}
}

// sendReport tells the leader of every token here, for as long as one is pinned
// or the leader has asked. A sworn report also promises that no token will be
// accepted that was last accounted for in an earlier view.
func (s *Service) sendReport() {
	s.settle()
	rep, view := &s.report, s.lease.View()
	rep.number++
	var epochs []uint64
	pinned := false
	s.censusTokens(func(_ *Lock, t *token) {
		epochs = append(epochs, epochOf(t.fence))
		pinned = pinned || t.cleared < view
		if t.reported == 0 || rep.view != view {
			t.reported = rep.number
		}
	})
	rep.view = view
	if !pinned && rep.asked == 0 || s.lease.Session() == 0 {
		return
	}
	rep.wait = min(max(2*rep.wait, firstRetry), lastRetry)
	rep.timer.After(rep.wait)
	leader, known := s.lease.Leader()
	if !known || rep.asked > view && !pinned {
		return
	}
	if rep.asked != 0 && rep.asked <= view {
		rep.asked, rep.sworn = 0, view
	}
	w := s.stamp()
	w.Uint(uint64(s.lease.Session()))
	w.Uint(view)
	w.Uint(rep.number)
	w.Bool(rep.sworn == view)
	w.Count(len(epochs))
	slices.Sort(epochs)
	var last uint64
	for _, epoch := range epochs {
		w.Uint(epoch - last)
		last = epoch
	}
	s.links.Route.Send(leader, kindReport, w, proto.Urgent)
}

// onCounted frees the tokens that the acknowledged report named.
func (s *Service) onCounted(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	ours, session, view, number := s.stamped(from, r), lease.SessionID(r.Uint()), r.Uint(), r.Uint()
	if r.Err() != nil || !ours || session != s.lease.Session() || view != s.report.view {
		return r.Err()
	}
	s.censusTokens(func(l *Lock, t *token) {
		if t.cleared < view && t.reported != 0 && t.reported <= number {
			t.cleared = view
			s.touch(l.Name)
		}
	})
	return nil
}

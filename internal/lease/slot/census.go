package slot

import (
	"maps"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease"
	"manetd/internal/proto"
)

// volunteering is how long the leader waits for the nodes that have tokens to
// say so, before it asks everybody.
const volunteering = 80 * time.Millisecond

// census is the leader's search for tokens that were lost with a session.
type census struct {
	view   uint64            // the last in which this leader put every token in doubt
	doubts map[uint64]*doubt // by epoch
	oaths  map[lease.SessionID]oath
	called uint64 // the last view in which everybody was asked
	timer  *proto.Timer
	wait   time.Duration
}

// doubt is a token that has not been accounted for since a view began. It cannot
// have moved in that view or after, so later views do not restart the search.
type doubt struct {
	id    ID
	slot  int
	since uint64
	last  lease.SessionID // no later session can have been handed the token
}

// oath is a session's latest sworn report.
type oath struct {
	view   uint64
	epochs []uint64 // in order
}

// forget drops all evidence: another leader may have let tokens move since.
func (c *census) forget() {
	c.view, c.called = 0, 0
	c.doubts, c.oaths = map[uint64]*doubt{}, map[lease.SessionID]oath{}
}

func (s *Service) startCensus() {
	s.census.forget()
	s.census.timer = s.env.NewTimer(s.callRoll)
	s.links.Route.Handle(kindReport, s.onReport)
}

// beginCensus puts every token in doubt, once in each view.
func (s *Service) beginCensus() {
	c, view := &s.census, s.lease.View()
	if !s.lease.Leading() || c.view >= view {
		return
	}
	c.view = view
	for _, e := range s.table.entries {
		for n, p := range e.places {
			if e.Mode != Roaming && !p.vacant && p.view < view && c.doubts[p.epoch] == nil {
				c.doubts[p.epoch] = &doubt{id: e.id, slot: n, since: view, last: s.lease.LastSession()}
			}
		}
	}
	if s.judge(); len(c.doubts) > 0 {
		s.stats.Censuses++
		c.wait = volunteering + s.crowdWait()
		c.timer.Within(c.wait)
	}
}

// crowdWait is the extra patience that a large mesh calls for: reports come from
// further away, and asking everybody fills the air around the leader.
func (s *Service) crowdWait() time.Duration {
	return time.Duration(max(len(s.links.Wave.Members())-64, 0)) * time.Millisecond
}

func (s *Service) onReport(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	ours, session, view, number, sworn := s.stamped(from, r), lease.SessionID(r.Uint()), r.Uint(), r.Uint(), r.Bool()
	epochs := make([]uint64, r.Len())
	var epoch uint64
	for i := range epochs {
		epoch += r.Uint()
		epochs[i] = epoch
	}
	c := &s.census
	if _, live := s.lease.Lookup(session); r.Err() != nil || !ours || !live || !s.lease.Leading() || view > c.view {
		return r.Err()
	}
	if view == c.view && len(epochs) > 0 {
		for _, epoch := range epochs {
			delete(c.doubts, epoch)
		}
		w := s.stamp()
		w.Uint(uint64(session))
		w.Uint(view)
		w.Uint(number)
		s.links.Route.Send(from, kindCounted, w, proto.Urgent)
	}
	if sworn && view > c.oaths[session].view && len(c.doubts) > 0 {
		c.oaths[session] = oath{view, epochs}
		s.judge()
	}
	return nil
}

// denies reports whether a session cannot have the doubted token, now or ever.
func (c *census) denies(session lease.SessionID, epoch uint64, d *doubt) bool {
	o := c.oaths[session]
	_, named := slices.BinarySearch(o.epochs, epoch)
	return session > d.last || o.view >= d.since && !named
}

// judge replaces the tokens that every live session has denied.
func (s *Service) judge() {
	c, sessions := &s.census, s.lease.Sessions()
	for _, epoch := range slices.Sorted(maps.Keys(c.doubts)) {
		d := c.doubts[epoch]
		e := s.table.byID[d.id]
		if e == nil || e.places[d.slot].retires(epoch<<countBits) {
			delete(c.doubts, epoch)
			continue
		}
		open := slices.ContainsFunc(sessions, func(m lease.Session) bool { return !c.denies(m.ID, epoch, d) })
		if open && (s.fault != MintUncounted || c.called < d.since) {
			continue
		}
		// The doubt stays until the table shows the outcome, in case the proposal fails.
		key := pursuit{e.Name, opReplace, d.slot}
		if !s.pursuing[key] && s.lease.Session() != 0 {
			s.stats.Minted++
			s.pursue(e.Name, op{kind: opReplace, id: d.id, slot: d.slot, number: epoch})
			if s.fault == ReuseEpoch {
				delete(c.doubts, epoch)
			}
		}
	}
	if len(c.doubts) == 0 {
		clear(c.oaths)
	}
}

// callRoll asks for the sworn reports that are still needed.
func (s *Service) callRoll() {
	s.settle()
	c := &s.census
	if !s.lease.Leading() {
		return
	}
	if s.judge(); len(c.doubts) == 0 {
		return
	}
	c.timer.After(c.wait)
	c.wait = min(c.wait*3/2, lastRetry/2+s.crowdWait())
	var newest doubt
	for _, d := range c.doubts {
		newest.since, newest.last = max(newest.since, d.since), max(newest.last, d.last)
	}
	w := s.stamp()
	w.Uint(newest.since)
	everybody := c.called < newest.since
	if everybody {
		c.called = newest.since
		s.links.Flood.Send(kindRollCall, w, flood.Options{})
	}
	for _, m := range s.lease.Sessions() {
		if m.ID > newest.last || c.oaths[m.ID].view >= newest.since {
			continue
		}
		// One that is out of reach will expire, or be asked when it is back.
		if _, reachable := s.links.Wave.Member(m.Node()); m.Node() == s.env.ID || reachable && !everybody {
			s.links.Route.Send(m.Node(), kindRollCall, w, proto.Urgent)
		}
	}
}

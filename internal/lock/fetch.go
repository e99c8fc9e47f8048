package lock

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

var kindFetch = proto.NewKind(77, "lock", "fetch")

const (
	firstFetchWait = 60 * time.Millisecond
	lastFetchWait  = 2 * time.Second
	maxFetchHops   = 16
	maxFetchers    = 2048
)

// fetch is the state of Site.Fetch for one slot.
type fetch struct {
	wait    time.Duration // 0 unless this node is fetching
	timer   *proto.Timer
	callers []proto.NodeID // who else is, while the token is here
	fresh   bool           // the scheduler has not seen the token since it came
}

// Fetch brings slot n's token to this node from wherever it is, as soon as its
// holder has let go. It serves algorithms that settle whose turn it is without
// tracking the token. Call it at each Step until the slot is Free.
func (s *Site) Fetch(n int) {
	f := &s.fetches[n]
	if f.timer == nil {
		f.timer = s.NewTimer(nil)
	}
	if s.Has(n) || f.timer.Due() != proto.Never && f.wait > 0 {
		return
	}
	if to := s.Where(n).Node; f.wait == 0 && s.Live(to) && to != 0 {
		s.Links.Route.Send(to, kindFetch, s.fetchMessage(n, s.Env.ID, maxFetchHops), proto.Urgent)
	} else {
		s.Links.Flood.Send(kindFetch, s.fetchMessage(n, s.Env.ID, 0), flood.Options{})
	}
	f.wait = min(max(2*f.wait, firstFetchWait), lastFetchWait)
	s.desk.s.slots.Spend(1)
	f.timer.After(s.Env.Between(f.wait, f.wait*5/4) + s.Patience())
}

func (s *Site) fetchMessage(n int, caller proto.NodeID, hops int) []byte {
	w := s.lock.Header()
	w.Count(n)
	w.Node(caller)
	w.Count(hops)
	return w
}

func (s *Service) handleFetches() {
	s.handle(kindFetch, func(d *desk, _ proto.NodeID, r *proto.Reader) error {
		n, caller, hops := r.Count(d.lock.Slots-1), r.Node(), r.Count(maxFetchHops)
		if site := d.start(); r.Err() == nil && site != nil && caller != s.env.ID {
			site.queueFetch(n, caller, hops)
		}
		return r.Err()
	})
}

func (s *Site) queueFetch(n int, caller proto.NodeID, hops int) {
	f := &s.fetches[n]
	if !s.Has(n) {
		if hops == 0 && s.lock.Sending(n) {
			hops = maxFetchHops // a flood misses a token in flight
		}
		if to := s.Where(n).Node; hops > 0 && to != 0 && to != caller {
			s.Links.Route.Send(to, kindFetch, s.fetchMessage(n, caller, hops-1), proto.Urgent)
		}
	} else if !slices.Contains(f.callers, caller) && len(f.callers) < maxFetchers {
		f.callers = append(f.callers, caller)
	}
}

// serveFetches hands tokens to those who called for them. A token that has just
// come is first shown to the scheduler, since it may have been fetched.
func (s *Site) serveFetches() {
	for n := range s.fetches {
		f := &s.fetches[n]
		if _, wanted := s.Demand(n); f.wait > 0 && (s.Has(n) || !wanted) {
			f.wait = 0
			f.timer.Stop()
		}
		for !f.fresh && len(f.callers) > 0 && s.Open(n) && s.Movable(n) {
			next := f.callers[0]
			if s.Accepts(next, false) == slot.Asking {
				break
			}
			f.callers = f.callers[1:]
			s.Give(n, next, nil)
		}
		if f.fresh = f.fresh && !s.Open(n); !s.Has(n) {
			f.callers = nil
		}
	}
}

// Give hands slot n's token to a node, with a payload for its scheduler. It does
// nothing and returns false unless the token is Movable and the node Accepts.
func (s *Site) Give(n int, to proto.NodeID, payload []byte) bool {
	var w proto.Writer
	w.Count(len(s.fetches[n].callers))
	for _, caller := range s.fetches[n].callers {
		w.Node(caller)
	}
	w.Raw(payload)
	return s.lock.Give(n, to, w)
}

// arrive takes apart what Give put together.
func (s *Site) arrive(n int, from proto.NodeID, cargo []byte) (told bool) {
	r := proto.NewReader(cargo)
	for range r.Count(maxFetchers) {
		if caller := r.Node(); caller != s.Env.ID && caller != 0 {
			s.queueFetch(n, caller, 0)
		}
	}
	s.fetches[n].fresh, s.telling = true, false
	s.scheduler.Arrived(n, from, r.Rest())
	return s.telling
}

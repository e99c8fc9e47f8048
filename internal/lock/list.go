package lock

import (
	"cmp"
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/slot"
	"manetd/internal/proto"
	"manetd/internal/wave"
)

var (
	kindSurvey = proto.NewKind(80, "lock", "list")
	kindReturn = proto.NewKind(81, "lock", "list-reply")
)

const (
	surveyRetry  = 200 * time.Millisecond
	surveyRounds = 5
	maxSurveys   = 64
	maxReturn    = 512 << 10 // bytes from one node; it leaves out the locks past that
)

// surveys are the calls of List under way.
type surveys struct {
	last uint64
	open map[uint64]*survey
}

type survey struct {
	name      string
	awaited   []wave.Member
	sightings map[string][]sighting
	waiters   map[string][]Waiter
	parts     map[proto.NodeID]*parts
	timer     *proto.Timer
	done      func(Listing, error)
}

// awaits returns a node's place among those that have yet to answer, or -1.
func (v *survey) awaits(id proto.NodeID) int {
	return slices.IndexFunc(v.awaited, func(m wave.Member) bool { return m.ID() == id })
}

// List asks the nodes in reach about one lock, or with no name about all.
func (s *Service) List(name string, done func(Listing, error)) {
	var err error
	if name != "" {
		err = checkName(name)
	}
	if len(s.surveys.open) >= maxSurveys {
		err = slot.Errorf(ErrLimit, "this node is making %d listings of locks, which is its limit: try again in a second", maxSurveys)
	}
	if err != nil {
		s.after(func() { done(Listing{}, err) })
		return
	}
	s.surveys.last++
	id, round := s.surveys.last, 0
	v := &survey{
		name: name, awaited: slices.Clone(s.links.Wave.Members()), done: done,
		sightings: map[string][]sighting{}, waiters: map[string][]Waiter{}, parts: map[proto.NodeID]*parts{},
	}
	s.surveys.open[id] = v
	ask := func() (w proto.Writer) {
		w.Uint(id)
		w.Text(name)
		w.Count(round + 1)
		return w
	}
	v.timer = s.env.After(surveyRetry, func() {
		if round++; round == surveyRounds {
			s.conclude(id)
			return
		}
		for _, m := range v.awaited {
			s.links.Route.Send(m.ID(), kindSurvey, ask(), proto.Normal)
		}
		v.timer.After(surveyRetry)
	})
	s.links.Flood.Send(kindSurvey, ask(), flood.Options{})
	s.links.Route.Send(s.env.ID, kindSurvey, ask(), proto.Normal)
}

func (s *Service) handleSurveys() {
	s.surveys.open = map[uint64]*survey{}
	s.links.Flood.Handle(kindSurvey, func(m flood.Message) (bool, error) { return true, s.onSurvey(m.Origin, m.Body) })
	s.links.Route.Handle(kindSurvey, s.onSurvey)
	s.links.Route.Handle(kindReturn, s.onReturn)
	s.links.Route.Handle(kindPart, s.onPart)
}

func (s *Service) names(only string) []string {
	if only != "" {
		return []string{only}
	}
	return s.slots.Names()
}

func (s *Service) onSurvey(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	id, only := r.Uint(), r.Text()
	var attempt uint64 // zero if the asker cannot take parts
	if r.More() {
		attempt = r.Uint()
	}
	if r.Err() != nil {
		return r.Err()
	}
	var locks [][]byte
	size := 0
	for _, name := range s.names(only) {
		if l := s.slots.Lock(name); l != nil {
			if one := s.describe(s.desk(name, l)); len(one) > 0 && size+len(one) <= maxReturn {
				locks, size = append(locks, one), size+len(one)
			}
		}
	}
	if size > partSize && attempt > 0 {
		s.sendParts(from, id, attempt, inParts(locks))
		return nil
	}
	var w proto.Writer
	w.Uint(id)
	w.Bytes(slices.Concat(locks...))
	s.links.Route.Send(from, kindReturn, w, proto.Normal)
	return nil
}

// describe returns this node's tokens and waiters of a lock, or nothing if it has none.
func (s *Service) describe(d *desk) proto.Writer {
	var here []sighting
	for n := range d.lock.Slots {
		if g, ok := s.sight(d.lock, n); ok {
			here = append(here, g)
		}
	}
	if len(here)+len(d.waiting) == 0 {
		return nil
	}
	var w proto.Writer
	w.Text(d.name)
	w.Count(len(here))
	for _, g := range here {
		g.write(&w)
	}
	w.Count(len(d.waiting))
	for _, c := range d.waiting {
		given := AnySlot
		if c.req.Slot != nil {
			given = *c.req.Slot
		}
		reason, _ := d.why(c)
		w.Int(int64(given))
		w.Count(c.req.Priority)
		w.Text(c.req.Note)
		w.Uint(uint64(s.env.Since(c.since).Milliseconds()))
		w.Text(reason)
	}
	return w
}

func (s *Service) onReturn(from proto.NodeID, body []byte) error {
	r := proto.NewReader(body)
	id, locks := r.Uint(), r.Bytes()
	if v := s.surveys.open[id]; r.Err() != nil || v == nil || v.awaits(from) < 0 {
		return r.Err()
	}
	return s.takeReturn(id, from, locks)
}

// takeReturn takes the whole reply of a node that an open survey awaits.
func (s *Service) takeReturn(id uint64, from proto.NodeID, locks []byte) error {
	v, r := s.surveys.open[id], proto.NewReader(locks)
	i := v.awaits(from)
	for r.More() {
		name := r.Name()
		for range r.Count(MaxSlots) {
			v.sightings[name] = append(v.sightings[name], readSighting(r, from, s.env.Now()))
		}
		for range r.Len() {
			v.waiters[name] = append(v.waiters[name], Waiter{
				Node: v.awaited[i].Name, Slot: int(r.Int()), Priority: r.Count(MaxPriority), Note: r.Text(),
				For: time.Duration(r.Uint()) * time.Millisecond, Reason: r.Text(),
			})
		}
	}
	if v.awaited = slices.Delete(v.awaited, i, i+1); len(v.awaited) == 0 {
		s.conclude(id)
	}
	return r.Err()
}

func (s *Service) conclude(id uint64) {
	v := s.surveys.open[id]
	v.timer.Stop()
	delete(s.surveys.open, id)
	var listing Listing
	for _, m := range v.awaited {
		listing.Missing = append(listing.Missing, m.Name)
	}
	slices.Sort(listing.Missing)
	for _, name := range s.names(v.name) {
		if l := s.slots.Lock(name); l != nil {
			listing.Locks = append(listing.Locks, s.info(s.desk(name, l), v.sightings[name], v.waiters[name]))
		}
	}
	s.after(func() { v.done(listing, nil) })
}

func (s *Service) info(d *desk, sightings []sighting, waiters []Waiter) Info {
	l := d.lock
	info := Info{Definition: l.Definition, Defined: l.Defined(), Waiters: waiters}
	for n := range l.Slots {
		var newest sighting
		for _, g := range sightings {
			// A sticky holder's fence is not its token's, so there the holder's word counts.
			if g.slot == n && g.order() > newest.order() && (l.Mode != Sticky || !newest.held) || g.slot == n && g.held && l.Mode == Sticky {
				newest = g
			}
		}
		seen := newest.node != 0
		if !seen {
			newest = d.sighting(n)
		} else if l.Mode != Sticky {
			d.note(newest)
		}
		h, held := s.holder(l, n, newest)
		switch {
		case held:
			h.Away = !seen || h.Away
			info.Holders = append(info.Holders, h)
		case seen:
			info.Idle = append(info.Idle, Token{Slot: n, Node: newest.name})
		default:
			info.Unseen = append(info.Unseen, n)
		}
		if l.OutOfService(n) {
			info.OutOfService = append(info.OutOfService, n)
		}
	}
	for i, w := range waiters {
		var names []string
		for _, h := range info.Holders {
			if w.Slot == AnySlot || w.Slot == h.Slot {
				names = append(names, h.Node)
			}
		}
		if w.Reason == reasonQueued && len(names) > 0 {
			waiters[i].Reason = heldBy(names)
		}
	}
	slices.SortStableFunc(waiters, func(a, b Waiter) int { return cmp.Or(cmp.Compare(b.For, a.For), cmp.Compare(a.Node, b.Node)) })
	return info
}

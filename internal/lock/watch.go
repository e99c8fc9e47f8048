package lock

import (
	"slices"
	"time"

	"manetd/internal/flood"
	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

var (
	kindWho      = proto.NewKind(78, "lock", "who")
	kindSighting = proto.NewKind(79, "lock", "sighting")
)

const (
	askAgain     = 250 * time.Millisecond // while some slot has not been sighted
	askEvery     = 3 * time.Second        // while a lock is watched
	watchLasts   = 3 * askEvery
	sightingsGap = 50 * time.Millisecond // between floods about one slot
)

// lookout is how a node learns who holds a lock. A watcher, or a try that is not
// served at once, floods a question. The nodes with tokens flood what they see,
// then and for a while after each change, so all watchers share one answer.
type lookout struct {
	watchers     []*watcher
	asked        proto.Time // by this node or, for a watch, any other
	watchedUntil proto.Time
	owed         []bool // by slot: a question awaits an answer from here
	sightings    []sighting
}

type watcher struct {
	notify    func([]Holder)
	since     proto.Time
	told      bool
	holders   []Holder
	cancelled bool
}

// Watch tells of a lock's holders, at first and whenever they change. Holds
// shorter than about 50 ms may be passed over.
func (s *Service) Watch(name string, notify func([]Holder)) (cancel func(), err error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if s.watches >= MaxWatchers {
		return nil, slot.Errorf(ErrLimit, "this node has %d watches of locks open, which is its limit: close some", MaxWatchers)
	}
	s.watches++
	d, w := s.desk(name, s.slots.Lock(name)), &watcher{notify: notify, since: s.env.Now()}
	d.watchers = append(d.watchers, w)
	s.touch(name)
	return func() {
		if !w.cancelled {
			w.cancelled = true
			s.watches--
			d.watchers = slices.DeleteFunc(d.watchers, func(other *watcher) bool { return other == w })
			s.touch(name)
		}
	}, nil
}

func (s *Service) handleSightings() {
	s.handle(kindWho, func(d *desk, _ proto.NodeID, r *proto.Reader) error {
		d.question(r.Bool())
		return r.Err()
	})
	s.handle(kindSighting, func(d *desk, from proto.NodeID, r *proto.Reader) error {
		if g := readSighting(r, from, s.env.Now()); r.Err() == nil && g.slot < d.lock.Slots {
			d.note(g)
		}
		return r.Err()
	})
}

func (d *desk) forgetSightings() { d.lookout = lookout{watchers: d.watchers} }

// sighting returns the last that this node saw or heard of slot n.
func (d *desk) sighting(n int) sighting {
	if g, here := d.s.sight(d.lock, n); here {
		return g
	}
	if n >= len(d.sightings) || d.sightings[n].node == d.s.env.ID {
		return sighting{}
	}
	return d.sightings[n]
}

func (d *desk) note(g sighting) {
	if d.sightings == nil {
		d.sightings = make([]sighting, d.lock.Slots)
	}
	if g.order() >= d.sightings[g.slot].order() {
		d.sightings[g.slot] = g
		d.lock.Learn(g.slot, slot.Position{Node: g.node, Fence: g.fence})
	}
}

// takenSince returns the holder of slot n, if it is known to have had one since then.
func (d *desk) takenSince(n int, then proto.Time) (string, bool) {
	if d.holders[n] != nil {
		return d.s.env.Name, true
	}
	g := d.sighting(n)
	h, held := d.s.holder(d.lock, n, g)
	return h.Node, held && (d.lock.Mode == Sticky || g.heard >= then && g.fence >= d.lock.Where(n).Fence)
}

func (d *desk) question(watch bool) {
	if watch {
		d.asked, d.watchedUntil = d.s.env.Now(), d.s.env.Now().Add(watchLasts)
	}
	d.owed = d.owed[:0]
	for n := range d.lock.Slots {
		d.owed = append(d.owed, d.lock.Has(n))
	}
}

func (d *desk) look() {
	if d.lock != nil && d.lock.Mode != Sticky {
		d.ask()
		d.answer()
	}
	for _, w := range d.watchers {
		d.inform(w)
	}
}

// sighted reports whether every slot has been seen since then.
func (d *desk) sighted(then proto.Time) bool {
	for n := 0; d.lock != nil && d.lock.Mode != Sticky && n < d.lock.Slots; n++ {
		if d.sighting(n).heard < then {
			return false
		}
	}
	return true
}

func (d *desk) ask() {
	env := d.s.env
	quiet := env.Since(d.asked)
	trying := slices.ContainsFunc(d.waiting, func(c *Claim) bool {
		return c.req.Try && c.vetted && env.Since(c.since) >= quietWait && (d.asked < c.since || quiet >= askAgain)
	})
	watching := slices.ContainsFunc(d.watchers, func(w *watcher) bool {
		return d.watchedUntil <= env.Now() || quiet >= askEvery || !w.told && (d.asked < w.since || quiet >= askAgain)
	})
	if !trying && !watching {
		return
	}
	w := d.lock.Header()
	w.Bool(len(d.watchers) > 0)
	d.s.links.Flood.Send(kindWho, w, flood.Options{})
	d.asked = env.Now()
	d.question(len(d.watchers) > 0)
}

func (d *desk) answer() {
	env := d.s.env
	for n := range d.owed {
		g, here := d.s.sight(d.lock, n)
		var last sighting
		if d.sightings != nil {
			last = d.sightings[n]
		}
		news := d.watchedUntil > env.Now() && g.order() > last.order() && (g.held || last.held)
		if !here || !d.owed[n] && !news {
			continue
		}
		if wait := sightingsGap - env.Since(last.heard); wait > 0 {
			d.wakeIn(wait)
			continue
		}
		d.owed[n] = false
		d.note(g)
		w := d.lock.Header()
		g.write(&w)
		d.s.links.Flood.Send(kindSighting, w, flood.Options{})
	}
}

// inform tells a watcher of a change. The first news waits for the answers, so
// that a held lock is not first shown as free.
func (d *desk) inform(w *watcher) {
	if waited := d.s.env.Since(w.since); !w.told && waited < 3*askAgain && !d.sighted(w.since) {
		d.wakeIn(askAgain)
		return
	}
	holders := []Holder{}
	for n := 0; d.lock != nil && n < d.lock.Slots; n++ {
		if h, held := d.s.holder(d.lock, n, d.sighting(n)); held {
			holders = append(holders, h)
		}
	}
	if w.told && slices.EqualFunc(holders, w.holders, func(a, b Holder) bool { return a.Slot == b.Slot && a.Fence == b.Fence }) {
		return
	}
	w.told, w.holders = true, holders
	d.s.after(func() {
		if !w.cancelled {
			w.notify(slices.Clone(holders))
		}
	})
}

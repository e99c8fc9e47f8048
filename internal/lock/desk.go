package lock

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

// desk is this node's clients of one name. It outlives the lock, which may be
// retired and made again while they wait.
type desk struct {
	s    *Service
	name string
	lock *slot.Lock // nil while there is none
	site *Site      // nil until the algorithm is needed

	waiting   []*Claim       // in order of arrival
	holders   map[int]*Claim // by slot
	overtaken int            // times in a row that the longest waiter was passed over
	opening   bool
	defining  []*defining
	alarm     *proto.Timer
	lookout
}

// desk returns the desk of a name, whose lock is now l.
func (s *Service) desk(name string, l *slot.Lock) *desk {
	d := s.desks[name]
	if d == nil {
		d = &desk{s: s, name: name, holders: map[int]*Claim{}}
		s.desks[name] = d
	}
	if d.lock != l {
		if d.site != nil {
			d.site.stop()
		}
		d.lock, d.site = l, nil
		d.forgetSightings()
		for _, c := range d.waiting {
			c.vetted = false
		}
	}
	return d
}

// start returns the site, or nil if this release lacks the lock's algorithm.
func (d *desk) start() *Site {
	if d.site != nil {
		return d.site
	}
	if a, err := d.s.algorithm(d.lock.Algorithm); err == nil {
		d.site = &Site{
			Tokens: d.lock, Env: d.s.env, Def: d.lock.Definition, Links: d.s.links,
			desk: d, lock: d.lock, names: a.Messages, fetches: make([]fetch, d.lock.Slots),
		}
		d.site.scheduler = a.New(d.site)
	}
	return d.site
}

func (d *desk) step() {
	d.checkHolders()
	for _, c := range slices.Clone(d.waiting) {
		d.vet(c)
	}
	if d.lock != nil {
		d.regain()
		d.schedule()
		d.sendAway()
		d.lock.SetWanted(len(d.waiting) > 0)
	}
	d.look()
	for _, c := range slices.Clone(d.waiting) {
		d.explain(c)
	}
	d.checkDefining()
	if len(d.waiting)+len(d.watchers) > 0 {
		d.s.patrol.Within(patrolEvery)
	} else if d.lock == nil && len(d.holders)+len(d.defining) == 0 {
		delete(d.s.desks, d.name)
	}
}

func (d *desk) checkHolders() {
	for _, n := range slices.Sorted(maps.Keys(d.holders)) {
		c := d.holders[n]
		if grant, _ := c.lock.Held(n); c.phase != holding || grant.Fence == c.fence {
			continue
		}
		switch {
		case c.lock.Mode == Leased:
			c.lose("this node's session with the voters has ended")
		case c.lock != d.lock:
			c.lose("this node has joined another cluster, or an operator recovered the slot and defined the lock anew")
		default:
			c.lose("an operator recovered the slot")
		}
	}
}

// vet lets a claim into the queue once it fits the lock, which it makes if need be.
func (d *desk) vet(c *Claim) {
	s := d.s
	if c.vetted || c.doubting {
		return
	}
	def := Definition{Name: d.name, Slots: max(c.req.Slots, 1), Algorithm: DefaultAlgorithm, Mode: Leased}
	if d.lock != nil {
		def = d.lock.Definition
	} else if s.slots.Able(Leased) != nil {
		return
	}
	switch err := s.mismatch(c.req, def, d.lock != nil); {
	case err != nil:
		// The lock may have been defined on another node a moment ago.
		c.doubting = true
		lock := d.lock
		s.catchUp(func() {
			if c.doubting = false; c.phase == waiting && s.slots.Lock(d.name) == lock {
				c.refuse(err)
			}
			s.touch(d.name)
		})
	case d.lock != nil:
		c.vetted = true
	case !d.opening:
		d.opening = true
		s.slots.Open(def, func(err error) { d.opened(c, err) })
	}
}

// regain gives a sticky or roaming slot that this node has, and that no client
// is attached to, to the next one that asks.
func (d *desk) regain() {
	for n := range d.lock.Slots {
		if _, held := d.lock.Held(n); held && d.lock.Mode != Leased && d.holders[n] == nil {
			if c := d.next(n); c != nil {
				d.lock.Confirm(n, c.seat(n, true))
			}
		}
	}
}

func (d *desk) schedule() {
	needed := d.site != nil || len(d.waiting) > 0
	for n := range d.lock.Slots {
		needed = needed || d.lock.Has(n)
	}
	if needed && d.start() != nil {
		d.site.serveFetches()
		d.site.scheduler.Step()
		d.site.serveFetches()
	}
}

// next returns the waiter that slot n would serve: the first of the highest
// priority, unless the first of all has been passed over too often.
func (d *desk) next(n int) *Claim {
	var best *Claim
	for _, c := range d.waiting {
		if c.fits(n) && (best == nil || d.overtaken < MaxOvertakes && c.req.Priority > best.req.Priority) {
			best = c
		}
	}
	return best
}

func (d *desk) admit(n int) {
	c := d.next(n)
	if first := slices.IndexFunc(d.waiting, func(c *Claim) bool { return c.fits(n) }); d.waiting[first] == c {
		d.overtaken = 0
	} else {
		d.overtaken++
	}
	d.lock.Take(n, c.req.Note, c.req.Expect, c.seat(n, false))
}

// explain tells a waiter why it waits, or ends a try.
func (d *desk) explain(c *Claim) {
	waited := d.s.env.Since(c.since)
	reason, hopeless := d.why(c)
	reason = cmp.Or(d.schedulersReason(c), reason)
	switch {
	case waited < quietWait || c.doubting: // a refusal must not come after word that the claim waits
	case c.req.Try && hopeless:
		c.refuse(slot.Errorf(ErrBusy, "lock %s is not free: %s", d.name, reason))
	case c.req.Try && waited >= tryLimit:
		class := ErrBusy
		if d.lock == nil || d.s.slots.Able(d.lock.Mode) != nil {
			class = ErrUnavailable
		}
		c.refuse(slot.Errorf(class, "lock %s could not be had in %v: %s", d.name, tryLimit, reason))
	case c.req.Try:
		c.timer.Within(min(tryLimit-waited, askAgain))
	case reason != c.reason:
		c.reason = reason
		c.tell(Event{Kind: Waiting, Reason: reason, Mode: d.mode()})
	}
}

func (d *desk) mode() Mode {
	if d.lock == nil {
		return Leased
	}
	return d.lock.Mode
}

func (d *desk) opened(c *Claim, err error) {
	d.opening = false
	switch {
	case errors.Is(err, ErrLimit) && c.phase == waiting:
		c.refuse(err)
	case err == nil:
		d.s.touch(d.name)
	} // after any other error, the patrol tries again
}

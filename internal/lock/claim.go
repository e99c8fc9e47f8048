package lock

import (
	"slices"
	"time"
	"unicode/utf8"

	"manetd/internal/lease/slot"
	"manetd/internal/proto"
)

const (
	// quietWait is how long a claim waits before it is told why.
	quietWait = 20 * time.Millisecond
	// tryLimit is how long a try may take to fetch a token that is not in use.
	tryLimit = 1500 * time.Millisecond
)

type phase uint8

const (
	waiting phase = iota
	taking        // it has a slot, whose grant is being synced or committed
	holding
	over
)

// Claim is one client's request, and then its grant.
type Claim struct {
	desk   *desk
	req    Request
	notify func(Event)
	since  proto.Time
	timer  *proto.Timer
	closed bool

	phase    phase
	vetted   bool // it fits the lock's present definition
	doubting bool // it does not, and the replica is catching up to be sure
	reason   string

	lock  *slot.Lock
	slot  int
	fence uint64
}

// Acquire asks for a slot. It fails at once if the request is bad in itself.
// A timeout is the caller's Close.
func (s *Service) Acquire(req Request, notify func(Event)) (*Claim, error) {
	if err := s.checkRequest(req); err != nil {
		s.stats.Refused++
		return nil, err
	}
	s.stats.Requests++
	s.claims++
	d := s.desk(req.Name, s.slots.Lock(req.Name))
	c := &Claim{desk: d, req: req, notify: notify, since: s.env.Now()}
	c.timer = s.env.After(quietWait, func() { s.touch(req.Name) })
	d.waiting = append(d.waiting, c)
	s.touch(req.Name)
	return c, nil
}

func (s *Service) checkRequest(req Request) error {
	if err := checkName(req.Name); err != nil {
		return err
	}
	switch {
	case req.Slots < 0 || req.Slots > MaxSlots:
		return errSlots(req.Slots)
	case req.Mode > Roaming:
		return slot.Errorf(ErrInvalid, "%v is not known: use leased, sticky or roaming", req.Mode)
	case req.Priority < 0 || req.Priority > MaxPriority:
		return slot.Errorf(ErrInvalid, "priority %d is out of range: use 0 to %d", req.Priority, MaxPriority)
	case req.Slot != nil && (*req.Slot < 0 || *req.Slot >= MaxSlots):
		return slot.Errorf(ErrInvalid, "there is no slot %d: slots are numbered from 0, and a lock has %d at most", *req.Slot, MaxSlots)
	case len(req.Note) > MaxNote:
		return slot.Errorf(ErrInvalid, "the note is %d bytes long, over the limit of %d: shorten it", len(req.Note), MaxNote)
	case !utf8.ValidString(req.Note):
		return slot.Errorf(ErrInvalid, "the note is not text: use UTF-8")
	case req.Expect < 0:
		return slot.Errorf(ErrInvalid, "the expected hold of %v is negative: leave it out if it is not known", req.Expect)
	case s.leaving:
		return errLeaving
	case s.claims >= MaxClaims:
		return slot.Errorf(ErrLimit, "this node has %d lock requests open, which is its limit: close some", MaxClaims)
	}
	return nil
}

// Close leaves the queue, or frees a leased slot. A sticky or roaming slot
// stays taken. Closing twice is harmless.
func (c *Claim) Close() {
	s := c.desk.s
	c.closed = true
	switch c.phase {
	case waiting:
		s.stats.Abandoned++
		c.end()
	case holding:
		c.end()
		if c.lock.Mode == Leased {
			s.stats.Releases++
			c.lock.Drop(c.slot)
		}
	case taking, over: // one that is taking is undone when that is through
	}
}

func (c *Claim) fits(n int) bool { return c.vetted && (c.req.Slot == nil || *c.req.Slot == n) }

func (c *Claim) tell(e Event) {
	c.desk.s.after(func() {
		if !c.closed {
			c.notify(e)
		}
	})
}

func without(claims []*Claim, c *Claim) []*Claim {
	return slices.DeleteFunc(claims, func(other *Claim) bool { return other == c })
}

func (c *Claim) end() {
	d, s := c.desk, c.desk.s
	if c.phase == waiting {
		d.waiting = without(d.waiting, c)
	} else {
		c.unseat()
		s.leased = without(s.leased, c)
	}
	c.phase = over
	c.timer.Stop()
	s.claims--
	s.touch(d.name)
}

// unseat leaves the slot's number to the next, which may be of a lock made anew.
func (c *Claim) unseat() {
	if c.desk.holders[c.slot] == c {
		delete(c.desk.holders, c.slot)
	}
}

func (c *Claim) refuse(err error) {
	c.desk.s.stats.Refused++
	c.end()
	c.tell(Event{Kind: Refused, Err: err})
}

func (c *Claim) lose(reason string) {
	c.desk.s.stats.Lost++
	c.end()
	c.tell(Event{Kind: Lost, Reason: reason, Slot: c.slot, Fence: c.fence, Mode: c.lock.Mode})
}

// seat moves a waiter to slot n, and returns what to call with its fence. If
// it is regained, the node had the slot already.
func (c *Claim) seat(n int, regained bool) func(fence uint64) {
	d, s := c.desk, c.desk.s
	d.waiting, d.holders[n] = without(d.waiting, c), c
	c.phase, c.lock, c.slot = taking, d.lock, n
	return func(fence uint64) {
		s.touch(d.name)
		switch {
		case c.phase != taking:
		case c.closed:
			s.stats.Abandoned++
			c.end()
			if fence != 0 && !regained {
				c.lock.Drop(n)
			}
		case fence == 0:
			c.unseat()
			c.phase, c.vetted, d.waiting = waiting, false, slices.Insert(d.waiting, 0, c)
		default:
			c.grant(fence)
		}
	}
}

func (c *Claim) grant(fence uint64) {
	s := c.desk.s
	c.phase, c.fence = holding, fence
	c.timer.Stop()
	s.stats.Grants++
	for _, f := range s.onGrant {
		f(c.lock.Definition, s.env.Since(c.since))
	}
	expires := proto.Never
	if c.lock.Mode == Leased {
		expires = s.slots.Expiry()
		s.leased = append(s.leased, c)
		s.expiry.At(expires)
	}
	c.tell(Event{Kind: Granted, Slot: c.slot, Fence: fence, Expires: expires, Mode: c.lock.Mode})
}

func (s *Service) renew() {
	expires := s.slots.Expiry()
	for _, c := range s.leased {
		s.expiry.At(expires)
		c.tell(Event{Kind: Renewed, Slot: c.slot, Fence: c.fence, Expires: expires, Mode: Leased})
	}
	s.touchBusy()
}

func (s *Service) expire() {
	for _, c := range slices.Clone(s.leased) {
		c.lose("this node's lease ran out: no majority of the voters renewed it in time")
		c.lock.Drop(c.slot)
	}
}

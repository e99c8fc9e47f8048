package lock

import (
	"fmt"
	"slices"
	"strings"
)

const (
	reasonQueued = "waiting for its turn: the lock is in use on another node"
	reasonAway   = "the node that last had the token is out of reach"
)

// why says what a waiter is waiting for. It is hopeless if every slot that could
// serve the waiter is known to be taken or out of service.
func (d *desk) why(c *Claim) (reason string, hopeless bool) {
	s, l := d.s, d.lock
	if err := s.slots.Able(d.mode()); err != nil {
		return err.Error(), false
	}
	if l == nil || !c.vetted {
		return "waiting for the voters to agree on the lock", false
	}
	var holders []string
	unknown, away := 0, 0
	for n := range l.Slots {
		if !c.fits(n) || l.OutOfService(n) {
			continue
		}
		if holder, held := d.takenSince(n, c.since.Add(quietWait)); held {
			holders = append(holders, holder)
			continue
		}
		unknown++
		if node := l.Where(n).Node; node != 0 && !s.reachable(node) {
			away++
		}
	}
	switch {
	case unknown == 0 && len(holders) == 0 && c.req.Slot != nil:
		return fmt.Sprintf("slot %d is out of service", *c.req.Slot), true
	case unknown == 0 && len(holders) == 0:
		return "every slot is out of service", true
	case unknown == 0:
		return heldBy(holders), true
	case away < unknown:
		return reasonQueued, false
	case l.Mode == Roaming:
		return reasonAway + ": it must come back, or an operator must recover the slot", false
	}
	return reasonAway + ": the slot is free once that node's lease has ended", false
}

func (d *desk) schedulersReason(c *Claim) string {
	if d.site == nil || !c.vetted || !d.site.Able() {
		return ""
	}
	if e, ok := d.site.scheduler.(Explainer); ok {
		return e.Reason()
	}
	return ""
}

func heldBy(holders []string) string {
	slices.Sort(holders)
	return "held by " + strings.Join(slices.Compact(holders), ", ")
}

package slot

import (
	"time"

	"manetd/internal/proto"
)

type state uint8

const (
	absent  state = iota
	idle          // here, and not in use
	taken         // here, and granted or about to be
	yielded       // destroyed, which the table does not show yet
)

// token is this node's part in one slot.
type token struct {
	state state
	fence uint64 // the highest that the token has had on this node
	out   *handOff
	used  proto.Time // when it last came, or was taken or let go

	cleared  uint64 // the last view in which the leader accounted for it
	reported uint64 // the first of this node's reports to name it in the present view

	grant    Grant // Fence is 0 unless this node holds the slot
	claiming bool  // a sticky claim awaits the voters

	where Position
}

func (t *token) here() bool { return t.state == idle || t.state == taken }

// discard forgets the token, but not how far its fence had come.
func (t *token) discard() {
	t.state, t.reported = absent, 0
	t.stopSending()
}

// Grant is a slot that this node holds.
type Grant struct {
	Fence  uint64
	Note   string
	Expect time.Duration
	Since  proto.Time // 0 if it dates from an earlier boot
}

// Position says that a token was at a node, or on its way there, when it had a
// fence. It is a hint, on which nothing safe rests.
type Position struct {
	Node  proto.NodeID
	Fence uint64
}

// Epoch names the token that the position speaks of.
func (p Position) Epoch() uint64 { return epochOf(p.Fence) }

// Write appends the position to a message.
func (p Position) Write(w *proto.Writer) {
	w.Node(p.Node)
	w.Uint(p.Fence)
}

// ReadPosition reads what Write wrote.
func ReadPosition(r *proto.Reader) Position { return Position{r.Node(), r.Uint()} }

// Lock is one lock as this node knows it. Slot numbers must be below Slots.
type Lock struct {
	*entry
	s      *Service
	tokens []token
	stored []byte // its record as last given to the vault
	wanted bool

	closingSince proto.Time
}

func (s *Service) newLock(e *entry) *Lock {
	l := &Lock{entry: e, s: s, tokens: make([]token, e.Slots)}
	s.locks[e.Name], s.byID[e.id] = l, l
	return l
}

// retire ends the lock here. Unless it was defined anew, it may live on in another cluster.
func (l *Lock) retire(redefined bool) {
	if !redefined {
		l.shelve()
	}
	for n := range l.tokens {
		l.tokens[n].discard()
		l.tokens[n].grant = Grant{}
	}
	if redefined {
		l.shelve() // only how far its fences had come
	}
	delete(l.s.locks, l.Name)
	delete(l.s.byID, l.id)
	l.store()
}

// Defined reports whether the lock persists.
func (l *Lock) Defined() bool { return l.defined }

// OutOfService reports whether slot n is not to be granted.
func (l *Lock) OutOfService(n int) bool { return l.places[n].outOfService }

// Owner returns the committed holder of sticky slot n.
func (l *Lock) Owner(n int) (Owner, bool) { return l.places[n].owner, l.places[n].owner.Fence != 0 }

// Open reports whether slot n may be granted by whoever has its token.
func (l *Lock) Open(n int) bool {
	_, owned := l.Owner(n)
	return !l.OutOfService(n) && (!owned || l.s.fault == StealSticky)
}

// Has reports whether slot n's token is on this node.
func (l *Lock) Has(n int) bool { return l.tokens[n].here() }

// Idle reports whether slot n's token is on this node and not in use.
func (l *Lock) Idle(n int) bool {
	t := &l.tokens[n]
	return t.state == idle && t.fence&maxCount < maxCount
}

// Free reports whether this node has slot n to grant.
func (l *Lock) Free(n int) bool {
	t := &l.tokens[n]
	return l.Idle(n) && l.Open(n) && t.grant.Fence == 0 && !t.claiming
}

// Movable reports whether slot n's token may be handed on now. After a change of
// view it is pinned until the leader has accounted for it.
func (l *Lock) Movable(n int) bool {
	return l.Idle(n) && (l.Mode == Roaming || l.tokens[n].cleared == l.s.lease.View() || l.s.fault == MoveWhilePinned)
}

// Sending reports whether a hand-off of slot n awaits its acknowledgement.
func (l *Lock) Sending(n int) bool { return l.tokens[n].out != nil }

// Used returns when slot n's token last came here, or was taken or let go.
func (l *Lock) Used(n int) proto.Time { return l.tokens[n].used }

// Held returns this node's grant of slot n.
func (l *Lock) Held(n int) (Grant, bool) { return l.tokens[n].grant, l.tokens[n].grant.Fence != 0 }

// SetWanted says whether clients wait here, which keeps the lock from going dormant.
func (l *Lock) SetWanted(wanted bool) { l.wanted = wanted }

// Where returns the newest known position of slot n's token. Its Node is 0 if
// there is none.
func (l *Lock) Where(n int) Position {
	t := &l.tokens[n]
	if t.here() {
		return Position{l.s.env.ID, t.fence}
	}
	if t.where.Node == l.s.env.ID {
		return Position{Fence: t.where.Fence} // it is gone, or has yet to come
	}
	return t.where
}

// Learn notes a position, and reports whether it was news. One that names no node
// is not, or it would shut out the true position with the same fence.
func (l *Lock) Learn(n int, p Position) bool {
	t := &l.tokens[n]
	if p.Node == 0 || p.Fence <= t.where.Fence {
		return false
	}
	t.where = p
	return true
}

// Retired reports whether the token that had this fence has been replaced.
func (l *Lock) Retired(n int, fence uint64) bool { return l.places[n].retires(fence) }

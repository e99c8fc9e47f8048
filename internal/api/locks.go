package api

import (
	"net/http"
	"strconv"

	"manetd/client"
	"manetd/internal/lock"
	"manetd/internal/node"
)

// watchBacklog is how many holders' worth of lines a watcher may fall behind.
const watchBacklog = 1024

func (s *Server) lockRoutes() {
	s.claims = claims{open: map[*claim]struct{}{}, times: s.Metrics.LockTimes()}
	s.handle("POST /v1/locks/{lock}", s.acquire)
	s.handle("GET /v1/locks", plain(s.listLocks))
	s.handle("GET /v1/locks/{lock}", plain(s.listLocks))
	s.handle("PUT /v1/locks/{lock}", plain(s.defineLock))
	s.handle("GET /v1/locks/{lock}/holders", plain(s.watchLock))
	s.handle("DELETE /v1/locks/{lock}/slots", s.releaseSlot)
	s.handle("DELETE /v1/locks/{lock}/slots/{slot}", s.releaseSlot)
	s.handle("POST /v1/locks/{lock}/slots/{slot}/recover", s.recoverSlot)
	s.handle("PUT /v1/locks/{lock}/slots/{slot}/service", plain(s.setSlotService))
}

// change starts an operation of the lock or lease service, and answers when it is done.
func (s *Server) change(w http.ResponseWriter, r *http.Request, start func(n *node.Node, done func(error))) error {
	_, err := await(r.Context(), s, func(n *node.Node, done func(struct{}, error)) {
		start(n, func(err error) { done(struct{}{}, lockRefusal(err)) })
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// pathSlot returns the lock and slot of the route, or lock.AnySlot if it has none.
func pathSlot(r *http.Request) (string, int, error) {
	name, err := pathName(r, "lock")
	text := r.PathValue("slot")
	if err != nil || text == "" {
		return name, lock.AnySlot, err
	}
	slot, err := strconv.Atoi(text)
	if err != nil || slot < 0 || slot >= lock.MaxSlots {
		return "", 0, refuse(http.StatusBadRequest, "slot is %q: use a whole number from 0 to %d", text, lock.MaxSlots-1)
	}
	return name, slot, nil
}

// needConfirm refuses a request that could make a second holder, unless it accepts that.
func needConfirm(r *http.Request, risk string) error {
	p := readParams(r, "confirm")
	if !p.flag("confirm") {
		p.fail("%s: add confirm=true to accept that risk", risk)
	}
	return p.err
}

func (s *Server) defineLock(w http.ResponseWriter, r *http.Request) error {
	name, err := pathName(r, "lock")
	if err != nil {
		return err
	}
	def, err := readJSON[client.LockDefinition](w, r)
	if err != nil {
		return err
	}
	mode, err := lock.ParseMode(def.Mode)
	if err != nil {
		return lockRefusal(err)
	}
	return s.change(w, r, func(n *node.Node, done func(error)) {
		// A landing pad must not become leased because somebody only meant to add a slot.
		if old, exists := n.Locks.Lookup(name); exists && mode == 0 {
			mode = old.Mode
		}
		n.Locks.Define(lock.Definition{Name: name, Slots: def.Slots, Algorithm: def.Algorithm, Mode: mode, Home: def.Home}, done)
	})
}

func (s *Server) releaseSlot(w http.ResponseWriter, r *http.Request) error {
	name, slot, err := pathSlot(r)
	if err != nil {
		return err
	}
	p := readParams(r, "holder")
	byHolder := p.flag("holder")
	if p.err != nil {
		return p.err
	}
	return s.change(w, r, func(n *node.Node, done func(error)) {
		if byHolder {
			s.claims.hush(name, slot)
		}
		n.Locks.Release(name, slot, done)
	})
}

func (s *Server) recoverSlot(w http.ResponseWriter, r *http.Request) error {
	name, slot, err := pathSlot(r)
	if err != nil {
		return err
	}
	if err := needConfirm(r, "if the slot's holder is still at work, it will have two"); err != nil {
		return err
	}
	return s.change(w, r, func(n *node.Node, done func(error)) { n.Locks.Recover(name, slot, done) })
}

func (s *Server) setSlotService(w http.ResponseWriter, r *http.Request) error {
	name, slot, err := pathSlot(r)
	if err != nil {
		return err
	}
	body, err := readJSON[client.SlotService](w, r)
	if err != nil {
		return err
	}
	if body.InService == nil {
		return refuse(http.StatusBadRequest, `in_service is missing: send {"in_service": false} or true`)
	}
	return s.change(w, r, func(n *node.Node, done func(error)) { n.Locks.SetService(name, slot, *body.InService, done) })
}

func (s *Server) listLocks(w http.ResponseWriter, r *http.Request) error {
	name, err := pathName(r, "lock")
	if name == "" && r.PathValue("lock") != "" {
		return err
	}
	listing, err := await(r.Context(), s, func(n *node.Node, done func(lock.Listing, error)) {
		n.Locks.List(name, func(l lock.Listing, err error) { done(l, lockRefusal(err)) })
	})
	if err != nil {
		return err
	}
	return reply(w, client.LockListing{Locks: convert(listing.Locks, lockInfo), Missing: append([]string{}, listing.Missing...)})
}

func (s *Server) watchLock(w http.ResponseWriter, r *http.Request) error {
	name, err := pathName(r, "lock")
	if err != nil {
		return err
	}
	lines := newFeed(watchBacklog, client.LockHolders{Event: "gap"})
	var cancel func()
	s.Do(func(n *node.Node) {
		cancel, err = n.Locks.Watch(name, func(holders []lock.Holder) {
			lines.pushLatest(client.LockHolders{Event: "holders", Holders: convert(holders, lockHolder)}, 1+len(holders))
		})
	})
	if err != nil {
		return lockRefusal(err)
	}
	defer s.Do(func(*node.Node) { cancel() })
	lines.serve(r.Context(), w)
	return nil
}

func lockInfo(l lock.Info) client.LockInfo {
	return client.LockInfo{
		Name:           l.Name,
		LockDefinition: client.LockDefinition{Slots: l.Slots, Algorithm: l.Algorithm, Mode: l.Mode.String(), Home: l.Home},
		Defined:        l.Defined,
		Holders:        convert(l.Holders, lockHolder),
		Waiters:        convert(l.Waiters, lockWaiter),
		Idle:           convert(l.Idle, func(t lock.Token) client.LockToken { return client.LockToken(t) }),
		OutOfService:   append([]int{}, l.OutOfService...),
		Unseen:         append([]int{}, l.Unseen...),
	}
}

func lockHolder(h lock.Holder) client.LockHolder {
	return client.LockHolder{Slot: h.Slot, Node: h.Node, Fence: h.Fence, Note: h.Note,
		HeldMS: h.For.Milliseconds(), ExpectMS: h.Expect.Milliseconds(), Away: h.Away}
}

func lockWaiter(w lock.Waiter) client.LockWaiter {
	out := client.LockWaiter{Node: w.Node, Priority: w.Priority, Note: w.Note, WaitedMS: w.For.Milliseconds(), Reason: w.Reason}
	if w.Slot != lock.AnySlot {
		out.Slot = &w.Slot
	}
	return out
}

package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"manetd/internal/proto"
)

// LockDefinition fixes what a lock is. Zero fields mean one slot, the default
// algorithm, and the mode that the lock has or else leased.
type LockDefinition struct {
	Slots     int    `json:"slots,omitempty"`
	Algorithm string `json:"algorithm,omitempty"`
	Mode      string `json:"mode,omitempty"`
	Home      string `json:"home,omitempty"` // the node that idle roaming tokens return to
}

// LockListing is what the nodes in reach say about locks.
type LockListing struct {
	Locks   []LockInfo `json:"locks"`
	Missing []string   `json:"missing"` // members that did not answer
}

// LockInfo is the state of one lock across the mesh.
type LockInfo struct {
	Name string `json:"name"`
	LockDefinition
	Defined      bool         `json:"defined"` // made by DefineLock, so it persists
	Holders      []LockHolder `json:"holders"`
	Waiters      []LockWaiter `json:"waiters"` // longest wait first
	Idle         []LockToken  `json:"idle"`
	OutOfService []int        `json:"out_of_service"`
	Unseen       []int        `json:"unseen"` // slots whose token is in flight, out of reach or lost
}

// LockHolder is a slot that is taken.
type LockHolder struct {
	Slot     int    `json:"slot"`
	Node     string `json:"node"`
	Fence    uint64 `json:"fence"`
	Note     string `json:"note,omitempty"`
	HeldMS   int64  `json:"held_ms,omitempty"`
	ExpectMS int64  `json:"expect_ms,omitempty"`
	Away     bool   `json:"away,omitempty"` // its node did not answer, so this is the last that was known
}

// LockWaiter is a request that has not been granted.
type LockWaiter struct {
	Node     string `json:"node"`
	Slot     *int   `json:"slot,omitempty"`
	Priority int    `json:"priority"`
	Note     string `json:"note,omitempty"`
	WaitedMS int64  `json:"waited_ms"`
	Reason   string `json:"reason"`
}

// LockToken is where a free slot's token lies.
type LockToken struct {
	Slot int    `json:"slot"`
	Node string `json:"node"`
}

// LockHolders is a line of WatchLock: all the holders, or news that lines were
// dropped because the reader was slow. The holders follow a gap.
type LockHolders struct {
	Event   string       `json:"event"` // "holders" or "gap"
	Holders []LockHolder `json:"holders,omitzero"`
}

// SlotService says whether a slot may be granted.
type SlotService struct {
	InService *bool `json:"in_service"`
}

// lockCall checks the name here, since a bad one could make the path another route's.
func lockCall(method, name, rest string) (request, error) {
	return request{method: method, path: "/v1/locks/" + name + rest}, checkPathName("lock", name)
}

func checkPathName(what, name string) error {
	if err := proto.CheckName(what, name); err != nil {
		return &Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	return nil
}

func (c *Client) changeLock(ctx context.Context, method, name, rest string, query url.Values, body []byte) error {
	r, err := lockCall(method, name, rest)
	if err != nil {
		return err
	}
	r.query, r.body = query, body
	return c.send(ctx, r)
}

// confirmed goes with requests that can make a second holder if the operator is wrong.
func confirmed() url.Values { return url.Values{"confirm": {"true"}} }

// Locks asks the nodes in reach about one lock, or with no name about all.
func (c *Client) Locks(ctx context.Context, name string) (LockListing, error) {
	if name == "" {
		return get[LockListing](ctx, c, "/v1/locks")
	}
	r, err := lockCall(http.MethodGet, name, "")
	if err != nil {
		return LockListing{}, err
	}
	return call[LockListing](ctx, c, r)
}

// WatchLock streams a lock's holders, at first and whenever they change.
func (c *Client) WatchLock(ctx context.Context, name string) (*Stream[LockHolders], error) {
	r, err := lockCall(http.MethodGet, name, "/holders")
	if err != nil {
		return nil, err
	}
	return stream[LockHolders](ctx, c, r)
}

// DefineLock makes a lock that persists, or defines it anew while nobody holds it.
func (c *Client) DefineLock(ctx context.Context, name string, def LockDefinition) error {
	body, _ := json.Marshal(def) // plain fields cannot fail
	return c.changeLock(ctx, http.MethodPut, name, "", nil, body)
}

// Release frees one sticky or roaming slot of this node's.
func (c *Client) Release(ctx context.Context, name string, slot int) error {
	return c.changeLock(ctx, http.MethodDelete, name, fmt.Sprintf("/slots/%d", slot), nil, nil)
}

// ReleaseOwn is Release for the holder itself, which is then not told that it
// has lost the slot.
func (c *Client) ReleaseOwn(ctx context.Context, name string, slot int) error {
	return c.changeLock(ctx, http.MethodDelete, name, fmt.Sprintf("/slots/%d", slot), url.Values{"holder": {"true"}}, nil)
}

// ReleaseAll frees every sticky or roaming slot that this node has of a lock.
func (c *Client) ReleaseAll(ctx context.Context, name string) error {
	return c.changeLock(ctx, http.MethodDelete, name, "/slots", nil, nil)
}

// RecoverSlot frees a sticky slot, or replaces a roaming token. If its holder is
// in fact still at work, the slot then has two, and only their fences differ.
func (c *Client) RecoverSlot(ctx context.Context, name string, slot int) error {
	return c.changeLock(ctx, http.MethodPost, name, fmt.Sprintf("/slots/%d/recover", slot), confirmed(), nil)
}

// SetSlotService takes a slot out of service, or puts it back. A holder keeps it.
func (c *Client) SetSlotService(ctx context.Context, name string, slot int, inService bool) error {
	body, _ := json.Marshal(SlotService{&inService}) // plain fields cannot fail
	return c.changeLock(ctx, http.MethodPut, name, fmt.Sprintf("/slots/%d/service", slot), nil, body)
}

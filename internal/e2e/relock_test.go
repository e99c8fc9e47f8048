package e2e

import (
	"testing"

	"manetd/client"
	"manetd/internal/testbed/labtest"
)

// The daemon hears of the close and of the next request on different goroutines.
func TestARequestComesAfterTheCloseBeforeIt(t *testing.T) {
	t.Parallel()
	m := labtest.Start(t, "a-b")
	m.Ready()
	ctx, c := m.Context(), m.Client("a")
	succeed(t, c.DefineLock(ctx, "pad", client.LockDefinition{Slots: 2, Mode: "sticky"}))
	var first *client.Grant
	for i := range 300 {
		grant, err := c.Lock(ctx, "pad", client.LockOptions{})
		succeed(t, err)
		succeed(t, grant.Close())
		if i == 0 {
			first = grant
		}
		if grant.Slot != first.Slot || grant.Fence != first.Fence {
			t.Fatalf("request %d got slot %d with fence %d, and the owner has slot %d with fence %d", i, grant.Slot, grant.Fence, first.Slot, first.Fence)
		}
	}
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/labtest"
)

// lockMesh is a mesh with what tests of locks ask of it.
type lockMesh struct {
	*labtest.Mesh
	t *testing.T
}

// startLocks runs the voters a, b and c, with x and y at opposite ends, and waits until locks work.
func startLocks(t *testing.T, options ...labtest.Option) lockMesh {
	t.Helper()
	t.Parallel()
	options = append([]labtest.Option{labtest.Set(`nodes.voters=["a","b","c"]`)}, options...)
	m := lockMesh{labtest.Start(t, "a-b b-c c-a x-a x-b y-b y-c", options...), t}
	m.Ready()
	return m
}

func (m lockMesh) ok(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// take waits for a slot, through any time in which the node cannot take one.
func (m lockMesh) take(node, name string, opts client.LockOptions) (grant *client.Grant) {
	m.t.Helper()
	ctx := m.Context()
	m.Eventually(func() (err error) {
		grant, err = m.Client(node).Lock(ctx, name, opts)
		return err
	})
	m.t.Cleanup(func() { grant.Close() })
	return grant
}

// denied fails if the node is granted a slot within the time.
func (m lockMesh) denied(node, name string, within time.Duration) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), within)
	defer cancel()
	if grant, err := m.Client(node).Lock(ctx, name, client.LockOptions{}); !errors.Is(err, client.ErrNotGranted) {
		m.t.Fatalf("%s asked for %s, which it must not get: %+v, %v", node, name, grant, err)
	}
}

// fails runs manetd, which must exit with the status and say the text.
func (m lockMesh) fails(status int, text, node string, args ...string) {
	m.t.Helper()
	if r := m.Try(node, args...); r.Code != status || !strings.Contains(r.Stderr, text) {
		m.t.Errorf("manetd %q: %+v, want status %d and %q", args, r, status, text)
	}
}

// awaitLock waits until a node's listing of a lock passes a check.
func (m lockMesh) awaitLock(node, name string, check func(client.LockInfo) bool) {
	m.t.Helper()
	ctx := m.Context()
	m.Eventually(func() error {
		listing, err := m.Client(node).Locks(ctx, name)
		if err == nil && (len(listing.Locks) != 1 || !check(listing.Locks[0])) {
			err = fmt.Errorf("%s lists %+v", node, listing)
		}
		return err
	})
}

func (m lockMesh) awaitWaiters(node, name string, count int) {
	m.t.Helper()
	m.awaitLock(node, name, func(l client.LockInfo) bool { return len(l.Waiters) == count })
}

func (m lockMesh) awaitProblem(node, code string, present bool) {
	m.t.Helper()
	m.Until(fmt.Sprintf("%s has problem %s: %v", node, code, present), func() bool {
		return present == slices.ContainsFunc(m.Status(node).Problems, func(p client.Problem) bool { return p.Code == code })
	})
}

// leader returns the voters' leader as a node sees it.
func (m lockMesh) leader(node string) (name string) {
	m.t.Helper()
	ctx := m.Context()
	m.Until("the voters have a leader", func() bool {
		v, _ := m.Client(node).Voters(ctx)
		i := slices.IndexFunc(v.Voters, func(v client.Voter) bool { return v.Leader })
		if i >= 0 {
			name = v.Voters[i].Name
		}
		return i >= 0
	})
	return name
}

// powerCut kills every daemon at once, and starts them again.
func (m lockMesh) powerCut() {
	m.t.Helper()
	for _, n := range m.Nodes {
		n.Kill()
	}
	for _, n := range m.Nodes {
		m.Restart(n.Name)
	}
}

func (m lockMesh) rises(earlier, later *client.Grant) {
	m.t.Helper()
	if later.Fence <= earlier.Fence {
		m.t.Errorf("fence %d came after %d", later.Fence, earlier.Fence)
	}
}

// soakTime is how long a soak runs: $MANETD_SOAK, such as 30m, or else briefly.
func soakTime(t *testing.T, brief time.Duration) time.Duration {
	text := os.Getenv("MANETD_SOAK")
	if text == "" {
		return brief
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		t.Fatalf("MANETD_SOAK: %v", err)
	}
	return d
}

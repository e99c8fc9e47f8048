package width

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"manetd/client"
	"manetd/internal/testbed/lab"
)

func lockFeatures() []feature {
	return slices.Concat([]feature{
		{
			name: "define a lock", cli: "locks define gate --slots 2", http: "PUT /v1/locks/gate", body: []byte(`{"slots":2}`),
			call: define("gate", client.LockDefinition{Slots: 2}), reset: define("gate", client.LockDefinition{Slots: 3}),
		},
		{
			name: "release a sticky slot", cli: "locks release crane", http: "DELETE /v1/locks/crane/slots",
			setUp: define("crane", client.LockDefinition{Mode: "sticky"}),
			reset: func(ctx context.Context, m *mesh) error { return m.byCLI(ctx, feature{cli: "lock crane -- true"}) },
			call:  func(ctx context.Context, m *mesh) error { return m.near.Client.ReleaseAll(ctx, "crane") },
		},
	}, amidLocks(1), amidLocks(1000))
}

// amidLocks are the features whose cost might grow with the number of locks.
func amidLocks(held int) []feature {
	takeHere := func(ctx context.Context, m *mesh) error { return take(ctx, m.near) }
	takeFar := func(ctx context.Context, m *mesh) error { return take(ctx, m.far) }
	const cli, http = "lock door -- echo granted", "POST /v1/locks/door"
	all := []feature{
		{name: "lock, last held here", cli: cli, http: http, until: "granted", call: takeHere, reset: takeHere},
		{name: "lock, last held by far", cli: cli, http: http, until: "granted", call: takeHere, reset: takeFar},
		{name: "watch a lock", cli: "locks watch other-0 --json", http: "GET /v1/locks/other-0/holders", until: "fence", call: watch, reset: rest},
		{name: "list one lock", cli: "locks other-0", http: "GET /v1/locks/other-0", call: list("other-0", 1)},
		{name: "list all locks", cli: "locks", http: "GET /v1/locks", call: list("", held)},
	}
	for i := range all {
		all[i].name, all[i].setUp = fmt.Sprintf("%s, amid %d", all[i].name, held), holdOthers(held)
	}
	return all
}

func define(name string, d client.LockDefinition) job {
	return func(ctx context.Context, m *mesh) error { return m.near.Client.DefineLock(ctx, name, d) }
}

func take(ctx context.Context, n *lab.Node) error {
	grant, err := n.Client.Lock(ctx, "door", client.LockOptions{})
	if err != nil {
		return err
	}
	return grant.Close()
}

// rest outlasts the 50 ms that a holder leaves between its answers to watchers.
func rest(context.Context, *mesh) error {
	time.Sleep(50 * time.Millisecond)
	return nil
}

func watch(ctx context.Context, m *mesh) error {
	stream, err := m.near.Client.WatchLock(ctx, "other-0")
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		if line, err := stream.Next(); err != nil || len(line.Holders) > 0 {
			return err
		}
	}
}

func list(name string, held int) job {
	return func(ctx context.Context, m *mesh) error {
		listing, err := m.near.Client.Locks(ctx, name)
		holders := 0
		for _, l := range listing.Locks {
			holders += len(l.Holders)
		}
		if err == nil && holders < held {
			return fmt.Errorf("%d of %d holders are listed, and %v did not answer", holders, held, listing.Missing)
		}
		return err
	}
}

// holdOthers has the far node hold so many locks, for as long as the mesh lasts.
func holdOthers(count int) job {
	return func(_ context.Context, m *mesh) error {
		const atOnce = 20 // each new lock waits for the voters
		for len(m.held) < count {
			grants, errs := make([]*client.Grant, min(count-len(m.held), atOnce)), make([]error, atOnce)
			var group sync.WaitGroup
			for i := range grants {
				group.Go(func() {
					grants[i], errs[i] = m.far.Client.Lock(m.Context, fmt.Sprint("other-", len(m.held)+i), client.LockOptions{Timeout: patience})
				})
			}
			group.Wait()
			if err := cmp.Or(errs...); err != nil {
				return err
			}
			m.held = append(m.held, grants...)
		}
		return nil
	}
}

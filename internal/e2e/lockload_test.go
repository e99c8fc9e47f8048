package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"manetd/client"
	"manetd/internal/lease"
)

// lockLoad is a client on every node for each of several locks, and the record
// of what they held. Its clients are as slow to let go as they may be: one that
// loses its daemon or its slot works on until the expiry that it was promised.
type lockLoad struct {
	m       lockMesh
	stop    context.CancelFunc
	clients sync.WaitGroup

	mu      sync.Mutex
	tenures []tenure
}

// startLoad uses leased locks, and if kept is set a sticky and a roaming one too.
func (m lockMesh) startLoad(kept bool) *lockLoad {
	m.t.Helper()
	locks := map[string]client.LockDefinition{"one": {Slots: 1}, "two": {Slots: 2}}
	if kept {
		locks["sticky"] = client.LockDefinition{Slots: 2, Mode: "sticky"}
		locks["roaming"] = client.LockDefinition{Slots: 2, Mode: "roaming"}
	}
	ctx, stop := context.WithCancel(m.t.Context())
	l := &lockLoad{m: m, stop: stop}
	m.t.Cleanup(l.clients.Wait)
	for name, def := range locks {
		m.ok(m.Nodes[0].Client.DefineLock(ctx, name, def))
		for _, n := range m.Nodes {
			random := m.World().Stream(name + n.Name)
			l.clients.Go(func() {
				for pause(ctx, time.Duration(random.Int64N(int64(time.Second)))) {
					l.use(ctx, n.Name, n.Client, name, random)
				}
			})
		}
	}
	return l
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (l *lockLoad) use(ctx context.Context, node string, daemon *client.Client, name string, random *rand.Rand) {
	t := tenure{node: node, lock: name, asked: client.Boottime()}
	grant, err := daemon.Lock(ctx, name, client.LockOptions{})
	if err != nil {
		return
	}
	t.slot, t.fence, t.granted = grant.Slot, grant.Fence, client.Boottime()
	hold := time.Duration(random.Int64N(int64(100 * time.Millisecond)))
	if random.IntN(30) == 0 {
		hold *= 30
	}
	leased := grant.Expires() != 0
	if !pause(grant.Context(), hold) && leased {
		pause(ctx, min(grant.Expires()-client.Boottime(), lease.Length))
	}
	if t.ended = client.Boottime(); leased {
		t.ended = min(t.ended, grant.Expires())
	}
	grant.Close()
	l.mu.Lock()
	l.tenures = append(l.tenures, t)
	l.mu.Unlock()
	for !leased && !released(daemon.Release(ctx, name, t.slot)) && pause(ctx, 100*time.Millisecond) {
	}
}

// released counts "not held" as success: the answer to an earlier try may have been lost.
func released(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return err == nil || ok && refusal.Status == http.StatusNotFound
}

// awaitProgress waits until every lock that has been used is granted anew.
func (l *lockLoad) awaitProgress() {
	l.m.t.Helper()
	since := client.Boottime()
	l.m.Eventually(func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		latest := map[string]time.Duration{"one": 0}
		for _, t := range l.tenures {
			latest[t.lock] = max(latest[t.lock], t.granted)
		}
		for name, at := range latest {
			if at < since {
				return fmt.Errorf("lock %s has had no grant for %v", name, client.Boottime()-at)
			}
		}
		return nil
	})
}

// finish ends the load and checks its history.
func (l *lockLoad) finish() {
	l.m.t.Helper()
	l.stop()
	l.clients.Wait()
	l.m.ok(checkTenures(l.tenures))
	counts := map[string]int{}
	for _, t := range l.tenures {
		counts[t.lock]++
	}
	l.m.t.Logf("%d grants and no violation: %v", len(l.tenures), counts)
}

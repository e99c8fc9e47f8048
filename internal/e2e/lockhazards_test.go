package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

// relay is a job on x whose grandchild ignores signals, and the next holder, on y.
// The resource is a kernel file lock, which the next holder finds taken if any
// process of the job is still alive.
type relay struct{ holder, next *labtest.Program }

func (m lockMesh) startRelay(name string) relay {
	m.t.Helper()
	need.Program(m.t, "flock")
	resource := filepath.Join(m.t.TempDir(), "resource")
	job := `ulimit -c 0; exec 9>"$0"; flock 9; sh -c 'trap "" TERM HUP INT QUIT; echo working; exec sleep 600' & wait`
	r := relay{holder: m.Spawn("x", "manetd", "lock", name, "--", "sh", "-c", job, resource)}
	r.holder.WaitOutput("working")
	r.next = m.Spawn("y", "manetd", "lock", name, "--", "flock", "--nonblock", resource, "true")
	m.awaitWaiters("y", name, 1)
	return r
}

func (m lockMesh) finishRelay(r relay, status int) {
	m.t.Helper()
	if next := r.next.Wait(); next.Code != 0 {
		m.t.Errorf("the next holder met the job, or got no slot: %+v", next)
	}
	if holder := r.holder.Wait(); holder.Code != status {
		m.t.Errorf("the holder ended with %+v, want status %d", holder, status)
	}
}

func (m lockMesh) view(node string) uint64 {
	m.t.Helper()
	v, err := m.Client(node).Voters(m.Context())
	m.ok(err)
	return v.View
}

func TestSignalledWrapperPassesTheSlotOnWithoutALease(t *testing.T) {
	m := startLocks(t)
	view, relays := m.view("a"), map[syscall.Signal]relay{}
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGKILL} {
		relays[sig] = m.startRelay(fmt.Sprint("door", int(sig)))
		relays[sig].holder.Signal(sig)
	}
	for sig, r := range relays {
		m.finishRelay(r, 128+int(sig))
	}
	if m.view("a") != view {
		t.Error("a session had to end first")
	}
}

func TestNoJobOverlapsTheNextHolder(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(lockMesh){
		"cut off":        func(m lockMesh) { m.Partition("x") },
		"daemon killed":  func(m lockMesh) { m.Kill("x") },
		"daemon frozen":  func(m lockMesh) { m.Freeze("x") },
		"daemon stopped": func(m lockMesh) { m.ok(m.Node("x").Stop()) },
		"daemon reborn":  func(m lockMesh) { m.Restart("x") },
		"leave":          func(m lockMesh) { m.CLI("x", "leave") },
	} {
		t.Run(name, func(t *testing.T) {
			m := startLocks(t)
			r := m.startRelay("door")
			fault(m)
			m.finishRelay(r, 76)
		})
	}
}

func TestInterruptedWaiterLeavesTheQueue(t *testing.T) {
	m := startLocks(t)
	holder := m.take("x", "door", client.LockOptions{})
	mark := filepath.Join(t.TempDir(), "ran")
	interrupt := func(sig syscall.Signal, frozen bool) time.Duration {
		waiter := m.Spawn("y", "manetd", "lock", "door", "--", "touch", mark)
		m.awaitWaiters("a", "door", 1)
		if frozen {
			m.Freeze("y")
		}
		began := time.Now()
		waiter.Signal(sig)
		r, took := waiter.Wait(), time.Since(began)
		if r.Code != 128+int(sig) {
			t.Errorf("after %v: %+v", sig, r)
		}
		m.Thaw("y")
		m.awaitWaiters("a", "door", 0)
		return took
	}
	for _, c := range []struct {
		sig    syscall.Signal
		frozen bool // its daemon does not answer
	}{{syscall.SIGHUP, false}, {syscall.SIGINT, false}, {syscall.SIGTERM, false}, {syscall.SIGKILL, false}, {syscall.SIGINT, true}} {
		// A busy machine may hold up one try, but a wait in the program holds up all.
		for try := 1; interrupt(c.sig, c.frozen) > time.Second; try++ {
			if try == 3 {
				t.Fatalf("%+v: the waiter took over a second to exit, three times running", c)
			}
		}
	}
	holder.Close()
	m.take("a", "door", client.LockOptions{})
	if _, err := os.Stat(mark); err == nil {
		t.Error("an interrupted waiter ran its command")
	}
}

func TestNodeThatWakesAfterItsLease(t *testing.T) {
	m := startLocks(t)
	held, err := m.Client("x").RequestLock(m.Context(), "held", client.LockOptions{})
	m.ok(err)
	defer held.Close()
	blocker := m.take("y", "wanted", client.LockOptions{})
	waiter := m.Spawn("x", "manetd", "lock", "wanted", "--", "sh", "-c", "echo fence $MANETD_FENCE")
	m.awaitWaiters("y", "wanted", 1)
	m.awaitLock("y", "held", func(l client.LockInfo) bool { return len(l.Holders) == 1 })

	// The waiter is granted the slot, but its whole node sleeps before it can act.
	waiter.Signal(syscall.SIGSTOP)
	blocker.Close()
	m.awaitLock("y", "wanted", func(l client.LockInfo) bool { return len(l.Holders) == 1 && l.Holders[0].Node == "x" })
	m.Freeze("x")
	m.take("y", "held", client.LockOptions{})
	successor := m.take("y", "wanted", client.LockOptions{})
	woke := client.Boottime()
	waiter.Signal(syscall.SIGCONT)
	m.Thaw("x")

	for e := (client.LockEvent{}); e.Event != client.LockLost; {
		e, err = held.Next()
		if m.ok(err); time.Duration(e.ExpiresBoottimeNS) > woke {
			t.Fatalf("before the holder heard of its loss it was sent %+v", e)
		}
	}
	if r := waiter.Wait(); r.Code != 75 || strings.Contains(r.Stdout, "fence") {
		t.Errorf("while y held fence %d, the paused waiter ended with %+v", successor.Fence, r)
	}
}

func TestShutdownKeepsAPromisedExpiry(t *testing.T) {
	m := startLocks(t)
	deaf := m.take("x", "door", client.LockOptions{}) // it never lets go
	stopped := make(chan error)
	go func() { stopped <- m.Node("x").Stop() }()
	m.take("y", "door", client.LockOptions{})
	if early := deaf.Expires() - client.Boottime(); early > 0 {
		t.Errorf("the slot passed on %v before its expiry", early)
	}
	m.ok(<-stopped)
}

func TestLeaveMakesNobodyWait(t *testing.T) {
	m := startLocks(t)
	leader := m.leader("x")
	holder := m.take(leader, "door", client.LockOptions{})
	expires := holder.Expires()
	holder.Close()
	m.CLI(leader, "leave")
	m.fails(75, "has left", leader, "lock", "door", "--", "true")
	m.Freeze(leader)
	m.rises(holder, m.take("y", "door", client.LockOptions{}))
	if late := client.Boottime() - expires; late > 0 {
		t.Errorf("the next grant came %v after the end of the leaver's lease", late)
	}
	if voters, err := m.Client("y").Voters(m.Context()); err != nil || len(voters.Voters) != 3 {
		t.Errorf("after the leader left: %+v, %v", voters, err)
	}
	m.Thaw(leader)
	m.CLI(leader, "leave", "--cancel")
	m.take(leader, "other", client.LockOptions{})
}

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/lease"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
)

func TestLockCommand(t *testing.T) {
	m := startLocks(t)
	cmd := m.Node("x").Command("manetd", "lock", "pad", "--slots", "2", "--slot", "1", "--",
		"sh", "-c", `read a; echo "$a $MANETD_LOCK $MANETD_SLOT $MANETD_FENCE"; exit 9`)
	cmd.Stdin = strings.NewReader("hello\n")
	var fence uint64
	r := m.SpawnCmd("x", cmd).Wait()
	if _, err := fmt.Sscanf(r.Stdout, "hello pad 1 %d", &fence); err != nil || r.Code != 9 || fence == 0 {
		t.Errorf("the command ended with %+v", r)
	}

	m.take("x", "pad", client.LockOptions{Note: "low \x1b[31mbattery", Expect: time.Minute})
	second := m.take("x", "pad", client.LockOptions{})
	m.fails(75, "not granted", "y", "lock", "pad", "--try", "--", "true")
	m.fails(75, "timed out after 300ms", "y", "lock", "pad", "--timeout", "300ms", "--", "true")
	waiter := m.Spawn("y", "manetd", "lock", "pad", "--priority", "7", "--note", "next", "--", "echo", "landed")
	m.awaitLock("c", "pad", func(l client.LockInfo) bool {
		return len(l.Holders) == 2 && len(l.Waiters) == 1 && l.Waiters[0].Priority == 7 && l.Waiters[0].Reason != ""
	})
	table := m.CLI("c", "locks")
	for _, want := range []string{`low \x1b[31mbattery`, "of 1m0s", "held", "next"} {
		if !strings.Contains(table, want) {
			t.Errorf("the table lacks %q:\n%s", want, table)
		}
	}
	m.CLI("a", "locks", "disable", "pad", fmt.Sprint(second.Slot))
	m.awaitLock("y", "pad", func(l client.LockInfo) bool { return len(l.OutOfService) == 1 })
	m.awaitLock("x", "pad", func(l client.LockInfo) bool { return len(l.OutOfService) == 1 })
	second.Close()
	m.denied("b", "pad", 500*time.Millisecond)
	m.CLI("a", "locks", "enable", "pad", "--slot", fmt.Sprint(second.Slot))
	waiter.WaitOutput("landed")

	page, err := m.Client("x").Metrics(m.Context(), "")
	m.ok(err)
	for _, want := range []string{`manetd_lock_wait_seconds_count{mode="leased"} 3`, `manetd_lock_hold_seconds_count{mode="leased"} 2`, "manetd_locks_held 1", "manetd_lease_margin_seconds "} {
		if !strings.Contains(page, want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}

func TestBadLockRequestsChangeNothing(t *testing.T) {
	m := startLocks(t)
	m.CLI("x", "locks", "define", "pad", "--slots", "2")
	m.take("x", "pad", client.LockOptions{})
	for _, c := range []struct {
		status     int
		text, args string
	}{
		{1, "2 slots", "lock pad --slots 3 -- true"},
		{1, "leased", "lock pad --mode sticky -- true"},
		{1, "not known", "lock pad --mode gluey -- true"},
		{1, "slot", "lock pad --slot 2 -- true"},
		{1, "0 to 9", "lock pad --priority 10 -- true"},
		{1, "above zero", "lock pad --timeout -1s -- true"},
		{1, "200", "lock pad --note " + strings.Repeat("n", 201) + " -- true"},
		{1, "not valid", "lock ../pad -- true"},
		{2, "at least 1", "lock pad --slots 0 -- true"},
		{2, "then --", "lock pad true"},
		{127, "not found", "lock other -- no-such-program"},
		{1, "pad", "locks define pad --slots 3"},
		{1, "krlf", "locks define other --algorithm guess"},
		{1, "roaming", "locks define other --home a"},
		{1, "leased", "locks release pad"},
		{1, "leased", "locks recover pad 0 --yes"},
		{2, "--slot", "locks disable pad"},
		{1, "nobody", "voters add nobody"},
		{1, "not a voter", "voters remove x"},
		{1, "--yes", "voters recover"},
		{1, "leader", "voters recover --yes"},
	} {
		m.fails(c.status, c.text, "x", strings.Fields(c.args)...)
	}
	listing, err := m.Client("y").Locks(m.Context(), "")
	if m.ok(err); len(listing.Locks) != 1 || listing.Locks[0].Slots != 2 || len(listing.Locks[0].Holders) != 1 {
		t.Errorf("after the refusals: %+v", listing)
	}
}

//nolint:bodyclose // the connections are closed instead
func TestLockOverPlainHTTP(t *testing.T) {
	m := startLocks(t, labtest.Each(func(n *lab.Node) { n.Daemon.Skew.Offset = time.Hour }))
	post := func(target string) (*net.UnixConn, *http.Response) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: m.Node("x").Socket})
		m.ok(err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: any\r\n\r\n", target)
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		m.ok(err)
		return conn, resp
	}
	conn, resp := post("/v1/locks/door?slots=1")
	m.ok(conn.CloseWrite()) // as netcat does at the end of its input
	var events []client.LockEvent
	for lines := json.NewDecoder(resp.Body); len(events) == 0 || events[len(events)-1].Event != client.LockRenewed; {
		var e client.LockEvent
		m.ok(lines.Decode(&e))
		if left := time.Duration(e.ExpiresBoottimeNS) - client.Boottime(); e.Event != client.LockWaiting && (left <= 0 || left > lease.Length+time.Millisecond) {
			t.Errorf("on the host's clock, %+v has %v left", e, left)
		}
		events = append(events, e)
	}
	m.denied("y", "door", 200*time.Millisecond)
	for target, want := range map[string]int{"/v1/locks/door?slots=2": 409, "/v1/locks/door?slot=x": 400, "/v1/locks/door?wait=1": 400, "/v1/locks/door/slots/0/recover": 400} {
		if _, resp := post(target); resp.StatusCode != want {
			t.Errorf("POST %s: %s, want %d", target, resp.Status, want)
		}
	}
	conn.Close()
	m.take("y", "door", client.LockOptions{})
}

func TestWatchElectsALeader(t *testing.T) {
	m := startLocks(t)
	watch := m.Spawn("c", "manetd", "locks", "watch", "lead")
	watch.WaitOutput("nobody")
	first := m.take("x", "lead", client.LockOptions{})
	watch.WaitOutput(fmt.Sprintf("x slot=0 fence=%d", first.Fence))
	m.Kill("x")
	second := m.take("y", "lead", client.LockOptions{})
	watch.WaitOutput(fmt.Sprintf("y slot=0 fence=%d", second.Fence))
	m.rises(first, second)
}

func TestGrantContextEndsBeforeTheGrant(t *testing.T) {
	m := startLocks(t)
	ctx, cancel := context.WithCancel(m.Context())
	kept, err := m.Client("y").Lock(ctx, "door", client.LockOptions{})
	m.ok(err)
	cancel()
	<-kept.Context().Done()
	m.denied("x", "door", 200*time.Millisecond) // its work may still be winding down
	kept.Close()

	grant := m.take("x", "door", client.LockOptions{})
	m.Freeze("x")
	<-grant.Context().Done()
	if left := grant.Expires() - client.Boottime(); left <= 0 || left > client.StopMargin {
		t.Errorf("the context ended with %v left", left)
	}
	if cause := context.Cause(grant.Context()); !errors.Is(cause, client.ErrLockLost) {
		t.Errorf("the cause is %v", cause)
	}
}

func TestAHolderThatIsCutOffGetsNearlyAllOfItsLease(t *testing.T) {
	m := startLocks(t)
	held, err := m.Client("x").RequestLock(m.Context(), "door", client.LockOptions{})
	m.ok(err)
	defer held.Close()
	var expires, least time.Duration
	for e := (client.LockEvent{}); e.Event != client.LockLost; {
		e, err = held.Next()
		if m.ok(err); e.Event == client.LockGranted {
			m.Partition("x")
		}
		if e.ExpiresBoottimeNS != 0 {
			expires = time.Duration(e.ExpiresBoottimeNS)
			least = expires - client.Boottime()
		}
	}
	// A renewal has over 3 s left, so only the reminder can have come this late.
	if over := client.Boottime() - expires; least > 2*client.StopMargin || over < 100*time.Millisecond {
		t.Errorf("the last expiry came with %v left, and the lease ended %v after it", least, over)
	}
}

func TestThousandLocksAtOnce(t *testing.T) {
	m := startLocks(t)
	ctx := m.Context()
	for _, node := range []string{"x", "y"} {
		grants := make([]*client.Grant, 1000)
		var asking sync.WaitGroup
		for i := range grants {
			asking.Go(func() {
				var err error
				if grants[i], err = m.Client(node).Lock(ctx, fmt.Sprint("cell", i), client.LockOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		if asking.Wait(); t.Failed() {
			t.FailNow()
		}
		m.Until("another node lists them all as held", func() bool {
			listing, _ := m.Client("c").Locks(ctx, "")
			return len(slices.DeleteFunc(listing.Locks, func(l client.LockInfo) bool { return len(l.Holders) != 1 })) == len(grants)
		})
		for _, grant := range grants {
			m.ok(context.Cause(grant.Context()))
			grant.Close()
		}
	}
}

package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"
)

// scripted returns a client whose daemon answers one lock request with these
// events, and then perhaps hangs up.
func scripted(t *testing.T, hangUp bool, events ...LockEvent) *Client {
	t.Helper()
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
		for _, e := range events {
			_ = json.NewEncoder(conn).Encode(e)
		}
		if !hangUp {
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	return New(listener.Addr().String())
}

func promise(event string, left time.Duration) LockEvent {
	return LockEvent{Event: event, Slot: new(0), Fence: 7, ExpiresBoottimeNS: int64(Boottime() + left)}
}

func TestStaleGrantIsNeverHandedOut(t *testing.T) {
	stale := promise(LockGranted, -time.Second)
	for name, rest := range map[string][]LockEvent{"lost": {{Event: LockLost}}, "daemon gone": nil} {
		if _, err := scripted(t, true, append([]LockEvent{stale}, rest...)...).Lock(t.Context(), "door", LockOptions{}); !errors.Is(err, ErrNotGranted) {
			t.Errorf("%s: %v", name, err)
		}
	}
	c := scripted(t, false, stale, LockEvent{Event: "of a later release"}, promise(LockRenewed, time.Minute))
	grant, err := c.Lock(t.Context(), "door", LockOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer grant.Close()
	if grant.Fence != 7 || grant.Context().Err() != nil {
		t.Errorf("once renewed: fence %d, %v", grant.Fence, grant.Context().Err())
	}
}

// A suspend moves CLOCK_BOOTTIME towards the expiry and leaves Go's timers where
// they were. Moving the expiry towards the clock looks the same.
func TestContextEndsAcrossSuspend(t *testing.T) {
	for name, ended := range map[string]func(ctx context.Context, blocked <-chan struct{}) bool{
		"Err": func(ctx context.Context, _ <-chan struct{}) bool { return ctx.Err() != nil },
		"Done": func(ctx context.Context, _ <-chan struct{}) bool {
			select {
			case <-ctx.Done():
				return true
			default:
				return false
			}
		},
		"already blocked": func(_ context.Context, blocked <-chan struct{}) bool {
			select {
			case <-blocked:
				return true
			case <-time.After(10 * time.Second):
				return false
			}
		},
	} {
		grant, err := scripted(t, false, promise(LockGranted, time.Hour)).Lock(t.Context(), "door", LockOptions{})
		if err != nil {
			t.Fatal(err)
		}
		ctx := grant.Context()
		blocked := ctx.Done()
		grant.expires.Add(-int64(time.Hour))
		if !ended(ctx, blocked) || !errors.Is(context.Cause(ctx), ErrLockLost) {
			t.Errorf("%s: on waking, the context has cause %v", name, context.Cause(ctx))
		}
		grant.Close()
	}
}

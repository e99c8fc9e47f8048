package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// ErrNotGranted is wrapped by the error of a lock request that may succeed
// later: the lock was busy, time ran out, or the node cannot take locks now.
var ErrNotGranted = errors.New("not granted")

// LockOptions qualifies a request. The zero value waits for any slot.
type LockOptions struct {
	Slots    int           // refused unless the lock has so many; 0 accepts any, and makes a new lock with one
	Mode     string        // refused unless the lock is defined so; empty accepts any
	Timeout  time.Duration // give up after this long, saying why; 0 waits as long as the context does
	Try      bool          // give up rather than wait for a holder
	Priority int           // 0 to 9; higher goes sooner
	Slot     *int          // this slot and no other
	Note     string        // shown beside the holder
	Expect   time.Duration // how long the slot will be held, shown beside the holder

	OnWait func(reason string) // called when the request starts to wait, and when the reason changes
}

func (o LockOptions) query() url.Values {
	q := url.Values{}
	set := func(given bool, key, value string) {
		if given {
			q.Set(key, value)
		}
	}
	set(o.Slots != 0, "slots", strconv.Itoa(o.Slots))
	set(o.Mode != "", "mode", o.Mode)
	set(o.Timeout != 0, "timeout", o.Timeout.String())
	set(o.Try, "try", "true")
	set(o.Priority != 0, "priority", strconv.Itoa(o.Priority))
	set(o.Note != "", "note", o.Note)
	set(o.Expect != 0, "expect", o.Expect.String())
	if o.Slot != nil {
		q.Set("slot", strconv.Itoa(*o.Slot))
	}
	return q
}

// LockRequest is the bare stream of a lock request, for programs that keep
// track of the expiry themselves. Most want Lock.
type LockRequest struct {
	conn  *net.UnixConn
	lines *bufio.Reader
}

// RequestLock asks for a slot, and returns when the first event is there. The
// context bounds that wait alone.
func (c *Client) RequestLock(ctx context.Context, name string, opts LockOptions) (*LockRequest, error) {
	r, err := lockCall(http.MethodPost, name, "")
	if err != nil {
		return nil, err
	}
	// The connection is the claim, so it is kept out of the transport's pool.
	conn, err := c.dial(ctx, "", "")
	if err != nil {
		return nil, err
	}
	l := &LockRequest{conn: conn.(*net.UnixConn), lines: bufio.NewReader(conn)}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	target := url.URL{Path: r.path, RawQuery: opts.query().Encode()}
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: manetd\r\nContent-Length: 0\r\n\r\n", target.RequestURI())
	var resp *http.Response
	if err == nil {
		resp, err = http.ReadResponse(l.lines, nil) //nolint:bodyclose // the body is the rest of the connection
	}
	switch {
	case err != nil:
		err = interrupted(ctx, err)
	case resp.StatusCode != http.StatusOK:
		err = r.refusal(resp)
	default:
		return l, nil
	}
	conn.Close()
	return nil, classify(err)
}

// Next waits for the next event. It returns io.EOF if the daemon ended the stream.
func (l *LockRequest) Next() (LockEvent, error) {
	var e LockEvent
	line, err := l.lines.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &e)
	}
	return e, err
}

// Close leaves the queue, or frees a leased slot. It may be called while Next waits.
func (l *LockRequest) Close() error {
	// A child that is being started holds a copy of the socket, which would delay
	// the hang-up. These fail only if it is closed already.
	_, _ = l.conn.CloseRead(), l.conn.CloseWrite()
	return l.conn.Close()
}

// usableMargin is the least time that a new holder gets before it must stop.
const usableMargin = StopMargin + 200*time.Millisecond

// acquire returns a request with a grant that is good now. A waiter that was
// paused finds a stale one, and reads on for its renewal or its loss.
func (c *Client) acquire(ctx context.Context, name string, opts LockOptions) (*LockRequest, LockEvent, error) {
	l, err := c.RequestLock(ctx, name, opts)
	if err != nil {
		return nil, LockEvent{}, err
	}
	undisturbed := context.AfterFunc(ctx, func() { l.Close() })
	granted, err := l.awaitGrant(ctx, opts.OnWait)
	if !undisturbed() && err == nil {
		err = interrupted(ctx, nil)
	}
	if err != nil {
		l.Close()
		return nil, LockEvent{}, err
	}
	return l, granted, nil
}

func (l *LockRequest) awaitGrant(ctx context.Context, onWait func(string)) (LockEvent, error) {
	var granted LockEvent
	for {
		e, err := l.Next()
		switch {
		case err != nil:
			return e, interrupted(ctx, err)
		case e.Event == LockRefused:
			return e, classify(&Error{Status: e.Status, Message: e.Error})
		case e.Event == LockLost:
			return e, fmt.Errorf("%w: the slot was lost before it could be used: %s", ErrNotGranted, e.Reason)
		case e.Event == LockWaiting && onWait != nil:
			onWait(e.Reason)
		case e.Event == LockGranted:
			granted = e
		case e.Event == LockRenewed:
			granted.ExpiresBoottimeNS = e.ExpiresBoottimeNS
		}
		expires := time.Duration(granted.ExpiresBoottimeNS)
		if granted.Slot != nil && (expires == 0 || expires-Boottime() > usableMargin) {
			return granted, nil
		}
	}
}

func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ErrNotGranted, ctx.Err())
	}
	return fmt.Errorf("%w: the daemon went away: %w", ErrNotGranted, err)
}

func classify(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok && (refusal.Status == http.StatusLocked || refusal.Status == http.StatusServiceUnavailable) {
		return fmt.Errorf("%w: %w", ErrNotGranted, err)
	}
	return err
}

// LockDetached is Lock for a slot that another process will hold.
func (c *Client) LockDetached(ctx context.Context, name string, opts LockOptions) (*DetachedGrant, error) {
	l, granted, err := c.acquire(ctx, name, opts)
	if err != nil {
		return nil, err
	}
	defer l.conn.Close() // our copy alone
	conn, err := l.conn.File()
	if err != nil {
		return nil, err
	}
	unread, _ := l.lines.Peek(l.lines.Buffered())
	return &DetachedGrant{Granted: granted, Unread: bytes.Clone(unread), Conn: conn}, nil
}

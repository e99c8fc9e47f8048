package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
	"manetd/internal/lease"
	"manetd/internal/lock"
	"manetd/internal/node"
)

// maxLockDuration bounds a request's timeout and expected hold.
const maxLockDuration = 365 * 24 * time.Hour

// acquire serves a lock request. It takes the connection away from net/http,
// which would end the request when the server shuts down or a write fails. A
// slot must be freed by nothing but its client's hanging up.
func (s *Server) acquire(w http.ResponseWriter, r *http.Request) error {
	req, timeout, err := readLockRequest(r)
	if err != nil {
		return err
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Time{}) // fails only if it is closed
	c := &claim{table: &s.claims, conn: conn, ready: make(chan struct{}, 1)}
	s.Do(func(n *node.Node) { c.open(n, req, timeout) })

	gone := make(chan struct{})
	go func() {
		defer close(gone)
		if awaitHangUp(conn) {
			s.Do(func(*node.Node) { c.close() })
		}
	}()
	if granted := s.writeLockEvents(conn, c, gone); granted {
		<-gone
	}
	return nil
}

func readLockRequest(r *http.Request) (lock.Request, time.Duration, error) {
	name, err := pathName(r, "lock")
	if err != nil {
		return lock.Request{}, 0, err
	}
	p := readParams(r, "slots", "mode", "timeout", "try", "priority", "slot", "note", "expect")
	req := lock.Request{
		Name:     name,
		Slots:    p.number("slots", 0, 1, lock.MaxSlots),
		Try:      p.flag("try"),
		Priority: p.number("priority", 0, 0, lock.MaxPriority),
		Note:     p.text("note"),
		Expect:   p.duration("expect", 0, maxLockDuration),
	}
	if slot := p.number("slot", lock.AnySlot, 0, lock.MaxSlots-1); slot != lock.AnySlot {
		req.Slot = &slot
	}
	if req.Mode, err = lock.ParseMode(p.text("mode")); err != nil {
		p.fail("%v", err)
	}
	timeout := p.duration("timeout", 0, maxLockDuration)
	return req, timeout, p.err
}

// awaitHangUp reports whether the client closed the connection, rather than this
// side. One that has only finished sending is still listening, and still holds.
func awaitHangUp(conn net.Conn) bool {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err == nil && raw.Read(pollHangUp) == nil
}

// hasHungUp is awaitHangUp without the wait.
func hasHungUp(conn net.Conn) (gone bool) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { gone = pollHangUp(fd) }) == nil && gone
}

func pollHangUp(fd uintptr) bool {
	state := []unix.PollFd{{Fd: int32(fd)}}
	for {
		if _, err := unix.Poll(state, 0); !errors.Is(err, unix.EINTR) {
			return state[0].Revents&unix.POLLHUP != 0
		}
	}
}

// writeLockEvents writes until the last event or the client's going. It reports
// whether the claim may still be open.
func (s *Server) writeLockEvents(conn net.Conn, c *claim, gone <-chan struct{}) bool {
	var out bytes.Buffer
	lines := json.NewEncoder(&out) // plain values into a buffer cannot fail
	for first := true; ; out.Reset() {
		select {
		case <-c.ready:
		case <-gone:
			return false
		}
		var last lock.EventKind
		for _, e := range c.take() {
			line := s.lockEvent(e)
			switch {
			case first && e.Kind == lock.Refused:
				writeHead(&out, line.Status, "application/json")
				_ = lines.Encode(client.Error{Message: line.Error})
			case first:
				writeHead(&out, http.StatusOK, "application/x-ndjson")
				fallthrough
			default:
				_ = lines.Encode(line)
			}
			first, last = false, e.Kind
		}
		_, err := conn.Write(out.Bytes())
		switch {
		case last == lock.Refused:
			return false
		case last == lock.Lost:
			_ = conn.(*net.UnixConn).CloseWrite() // the stream is over, though the work may not be
			return true
		case err != nil:
			return true
		}
	}
}

func writeHead(out *bytes.Buffer, status int, contentType string) {
	fmt.Fprintf(out, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nConnection: close\r\n\r\n", status, http.StatusText(status), contentType)
}

func (s *Server) lockEvent(e lock.Event) client.LockEvent {
	line := client.LockEvent{Event: e.Kind.String(), Reason: e.Reason}
	switch e.Kind {
	case lock.Granted, lock.Renewed:
		line.Slot, line.Fence, line.Mode = &e.Slot, e.Fence, e.Mode.String()
		if e.Mode == lock.Leased {
			line.ExpiresBoottimeNS = max(s.Clock.Deadline(e.Expires), 1) // 0 would mean never
		}
	case lock.Refused:
		line.Error, line.Status = e.Err.Error(), lockStatus(e.Err)
	}
	return line
}

func lockStatus(err error) int {
	switch {
	case errors.Is(err, lock.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, lock.ErrNotFound), errors.Is(err, lock.ErrNotHeld):
		return http.StatusNotFound
	case errors.Is(err, lock.ErrConflict), errors.Is(err, lease.ErrRefused):
		return http.StatusConflict
	case errors.Is(err, lock.ErrBusy):
		return http.StatusLocked
	case errors.Is(err, lock.ErrLimit):
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

// lockRefusal gives an error of the lock or lease service its HTTP status.
func lockRefusal(err error) error {
	if err == nil {
		return nil
	}
	return refuse(lockStatus(err), "%v", err)
}

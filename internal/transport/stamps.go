package transport

import (
	"bytes"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"manetd/internal/proto"
)

// A transmit timestamp is awaited for stampWait, and for maxUnstamped frames of a
// socket. Many Wi-Fi drivers never give one.
const (
	stampWait    = 50 * time.Millisecond
	maxUnstamped = 64
)

// sent is a frame whose timestamp is awaited.
type sent struct {
	counter uint64
	data    []byte
	at      proto.Time
}

// Stamp is the time at which a frame reached the driver.
type Stamp struct {
	Counter uint64
	At      proto.Time
}

// Stamps appends the transmit timestamps that have come since the last call.
// Most are there as soon as Send returns, so nothing waits for them.
func (t *Transport) Stamps(stamps []Stamp) []Stamp {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = slices.DeleteFunc(t.waiting, func(s *sender) bool {
		stamps = t.collect(s, stamps)
		return len(s.unstamped) == 0
	})
	return stamps
}

// collect knows a stamp's frame by the copy that comes with it. The kernel's own
// numbering would slip whenever a send failed half way.
func (t *Transport) collect(s *sender, stamps []Stamp) []Stamp {
	for len(s.unstamped) > 0 {
		frame, errno := t.stamps.read(uintptr(s.fd), unix.MSG_ERRQUEUE, true)
		if errno != 0 {
			now := t.cfg.Clock.Now()
			s.unstamped = slices.DeleteFunc(s.unstamped, func(p sent) bool { return now.Sub(p.at) > stampWait })
			break
		}
		i := slices.IndexFunc(s.unstamped, func(p sent) bool { return bytes.HasSuffix(frame, p.data) })
		if i < 0 {
			continue
		}
		p := s.unstamped[i]
		s.unstamped = slices.Delete(s.unstamped, i, i+1)
		if at, steady, _ := t.cfg.Clock.FromWall(t.stamps.wall); steady <= p.at && p.at <= at {
			stamps = append(stamps, Stamp{p.counter, at})
			t.stats.Stamped++
		}
	}
	return stamps
}

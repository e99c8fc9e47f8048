package api

import (
	"context"
	"net/http"
	"sync"
)

// feed carries lines from the node's loop, which must never wait, to a client
// that may be slow. It is bounded: past its limit it drops lines, and puts the
// gap line in their place.
type feed[T any] struct {
	limit  int
	gap    T
	encode func(T) ([]byte, error)
	ready  chan struct{}

	mu       sync.Mutex
	lines    []T
	size     int
	dropping bool
}

// newFeed returns a feed that holds lines up to a total size of limit.
func newFeed[T any](limit int, gap T) *feed[T] {
	return &feed[T]{limit: limit, gap: gap, encode: jsonLine[T], ready: make(chan struct{}, 1)}
}

// push adds a line, and reports whether there was room. Size is in the unit of the limit.
func (f *feed[T]) push(line T, size int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.dropping:
	case f.size+size > f.limit:
		f.lines, f.dropping = append(f.lines, f.gap), true
	default:
		f.lines, f.size = append(f.lines, line), f.size+size
	}
	select {
	case f.ready <- struct{}{}:
	default:
	}
	return !f.dropping
}

// pushLatest is push for lines that each give a whole state. Past the limit it
// is the backlog that is dropped, so that the reader still ends up current.
func (f *feed[T]) pushLatest(line T, size int) {
	f.mu.Lock()
	if f.size+size > f.limit {
		f.lines, f.size = []T{f.gap}, 0
	}
	f.mu.Unlock()
	f.push(line, size)
}

func (f *feed[T]) take() (lines []T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	lines, f.lines, f.size, f.dropping = f.lines, nil, 0, false
	return lines
}

// serve sends the headers at once, and then JSON lines, until the context
// ends or the client goes.
func (f *feed[T]) serve(ctx context.Context, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	for {
		for _, line := range f.take() {
			text, err := f.encode(line)
			if err == nil {
				_, err = w.Write(text)
			}
			if err != nil {
				return
			}
		}
		if control.Flush() != nil || ctx.Err() != nil {
			return
		}
		select {
		case <-f.ready:
		case <-ctx.Done():
		}
	}
}

package wrapper

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"manetd/client"
)

// Wait calls acquire, and cancels it if a signal arrives that would end a
// program. It then returns that signal and no grant. On Ctrl-Z it leaves the
// queue, and joins it again when resumed: a stopped process that was granted
// the slot would block everybody behind it.
func (w *Wrapper) Wait(acquire func(context.Context) (*client.DetachedGrant, error)) (*client.DetachedGrant, os.Signal, error) {
	for {
		ctx, cancel := context.WithCancel(context.Background())
		caught := make(chan os.Signal)
		go func() {
			sig := w.interruption(ctx)
			cancel()
			caught <- sig
		}()
		grant, err := acquire(ctx)
		cancel()
		sig := <-caught
		if sig == nil {
			return grant, nil, err
		}
		if grant != nil {
			grant.Conn.Close()
		}
		if sig != unix.SIGTSTP {
			return nil, sig, nil
		}
		suspend(unix.SIGTSTP, false)
	}
}

// interruption returns the first signal that a waiter must heed, or nil once
// ctx has ended and none is pending.
func (w *Wrapper) interruption(ctx context.Context) os.Signal {
	for ctx.Err() == nil || len(w.signals) > 0 {
		select {
		case sig := <-w.signals:
			if sig != unix.SIGCONT && sig != unix.SIGWINCH {
				return sig
			}
		case <-ctx.Done():
		}
	}
	return nil
}

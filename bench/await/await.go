// Package await waits for real processes.
package await

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

const (
	pause    = 100 * time.Millisecond
	patience = 90 * time.Second
)

// Success calls try until it returns nil or the context ends.
func Success(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// Ready is Success for something that is starting, and is given up on after a while.
func Ready(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return Success(ctx, func() error { return check(ctx) })
}

// Each does all items at once, and returns the error of the first that has one.
func Each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { errs[i] = do(item) })
	}
	all.Wait()
	return cmp.Or(errs...)
}

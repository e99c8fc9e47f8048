package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"manetd/client"
)

// serve defines the lock, and answers orders for as long as the daemon runs.
func serve(ctx context.Context, mesh *client.Client, count int, file string) error {
	// The pads never ask who holds the lock: that could change before they act.
	seen, err := loadFences(file)
	if err != nil {
		return err
	}
	orders, err := mesh.Subscribe(ctx, ordersTopic)
	if err != nil {
		return err
	}
	defer orders.Close()
	if err := mesh.DefineLock(ctx, lockName, client.LockDefinition{Slots: count, Mode: "sticky"}); err != nil {
		return err
	}
	fmt.Printf("%d pads are open\n", count)
	for {
		m, err := orders.Next()
		if err != nil {
			return fmt.Errorf("the daemon went away: %w", err)
		}
		var a answer
		if json.Unmarshal(m.Data, &a.Order) != nil || a.Order.Pad < 0 || a.Order.Pad >= count {
			continue
		}
		if err := seen.admit(a.Order); err != nil {
			a.Refusal = err.Error()
			fmt.Printf("pad %d refuses %s: %v\n", a.Order.Pad, m.From, err)
		} else {
			fmt.Printf("pad %d clears %s to %q\n", a.Order.Pad, m.From, a.Order.Action)
		}
		text, err := json.Marshal(a)
		if err != nil {
			return err
		}
		// A drone that misses the answer asks again.
		go func() { _ = mesh.Publish(ctx, answersTopic, text, client.PublishOptions{To: m.From}) }()
	}
}

// fences is the highest fence that each pad has seen. Those of different slots
// say nothing about each other.
type fences struct {
	file    string
	highest map[int]uint64
}

func loadFences(file string) (*fences, error) {
	f := &fences{file, map[int]uint64{}}
	text, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return f, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &f.highest)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the fences in %s: %w", file, err)
	}
	return f, nil
}

// admit refuses an old fence. A new one is on disk before the pad acts on it, or
// a restart would let the old holder back in.
func (f *fences) admit(o order) error {
	if highest := f.highest[o.Pad]; o.Fence < highest {
		return fmt.Errorf("fence %d is older than %d", o.Fence, highest)
	}
	f.highest[o.Pad] = o.Fence
	return f.save()
}

func (f *fences) save() error {
	next, err := os.Create(f.file + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(next).Encode(f.highest), next.Sync(), next.Close()); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(f.file))
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(next.Name(), f.file), dir.Sync(), dir.Close())
}

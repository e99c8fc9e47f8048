package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"manetd/client"
)

// patience is how long a drone waits for the pads to answer.
const patience = 30 * time.Second

type drone struct {
	mesh  *client.Client
	base  string
	stall bool
}

// fly lands or takes off. Both begin by asking for a pad, since the owner of a
// sticky slot is given the same one again, even after a reboot.
func (d drone) fly(ctx context.Context, action string) error {
	grant, err := d.mesh.Lock(ctx, lockName, client.LockOptions{
		Mode:   "sticky", // fail rather than make a leased lock, if the pads have not defined it yet
		Note:   action,
		OnWait: func(reason string) { fmt.Println("waiting:", reason) },
	})
	if err != nil {
		return err
	}
	defer grant.Close() // which does not free a sticky slot
	fmt.Printf("pad %d is mine, with fence %d\n", grant.Slot, grant.Fence)

	if err := context.Cause(grant.Context()); err != nil {
		return err
	}
	// No check can close this gap. However long it is, the fence makes it safe.
	if d.stall {
		fmt.Println("stalled")
		_, _ = fmt.Scanln() // any input, or its end, will do
	}
	if err := d.tell(ctx, order{action, grant.Slot, grant.Fence}); err != nil {
		return fmt.Errorf("cannot %s: %w", action, err)
	}

	if action == land {
		fmt.Printf("landed on pad %d\n", grant.Slot)
		return nil
	}
	fmt.Printf("left pad %d\n", grant.Slot)
	return d.mesh.ReleaseOwn(ctx, lockName, grant.Slot)
}

// tell repeats an order until the pads answer it. A repeat does no harm.
func (d drone) tell(ctx context.Context, o order) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answers, err := d.mesh.Subscribe(ctx, answersTopic)
	if err != nil {
		return err
	}
	defer answers.Close()
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			_ = d.mesh.Publish(ctx, ordersTopic, text, client.PublishOptions{To: d.base}) // only an answer counts
		}
	}()
	for {
		m, err := answers.Next()
		if err != nil {
			return fmt.Errorf("no answer from 'pads serve' on %s: %w", d.base, err)
		}
		var a answer
		switch {
		case json.Unmarshal(m.Data, &a) != nil || a.Order != o:
		case a.Refusal != "":
			return fmt.Errorf("refused: %s", a.Refusal)
		default:
			return nil
		}
	}
}

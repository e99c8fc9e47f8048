package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
	"manetd/internal/wrapper"
)

const (
	// answerGrace is how long past its timeout a waiter waits for the daemon to say why.
	answerGrace = 500 * time.Millisecond
	// tryLimit bounds a try, should the daemon be frozen.
	tryLimit = 5 * time.Second
	// quietWait is how long a waiter waits before it tells a person why.
	quietWait = time.Second
)

type lockFlags struct {
	client.LockOptions
	releaseOnSuccess bool
}

func lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock NAME [flags] -- COMMAND [ARG...]",
		Short: "Run a command while holding a slot of a lock",
		Long: "Run a command while holding a slot of a lock, with MANETD_LOCK, MANETD_SLOT and MANETD_FENCE set.\n" +
			"If the slot is lost, all of the command's processes get TERM and then KILL before it can pass on.\n\n" +
			"The exit status is the command's, or 75 if no slot was granted, or 76 if the slot was lost.",
		Example: "  manetd lock charger --slots 2 --timeout 1m -- ./charge\n" +
			"  manetd lock pad --mode sticky --note 'low battery' -- ./land",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give the lock's name, then --, then the command: manetd lock NAME -- COMMAND")
			}
			return nil
		},
	}
	var o lockFlags
	flags := cmd.Flags()
	flags.IntVar(&o.Slots, "slots", 0, "fail unless the lock has `K` slots; a new lock gets K (default: the lock's own, or 1)")
	flags.StringVar(&o.Mode, "mode", "", "fail unless the lock is leased, sticky or roaming")
	flags.DurationVar(&o.Timeout, "timeout", 0, "give up after this long; 0 is --try (default: wait)")
	flags.BoolVar(&o.Try, "try", false, "give up rather than wait for a holder")
	flags.IntVar(&o.Priority, "priority", 0, "0 to 9; higher goes sooner, but nobody starves")
	slot := slotFlag(cmd, "take slot `N` and no other")
	flags.StringVar(&o.Note, "note", "", "`text` to show beside the holder")
	flags.DurationVar(&o.Expect, "expect", 0, "how long the slot will be held, to show beside the holder")
	flags.BoolVar(&o.releaseOnSuccess, "release-on-success", false, "free a sticky or roaming slot if the command exits with 0")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkSlots(cmd, o.Slots); err != nil {
			return err
		}
		o.Slot = slot()
		o.Try = o.Try || flags.Changed("timeout") && o.Timeout == 0
		return runLocked(cmd, args[0], args[1:], o)
	}
	return cmd
}

// slotFlag declares --slot, and returns a reader that gives nil if it is absent.
func slotFlag(cmd *cobra.Command, usage string) func() *int {
	slot := cmd.Flags().Int("slot", 0, usage+"; slots count from 0")
	return func() *int {
		if cmd.Flags().Changed("slot") {
			return slot
		}
		return nil
	}
}

// checkSlots refuses --slots 0, which the API would take for "not given".
func checkSlots(cmd *cobra.Command, slots int) error {
	if cmd.Flags().Changed("slots") && slots < 1 {
		return exitWith(exitUsage, fmt.Errorf("--slots is %d: a lock has at least 1 slot", slots))
	}
	return nil
}

func runLocked(cmd *cobra.Command, name string, command []string, o lockFlags) error {
	w, failed := wrapper.New(command)
	if failed != nil {
		return exitAs(*failed)
	}
	daemon := connect(cmd)
	grant, sig, err := w.Wait(func(ctx context.Context) (*client.DetachedGrant, error) {
		return awaitSlot(ctx, cmd, daemon, name, o.LockOptions)
	})
	switch {
	case sig != nil:
		return exitWith(wrapper.Signalled(sig), nil)
	case errors.Is(err, client.ErrNotGranted):
		return exitWith(wrapper.StatusNotGranted, fmt.Errorf("lock %s: %w", name, err))
	case err != nil:
		return err
	}
	slot := *grant.Granted.Slot
	result := w.Run(grant, []string{
		"MANETD_LOCK=" + name,
		fmt.Sprint("MANETD_SLOT=", slot),
		fmt.Sprint("MANETD_FENCE=", grant.Granted.Fence),
	})
	if result.Status != 0 || !o.releaseOnSuccess || grant.Granted.ExpiresBoottimeNS != 0 {
		return exitAs(result)
	}
	ctx, cancel := untilSignal(cmd)
	defer cancel()
	err = daemon.Release(ctx, name, slot)
	if refusal, ok := errors.AsType[*client.Error](err); err == nil || ok && refusal.Status == http.StatusNotFound {
		return nil // the command may have released it
	}
	return fmt.Errorf("the command succeeded, but slot %d is still taken; free it with 'manetd locks release %s': %w", slot, name, err)
}

func awaitSlot(ctx context.Context, cmd *cobra.Command, daemon *client.Client, name string, o client.LockOptions) (*client.DetachedGrant, error) {
	limit := o.Timeout
	if o.Try && limit == 0 {
		limit = tryLimit
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit+answerGrace)
		defer cancel()
	}
	if isTerminal(os.Stderr) {
		speak := time.Now().Add(quietWait)
		pending := time.NewTimer(0)
		defer func() { pending.Stop() }()
		o.OnWait = func(reason string) {
			pending.Stop()
			pending = time.AfterFunc(time.Until(speak), func() { cmd.PrintErrf("manetd: waiting for %s: %s\n", name, safe(reason)) })
		}
	}
	grant, err := daemon.LockDetached(ctx, name, o)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w within %v, and the daemon did not say why: see 'manetd doctor'", client.ErrNotGranted, limit)
	}
	return grant, err
}

func exitAs(r wrapper.Result) error {
	if r.Trouble != "" {
		return exitWith(r.Status, errors.New(r.Trouble))
	}
	return exitWith(r.Status, nil)
}

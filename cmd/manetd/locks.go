package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"manetd/client"
)

func locksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locks [NAME]",
		Short: "List holders and waiters; define, release and recover locks",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listing, err := connect(cmd).Locks(cmd.Context(), strings.Join(args, ""))
			if err != nil {
				return err
			}
			if len(args) == 1 && len(listing.Locks) == 0 && !wantsJSON(cmd) {
				cmd.PrintErrln("No lock named", args[0], "is defined or in use.")
			}
			if len(listing.Missing) > 0 && !wantsJSON(cmd) {
				cmd.PrintErrln("No answer from", safe(strings.Join(listing.Missing, ", "))+", so this list may be incomplete.")
			}
			return show(cmd, listing, func(t *table) { lockTable(t, listing.Locks) })
		},
	}
	cmd.AddCommand(defineCommand(), releaseCommand(), recoverSlotCommand(), watchLockCommand(),
		slotServiceCommand("disable", "Take a slot out of service; a holder keeps it until it lets go", false),
		slotServiceCommand("enable", "Put a slot back in service", true))
	return cmd
}

func lockTable(t *table, locks []client.LockInfo) {
	t.row("LOCK", "MODE", "ALGORITHM", "SLOT", "STATE", "NODE", "FENCE", "FOR", "NOTE")
	waiters := 0
	for _, l := range locks {
		waiters += len(l.Waiters)
		for slot := range l.Slots {
			state, h := slotState(l, slot)
			fence, held := "", ""
			if h.Fence != 0 {
				fence, held = fmt.Sprint(h.Fence), heldFor(h)
			}
			t.row(l.Name, l.Mode, l.Algorithm, slot, state, h.Node, fence, held, h.Note)
		}
	}
	if waiters == 0 {
		return
	}
	t.row()
	t.row("LOCK", "WAITER", "SLOT", "PRIORITY", "FOR", "NOTE", "WHY")
	for _, l := range locks {
		for _, w := range l.Waiters {
			slot := "any"
			if w.Slot != nil {
				slot = fmt.Sprint(*w.Slot)
			}
			t.row(l.Name, w.Node, slot, w.Priority, tenths(w.WaitedMS), w.Note, w.Reason)
		}
	}
}

// slotState describes a slot. The holder of a free one has only the node with its token.
func slotState(l client.LockInfo, slot int) (state string, h client.LockHolder) {
	state = "free"
	if slices.Contains(l.Unseen, slot) {
		state = "unseen"
	}
	if i := slices.IndexFunc(l.Idle, func(t client.LockToken) bool { return t.Slot == slot }); i >= 0 {
		h.Node = l.Idle[i].Node
	}
	if i := slices.IndexFunc(l.Holders, func(h client.LockHolder) bool { return h.Slot == slot }); i >= 0 {
		state, h = "held", l.Holders[i]
		if h.Away {
			state = "held, away"
		}
	}
	if slices.Contains(l.OutOfService, slot) {
		state = strings.TrimPrefix(state+", out of service", "free, ")
	}
	return state, h
}

func heldFor(h client.LockHolder) string {
	text := "?"
	if h.HeldMS != 0 || !h.Away {
		text = tenths(h.HeldMS)
	}
	if h.ExpectMS != 0 {
		text += " of " + tenths(h.ExpectMS)
	}
	return text
}

func tenths(ms int64) string {
	return (time.Duration(ms) * time.Millisecond).Round(100 * time.Millisecond).String()
}

func watchLockCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch NAME",
		Short: "Print a lock's holders, and again whenever they change",
		Long:  "Print a lock's holders, and again whenever they change. With one slot, the holder is an elected leader.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := untilSignal(cmd)
			defer cancel()
			lines, err := connect(cmd).WatchLock(ctx, args[0])
			if err != nil {
				return err
			}
			defer lines.Close()
			for {
				line, err := lines.Next()
				switch {
				case ctx.Err() != nil:
					return nil
				case errors.Is(err, io.EOF):
					return errors.New("the daemon ended the watch")
				case err != nil:
					return err
				}
				if err := show(cmd, line, func(t *table) { t.row(describeHolders(line)) }); err != nil {
					return err
				}
			}
		},
	}
}

func describeHolders(line client.LockHolders) string {
	if line.Event == "gap" {
		return "some changes were missed"
	}
	if len(line.Holders) == 0 {
		return "nobody"
	}
	var parts []string
	for _, h := range line.Holders {
		part := fmt.Sprintf("%s slot=%d fence=%d", h.Node, h.Slot, h.Fence)
		if h.Note != "" {
			part += fmt.Sprintf(" note=%q", h.Note)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

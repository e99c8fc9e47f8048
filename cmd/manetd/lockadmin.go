package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"manetd/client"
)

// outcome is what a command that changes something prints under --json.
type outcome struct {
	Result string `json:"result"`
}

// finish reports a change, unless it failed.
func finish(cmd *cobra.Command, err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	text := fmt.Sprintf(format, args...)
	return show(cmd, outcome{text}, func(t *table) { t.row(text) })
}

func defineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "define NAME",
		Short: "Fix a lock's slots, mode and algorithm",
		Long:  "Fix a lock's slots, mode and algorithm. The lock then persists, and can be defined anew while nobody holds it.",
		Example: "  manetd locks define pad --slots 3 --mode sticky\n" +
			"  manetd locks define corridor --mode roaming --home gate",
		Args: cobra.ExactArgs(1),
	}
	var def client.LockDefinition
	cmd.Flags().IntVar(&def.Slots, "slots", 1, "how many may hold it at once")
	cmd.Flags().StringVar(&def.Mode, "mode", "", "leased, sticky or roaming (default: the mode that it has, or leased)")
	cmd.Flags().StringVar(&def.Algorithm, "algorithm", "", "what decides who goes next: krlf (default), krl, ring, permission, proxy, or proxy-2 to proxy-4")
	cmd.Flags().StringVar(&def.Home, "home", "", "the `node` that idle roaming tokens return to")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkSlots(cmd, def.Slots); err != nil {
			return err
		}
		err := connect(cmd).DefineLock(cmd.Context(), args[0], def)
		return finish(cmd, err, "defined %s with slots=%d", args[0], def.Slots)
	}
	return cmd
}

// slotCommand makes a command that takes a lock and perhaps one of its slots,
// as a second argument or as --slot.
func slotCommand(verb, short string, run func(cmd *cobra.Command, name string, slot *int) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME [SLOT]", Short: short, Args: cobra.RangeArgs(1, 2)}
	flag := slotFlag(cmd, "slot `N`, in place of the argument")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		slot := flag()
		if len(args) == 2 {
			n, err := strconv.Atoi(args[1])
			if err != nil || slot != nil {
				return exitWith(exitUsage, fmt.Errorf("slot %q: give one slot, by its number from 'manetd locks'", args[1]))
			}
			slot = &n
		}
		return run(cmd, args[0], slot)
	}
	return cmd
}

// findSlot looks a lock up. Its slot needs no naming if there is only one.
func findSlot(cmd *cobra.Command, name string, slot *int) (client.LockInfo, int, error) {
	listing, err := connect(cmd).Locks(cmd.Context(), name)
	if err != nil {
		return client.LockInfo{}, 0, err
	}
	if name == "" || len(listing.Locks) != 1 {
		return client.LockInfo{}, 0, fmt.Errorf("there is no lock %q: see 'manetd locks'", name)
	}
	l := listing.Locks[0]
	switch {
	case slot == nil && l.Slots == 1:
		return l, 0, nil
	case slot == nil || *slot < 0 || *slot >= l.Slots:
		return l, 0, exitWith(exitUsage, fmt.Errorf("lock %s has slots 0 to %d: name one of them with --slot", name, l.Slots-1))
	}
	return l, *slot, nil
}

func releaseCommand() *cobra.Command {
	return slotCommand("release", "Free this node's sticky or roaming slots of a lock", func(cmd *cobra.Command, name string, slot *int) error {
		// Under `manetd lock`, a command releases its own slot and is not stopped for it.
		if own, err := strconv.Atoi(os.Getenv("MANETD_SLOT")); err == nil && os.Getenv("MANETD_LOCK") == name && (slot == nil || *slot == own) {
			return finish(cmd, connect(cmd).ReleaseOwn(cmd.Context(), name, own), "released slot %d of %s", own, name)
		}
		if slot == nil {
			return finish(cmd, connect(cmd).ReleaseAll(cmd.Context(), name), "released %s", name)
		}
		return finish(cmd, connect(cmd).Release(cmd.Context(), name, *slot), "released slot %d of %s", *slot, name)
	})
}

func slotServiceCommand(verb, short string, inService bool) *cobra.Command {
	return slotCommand(verb, short, func(cmd *cobra.Command, name string, slot *int) error {
		_, n, err := findSlot(cmd, name, slot)
		if err == nil {
			err = connect(cmd).SetSlotService(cmd.Context(), name, n, inService)
		}
		return finish(cmd, err, "%sd slot %d of %s", verb, n, name)
	})
}

func recoverSlotCommand() *cobra.Command {
	var confirm func(string) error
	cmd := slotCommand("recover", "Free another node's sticky slot, or replace a lost roaming token", func(cmd *cobra.Command, name string, slot *int) error {
		l, n, err := findSlot(cmd, name, slot)
		if err != nil {
			return err
		}
		if l.Mode == "leased" {
			return fmt.Errorf("lock %s is leased, so a lost slot comes back by itself within seconds: there is nothing to recover", name)
		}
		if err := confirm(recoveryRisk(l, n)); err != nil {
			return err
		}
		return finish(cmd, connect(cmd).RecoverSlot(cmd.Context(), name, n), "recovered slot %d of %s", n, name)
	})
	confirm = confirmFlag(cmd)
	return cmd
}

func recoveryRisk(l client.LockInfo, slot int) string {
	state, h := slotState(l, slot)
	if h.Node != "" {
		state += ", at " + h.Node
	}
	risk := "This frees it without its owner's word. If the owner still occupies the resource, the next holder will meet it there."
	if l.Mode == "roaming" {
		risk = "This makes a new token. If the old one still exists out of reach, its node goes on granting the slot until it hears of this."
	}
	return fmt.Sprintf("Slot %d of %s is %s.\n%s\nThe risk is two holders at once, told apart only by their fences. Make sure that the old one is gone.",
		slot, l.Name, state, risk)
}

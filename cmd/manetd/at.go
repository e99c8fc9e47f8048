package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"manetd/client"
)

const (
	// lastLook is how long before the instant the daemon is asked for the last time.
	lastLook = 250 * time.Millisecond
	// spinFor covers the kernel's slack in waking a sleeper.
	spinFor = 300 * time.Microsecond
)

func atCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "at TIME -- CMD [ARG...]",
		Short: "Start a command at a mesh time",
		Long: "Start a command at a mesh time. Give the same TIME on many nodes, and they start together.\n" +
			"TIME is a date with its zone (2030-01-02T15:04:05.5Z), Unix seconds or nanoseconds, or +DURATION from now on this node.\n" +
			"The command replaces this process. Nothing is started if the node is not synchronized or the time has passed.",
		Example: "  t=$(manetd time --in 10s)\n  for host in n1 n2 n3; do ssh $host manetd at $t -- take-photo & done",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); len(args) < 2 || dash != 1 {
				return errors.New("give a time, then --, then the command")
			}
			_, err := parseInstant(args[0], time.Time{})
			return err
		},
	}
	maxLate := cmd.Flags().Duration("max-late", 100*time.Millisecond, "start nothing if this process is held up for so `long` past the time")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		program, err := exec.LookPath(args[1])
		if err != nil {
			return exitWith(127, err)
		}
		daemon, env := connect(cmd), os.Environ()
		due, err := approach(cmd.Context(), daemon, args[0])
		if err != nil {
			return err
		}
		if late := sleepUntil(due); late > *maxLate {
			return fmt.Errorf("woke %v after %s, so nothing was started: raise --max-late if late is better than never", late.Round(time.Microsecond), args[0])
		}
		return exitWith(126, fmt.Errorf("starting %s: %w", program, syscall.Exec(program, args[1:], env)))
	}
	return cmd
}

// approach waits until the instant is near, and returns it on CLOCK_BOOTTIME.
// It keeps asking, since mesh time is steered meanwhile and may step.
func approach(ctx context.Context, daemon *client.Client, text string) (int64, error) {
	t, err := daemon.Time(ctx)
	if err != nil {
		return 0, err
	}
	instant, err := parseInstant(text, t.Mesh())
	switch {
	case err != nil:
		return 0, err
	case !t.Synchronized:
		return 0, errNoMeshTime
	case !instant.After(t.Mesh()):
		return 0, fmt.Errorf("%s is already past: mesh time is %s, which is %v later; 'manetd time --in 10s' prints a time to come",
			text, t.Mesh().Format(instantLayout), t.Mesh().Sub(instant).Round(time.Microsecond))
	}
	for t.Until(instant) > 2*lastLook {
		sleepUntil(t.BoottimeNS + int64(min(t.Until(instant)-lastLook, 2*time.Second)))
		if t, err = daemon.Time(ctx); err != nil {
			return 0, err
		}
	}
	if !t.Synchronized {
		return 0, errNoMeshTime
	}
	return t.BoottimeNS + int64(t.Until(instant)), nil
}

// sleepUntil waits for a time on CLOCK_BOOTTIME, and returns by how much it missed.
func sleepUntil(boottime int64) time.Duration {
	nearly := unix.NsecToTimespec(boottime - int64(spinFor))
	for {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // cannot fail
		if now.Nano() >= boottime {
			return time.Duration(now.Nano() - boottime)
		}
		if now.Nano() < nearly.Nano() {
			_ = unix.ClockNanosleep(unix.CLOCK_BOOTTIME, unix.TIMER_ABSTIME, &nearly, nil) // a signal only means another round
		}
	}
}

// parseInstant reads the forms that the help lists, and what date(1) prints with -Ins or --rfc-3339.
func parseInstant(text string, now time.Time) (time.Time, error) {
	clean := strings.TrimSpace(text)
	if d, err := time.ParseDuration(clean); err == nil && strings.HasPrefix(clean, "+") {
		return now.Add(d), nil
	}
	if m := regexp.MustCompile(`^@?(\d{1,10}(?:\.\d+)?)$|^(\d{19})$`).FindStringSubmatch(clean); m != nil {
		number := m[1] + "s"
		if m[1] == "" {
			number = m[2] + "ns"
		}
		if d, err := time.ParseDuration(number); err == nil {
			return time.Unix(0, int64(d)), nil
		}
	}
	date := strings.Replace(strings.ToUpper(clean), " ", "T", 1)
	if t, err := time.Parse(time.RFC3339, date); err == nil {
		return t, nil
	}
	if _, err := time.Parse("2006-01-02T15:04:05", date); err == nil {
		return time.Time{}, fmt.Errorf("%q has no zone, so it could mean another instant on each node: end it with Z or an offset like +02:00", text)
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write it like 2030-01-02T15:04:05.5Z, 1893596645.5 (Unix seconds) or +10s", text)
}

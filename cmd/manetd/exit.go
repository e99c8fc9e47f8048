package main

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses that all commands share.
const (
	exitFailure = 1
	exitUsage   = 2
	exitConfig  = 78 // EX_CONFIG of sysexits.h
)

type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

// exitWith makes the program end with a status. A nil cause prints nothing.
func exitWith(status int, cause error) error { return &exitError{status, cause} }

// untilSignal returns a context that ends on SIGINT or SIGTERM.
func untilSignal(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
}

package krlf_test

import (
	"testing"

	"manetd/internal/lock/krlf"
	"manetd/internal/lock/locktest"
)

func TestForwardingConforms(t *testing.T) { locktest.Conform(t, krlf.Forwarding()) }

func TestReversalConforms(t *testing.T) { locktest.Conform(t, krlf.Reversal()) }

package ring_test

import (
	"testing"

	"manetd/internal/lock/locktest"
	"manetd/internal/lock/ring"
)

func TestConforms(t *testing.T) { locktest.Conform(t, ring.Algorithm()) }

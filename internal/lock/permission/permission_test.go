package permission_test

import (
	"testing"

	"manetd/internal/lock/locktest"
	"manetd/internal/lock/permission"
)

func TestConforms(t *testing.T) { locktest.Conform(t, permission.Algorithm()) }

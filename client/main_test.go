package client_test

import (
	"testing"

	"manetd/internal/testbed/labtest"
)

// The examples run on node a.
func TestMain(m *testing.M) { labtest.MainWithMesh(m, "a-b b-c") }

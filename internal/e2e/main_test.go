// Package e2e tests real daemons in the lab. The tests share one package so that
// manetd is built once.
package e2e

import (
	"testing"

	"manetd/internal/testbed/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

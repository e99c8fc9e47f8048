// Package e2e tests real daemons in the lab. The tests share one package so that
// manetd is built once.
package e2e

import (
	"flag"
	"testing"

	"manetd/internal/testbed/labtest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the default is the number of CPUs, but these tests mostly wait
	labtest.Main(m)
}

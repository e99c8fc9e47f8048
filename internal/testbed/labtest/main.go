// Package labtest gives a test a mesh of real daemons. It needs no root.
//
//	func TestMain(m *testing.M) { labtest.Main(m) }
//
//	func TestPing(t *testing.T) {
//		mesh := labtest.Start(t, "a-b b-c")
//		mesh.Ready()
//		mesh.CLI("a", "ping", "c")
//	}
package labtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

// binaryEnv names a manetd to test instead of one built from this tree.
const binaryEnv = "MANETD_TEST_BINARY"

var errNoSandbox = errors.New("this package's TestMain does not call labtest.Main")

// Main builds manetd, runs the package's tests in a sandbox, and exits. Where no
// sandbox can be made, the tests run outside and those that need one are skipped.
func Main(m *testing.M) { os.Exit(run(m.Run)) }

func run(tests func() int) int {
	if os.Getenv(binaryEnv) == "" {
		dir, err := os.MkdirTemp("", "labtest")
		if err == nil {
			defer os.RemoveAll(dir)
			err = build(filepath.Join(dir, "manetd"))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "build manetd:", err)
			return 1
		}
	}
	code, inside, err := sandbox.Fork()
	if errNoSandbox = err; inside || err != nil {
		return tests()
	}
	return code
}

func build(path string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "manetd/cmd/manetd")
	cmd.Stderr = os.Stderr
	return errors.Join(cmd.Run(), os.Setenv(binaryEnv, path))
}

// Binary returns the path of the manetd under test.
func Binary() string { return os.Getenv(binaryEnv) }

// NeedSandbox ends a test that does not run in a sandbox. Start calls it.
func NeedSandbox(t testing.TB) {
	t.Helper()
	need.NoError(t, "namespaces", errNoSandbox)
}

// Package need lets a test say what it lacks. On a developer's machine the test
// is skipped with the reason. Under CI=true it fails, so that a green run never
// means that the test did not run.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Missing ends a test that cannot run without what, such as "root".
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s, and CI=true forbids skipping", what)
	}
	t.Skipf("needs %s", what)
}

// NoError ends the test if err, the result of trying what, is not nil.
func NoError(t testing.TB, what string, err error) {
	t.Helper()
	if err != nil {
		Missing(t, what+": "+err.Error())
	}
}

// Program returns the path of a program on PATH, or ends the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	NoError(t, "the program "+name, err)
	return path
}

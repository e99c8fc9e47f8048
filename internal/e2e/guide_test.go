package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

const guide = "new-service.md"

func TestTheGuideQuotesItsCodeTruly(t *testing.T) {
	var code string
	for _, file := range []string{"sos.go", "sos_test.go"} {
		text, err := os.ReadFile("../../examples/sos/" + file)
		succeed(t, err)
		code += string(text)
	}
	for _, block := range codeBlocks(t, guide, "go") {
		if !strings.Contains(code, block) {
			t.Errorf("examples/sos does not have:\n%s", block)
		}
	}
}

func TestTheGuideAddsAService(t *testing.T) {
	labtest.NeedSandbox(t)
	need.Program(t, "curl")
	need.Program(t, "nsenter")
	replace := map[string]string{"../sos/sos.go": "../../examples/sos/sos.go"}
	for _, block := range codeBlocks(t, guide, "diff") {
		head, changes, _ := strings.Cut(block, "\n")
		file := "../../" + strings.TrimPrefix(head, "--- ")
		replace[file] = filepath.Join(t.TempDir(), "changed.go")
		succeed(t, os.WriteFile(replace[file], []byte(addLines(t, file, changes)), 0o600))
	}
	binary := buildWithOverlay(t, replace) // before any parallel test, which the compiler would starve
	t.Parallel()

	u := newUser(t)
	succeed(t, os.Symlink(binary, filepath.Join(u.tmp, "manetd")))
	commands := codeBlocks(t, guide, "sh")
	_, afterBuild, _ := strings.Cut(commands[len(commands)-1], "go build ./cmd/manetd\n")
	expectText(t, u.shell(afterBuild), `["a"]`, "manetd_sos_callers 1", `manetd_air_bytes_total{service="sos"}`)
}

// addLines returns a file, which may be new, with each + line of the changes put
// after the line before it.
func addLines(t *testing.T, file, changes string) string {
	text, err := os.ReadFile(file)
	if !os.IsNotExist(err) {
		succeed(t, err)
	}
	lines, at := slices.Collect(strings.Lines(string(text))), 0
	for change := range strings.Lines(changes) {
		switch change[0] {
		case '+':
			lines, at = slices.Insert(lines, at, change[1:]), at+1
		case ' ':
			at = 1 + slices.IndexFunc(lines, func(line string) bool { return slices.Equal(strings.Fields(line), strings.Fields(change)) })
			if at == 0 {
				t.Fatalf("%s no longer has %q: bring docs/%s up to date", file, change, guide)
			}
		}
	}
	return strings.Join(lines, "")
}

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"manetd/internal/testbed/need"
)

// runExample runs an example as its README says to, but with the manetd under
// test, and checks that it prints lines that match the patterns, in order.
func runExample(t *testing.T, name string, patterns ...string) {
	t.Helper()
	need.Program(t, "bash")
	need.Program(t, "nsenter")
	script, err := filepath.Abs("../../examples/" + name + "/run.sh")
	succeed(t, err)
	u := newUser(t)
	out := u.shell(fmt.Sprintf(`MANETD=$0 %q`, script))
	rest := out
	for _, pattern := range patterns {
		found := regexp.MustCompile("(?m)" + pattern).FindStringIndex(rest)
		if found == nil {
			t.Fatalf("%q is missing, or out of order, in:\n%s", pattern, out)
		}
		rest = rest[found[1]:]
	}
	labs, _ := filepath.Glob(u.tmp + "/*/*.lab")
	scratch, _ := filepath.Glob(u.tmp + "/tmp.*")
	if len(labs)+len(scratch) > 0 {
		t.Errorf("the example left %v and %v behind", labs, scratch)
	}
}

func TestExamplePads(t *testing.T) {
	t.Parallel()
	runExample(t, "pads", `^d1: +landed`, `^d2: +landed`, `^d3: +waiting`, `held, away +d1`, `^d1: +left pad`,
		`^d3: +stalled`, `^d1: +landed`, `^d3: +cannot land: refused: fence \d+ is older`)
}

func TestExampleLeader(t *testing.T) {
	t.Parallel()
	const leads = `^[abc]: +leading`
	runExample(t, "leader", leads, `is cut off`, `stopped leading`, leads, `is killed`, `stopped leading`, leads, `is the third leader`)
}

func TestExampleGasLeak(t *testing.T) {
	t.Parallel()
	decisions := exec.Command(need.Program(t, "python3"), "-B", "-m", "unittest")
	decisions.Dir = "../../examples/gasleak"
	if out, err := decisions.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	runExample(t, "gasleak", `reporting in mesh time`, `all clear`, `the whole site: (weak|\w+_subset)`, `EVACUATE`,
		`within \d hops: atomic,`, `contain the leak at s2`, `the gas reached s1 \d+ ms later`)
}

// codeBlocks returns the fenced blocks in one language of a page in docs.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	succeed(t, err)
	for _, match := range regexp.MustCompile("(?s)\n```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return blocks
}

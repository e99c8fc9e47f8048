package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|console)\n.*?^```$|(?:^    [^\n]*\n)+")
	anyBlock   = regexp.MustCompile("(?ms)^```.*?^```$")
	simSpan    = regexp.MustCompile("`(manetd sim [^`A-Z…]*)`") // with no placeholder
	invocation = regexp.MustCompile(`(?:^|\(|; |\$host )manetd [a-z]`)
	// These need root, systemd or arguments, or have a test of their own.
	notRun   = regexp.MustCompile(`^manetd demo|\[--`)
	ownTests = []string{"install.md", "new-service.md", "performance.md"}
)

// shownCommands returns the lines of a page that run manetd, in order, and then the simulations that its text names.
func shownCommands(page string) (lines []string) {
	for _, block := range shellBlock.FindAllString(page, -1) {
		for line := range strings.Lines(block) {
			line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "$ "), " &")
			if invocation.MatchString(line) && !notRun.MatchString(line) {
				lines = append(lines, strings.ReplaceAll(line, "…", "--key-file mesh.key"))
			}
		}
	}
	for _, span := range simSpan.FindAllStringSubmatch(anyBlock.ReplaceAllString(page, ""), -1) {
		if line := strings.ReplaceAll(span[1], "\n", " "); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// readers makes what the docs take their reader to have.
const readers = `
	for program in charge drive-through land my-program take-off take-photo; do ln -s /bin/true $program; done
	ssh() { shift; "$@"; }
	poweroff() { manetd leave --cancel; }
	echo '{}' >plan.json
	printf '$node_(%d) set X_ %d\n$node_(%d) set Y_ 0\n' 0 0 0 1 90 1 >walk.ns_movements
	echo '$ns_ at 0 "$node_(1) setdest 90 50 10"' >>walk.ns_movements
	cp walk.ns_movements city.ns_movements
	(umask 077; manetd keygen >mesh.key)
	for key in battery bricks gas wind; do manetd set $key 12; done
`

// follow runs lines on node a, and returns those in which manetd failed, and all that was printed.
func follow(t *testing.T, m *labtest.Mesh, lines []string) (failed, printed string) {
	dir, err := os.MkdirTemp(sandbox.Scratch(), "")
	succeed(t, err)
	here, err := os.Getwd()
	succeed(t, err)
	succeed(t, os.Symlink(here+"/../../configs", dir+"/configs"))
	cmd := m.Node("a").Command("sh", "-c", `PATH=$0:$PWD:$PATH`+readers+strings.Join(lines, "\n")+"\nwait; $REAL lab down; true", here+"/testdata/docs")
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "REAL="+labtest.Binary(), "TMPDIR="+dir)
	shell := m.SpawnCmd("a", cmd)
	for end := time.Now().Add(3 * labtest.Patience); !shell.Ended() && time.Now().Before(end); { // a page is many waits
		time.Sleep(20 * time.Millisecond)
	}
	r := shell.Wait()
	if r.Code != 0 || strings.Contains(r.Stderr, ": not found") {
		t.Fatalf("the shell could not follow the page:\n%s", r.Stderr)
	}
	text, _ := os.ReadFile(dir + "/failed") // absent if none did
	return string(text), r.Stdout + r.Stderr
}

func TestCommandsInTheDocsWork(t *testing.T) {
	t.Parallel()
	need.Program(t, "nsenter")
	pages, _ := filepath.Glob("../../docs/*.md") // the pattern is sound
	for _, path := range append(pages, "../../README.md") {
		text, err := os.ReadFile(path)
		succeed(t, err)
		page, lines := filepath.Base(path), shownCommands(string(text))
		if len(lines) == 0 || slices.Contains(ownTests, page) {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			m := labtest.Start(t, "a-b a-c a-n7 a-n8 a-gate", labtest.Set("nodes.voters=a,b,c"))
			m.Ready()
			switch page {
			case "time.md":
				awaitTime(t, m, "a", "b")
			case "voters.md":
				m.Kill("b")
				m.Kill("c")
				expectProblem(m, "a", "no_quorum") // its lease may end while it still leads, and a leader refuses to recover
			}
			if failed, printed := follow(t, m, lines); failed != "" {
				t.Errorf("these failed:\n%s\nThe page printed:\n%s", failed, printed)
			}
		})
	}
}

func TestAWrongCommandInTheDocsIsNoticed(t *testing.T) {
	t.Parallel()
	m := labtest.Start(t, "a")
	m.Formed()
	lines := shownCommands("    $ manetd status\n    Name  a\n\n```sh\nmanetd ping nobody\nmanetd subscribe 'no such name' &\n```\nSee `manetd sim run --set radio.los=1`.")
	if failed, printed := follow(t, m, lines); len(lines) != 4 || strings.Count(failed, "\n") != 3 {
		t.Errorf("of %q, these failed:\n%s\n%s", lines, failed, printed)
	}
}

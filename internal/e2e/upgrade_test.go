package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/lease"
	"manetd/internal/testbed/labtest"
)

// nextRelease is how the next release differs from this one: it has a new message,
// and its tokens carry a new field. Each text is inserted before its mark.
var nextRelease = []struct{ file, mark, text string }{
	{"../node/node.go", "\treturn n, nil\n", "n.greet()\n"},
	{"../lease/slot/handoff.go", "\tswitch {\n\tcase l.Mode != Roaming && out.wait", "w.Bytes([]byte(s.env.Name))\n"},
	{"../lease/slot/handoff.go", "\tif r.Err() != nil || l == nil || n >= l.Slots",
		`if r.More() { s.env.Log.Info("a token signed by " + r.Text()) } else { s.env.Log.Info("an unsigned token") }` + "\n"},
}

// buildNextRelease leaves the tree as it is, by giving the compiler an overlay.
func buildNextRelease(t *testing.T) string {
	dir := t.TempDir()
	replace := map[string]string{"../node/greeting.go": "testdata/next/greeting.go"}
	for _, edit := range nextRelease {
		source, err := os.ReadFile(cmp.Or(replace[edit.file], edit.file))
		succeed(t, err)
		if strings.Count(string(source), edit.mark) != 1 {
			t.Fatalf("%s no longer has %q just once: change the mark in nextRelease", edit.file, edit.mark)
		}
		replace[edit.file] = filepath.Join(dir, filepath.Base(edit.file))
		succeed(t, os.WriteFile(replace[edit.file], []byte(strings.Replace(string(source), edit.mark, edit.text+edit.mark, 1)), 0o600))
	}
	return buildWithOverlay(t, replace)
}

// buildWithOverlay builds a manetd in which each key's file has its value's content.
func buildWithOverlay(t *testing.T, replace map[string]string) string {
	dir := t.TempDir()
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "manetd")
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	succeed(t, err)
	succeed(t, os.WriteFile(overlay, text, 0o600))
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlay, "-ldflags=-w", "-o", binary, "manetd/cmd/manetd")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building a changed manetd: %v\n%s", err, out)
	}
	return binary
}

func TestRollingUpgradeUnderLockLoad(t *testing.T) {
	labtest.NeedSandbox(t)
	next := buildNextRelease(t) // before any parallel test, which the compiler would starve
	m := startLocks(t, labtest.Set("radio.loss=0.05"))
	load := m.startLoad(true)
	load.awaitEveryNode()
	logged := func(node, text string) {
		m.Until(fmt.Sprintf("%s logs %q", node, text), func() bool { return strings.Contains(m.Node(node).Log(), text) })
	}
	for _, name := range []string{"x", "y", "a", "b", "c"} {
		m.ok(m.Node(name).Stop())
		m.Node(name).Daemon.Binary = next
		m.Restart(name)
		m.Ready()
		load.awaitProgress()
		load.awaitEveryNode()
		if name == "y" { // x and y are new, and all between them are old
			logged("y", "greeted by x by flood")
			logged("y", "greeted by x by route")
			logged("x", "an unsigned token")
			page, err := m.Client("a").Metrics(m.Context(), "")
			m.ok(err)
			if !regexp.MustCompile(`drops_total{cause="unknown_kind"} [1-9]`).MatchString(page) || !strings.Contains(page, `drops_total{cause="malformed"} 0`) {
				t.Errorf("an old node should skip unknown messages, and find none malformed:\n%s", page)
			}
		}
	}
	logged("a", "greeted by x by link")
	logged("a", "a token signed by")
	load.finish()
	vacant := load.longestVacancy()
	t.Log("the longest that any lock had no holder:", vacant.Round(time.Millisecond))
	if vacant > 2*lease.Length { // longer than even a crash would explain
		t.Error("that is a stall")
	}
}

// awaitEveryNode waits until every node has been granted a leased lock anew.
func (l *lockLoad) awaitEveryNode() {
	l.m.t.Helper()
	since := client.Boottime()
	for _, n := range l.m.Nodes {
		l.m.Until(n.Name+" is granted a lock", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return slices.ContainsFunc(l.tenures, func(t tenure) bool { return t.node == n.Name && t.lock == "one" && t.granted > since })
		})
	}
}

// longestVacancy is for a load that has finished.
func (l *lockLoad) longestVacancy() (longest time.Duration) {
	slices.SortFunc(l.tenures, func(a, b tenure) int { return cmp.Compare(a.granted, b.granted) })
	last := map[string]time.Duration{}
	for _, t := range l.tenures {
		longest = max(longest, t.granted-cmp.Or(last[t.lock], t.granted))
		last[t.lock] = max(last[t.lock], t.ended)
	}
	return longest
}

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

// user runs manetd as somebody who is not root, with a TMPDIR of their own.
type user struct {
	t   *testing.T
	tmp string
}

func newUser(t *testing.T) user {
	labtest.NeedSandbox(t)
	tmp, err := os.MkdirTemp(sandbox.Scratch(), "")
	if err != nil {
		t.Fatal(err)
	}
	return user{t, tmp}
}

// shell runs a script as uid 1000 of a new user namespace, with no capability,
// and returns all that it printed. $0 is manetd.
func (u user) shell(script string) string {
	u.t.Helper()
	return u.shellAs(1000, script)
}

func (u user) shellAs(uid int, script string) string {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), 3*labtest.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", `manetd() { "$0" "$@"; }; `+script, labtest.Binary())
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.tmp, append(os.Environ(), "TMPDIR="+u.tmp), time.Second
	mapping := []syscall.SysProcIDMap{{ContainerID: uid, HostID: 0, Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping}
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v, after printing:\n%s", err, out)
	}
	return string(out)
}

func expectText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestLabUpExecDownWithoutRoot(t *testing.T) {
	t.Parallel()
	need.Program(t, "nsenter")
	u := newUser(t)
	out := u.shell(`
		trap 'manetd lab down' EXIT
		manetd lab up --graph 'a-b b-c'
		manetd lab up || echo "twice: $?"
		manetd lab exec c -- manetd lock door -- sh -c 'echo "locked on $MANETD_LAB_NODE"'
		manetd lab exec a -- sh -c 'exit 7' || echo "status: $?"
		manetd lab exec z -- true || true
		manetd lab exec a -- manetd lab cut b c
		manetd lab freeze a
		manetd lab status --json >status
		mkfifo started
		"$0" lab exec b -- sh -c 'echo >started; exec sleep 600' &
		read -r _ <started
		manetd lab down
		wait $! || echo "resident: $?"
		manetd lab status || true`)
	expectText(t, out, "is up already", "twice: 1", "locked on c", "status: 7", `no node "z"`, "resident: 137", "is not up")

	var status lab.Status
	text, _ := os.ReadFile(filepath.Join(u.tmp, "status"))
	if err := json.Unmarshal(text, &status); err != nil || status.Nodes[0].State != lab.Frozen || len(status.Nodes[2].Links) != 0 {
		t.Errorf("want a frozen and c cut off, got %s, %v", text, err)
	}
	if left, _ := filepath.Glob(filepath.Join(u.tmp, "manetd-lab-*", "*")); len(left) > 0 {
		t.Errorf("the lab left %v", left)
	}
}

const crashUnderLoad = `
settle = "3s"
duration = "6s"
grace = "12s"
[movement]
graph = "a-b b-c c-d"
[nodes]
voters = ["a", "b", "c"]
[lock]
rate = 3
[broadcast]
rate = 3
[[fault]]
kind = "crash"
nodes = ["d"]
at = "2s"
for = "1s"
`

func TestLabRunPlaysAScenario(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.WriteFile(filepath.Join(u.tmp, "s.toml"), []byte(crashUnderLoad), 0o600); err != nil {
		t.Fatal(err)
	}
	out := u.shell("manetd lab run s.toml --json --logs logs")
	var report struct {
		Testbed                   string
		Nodes, Grants, Violations int
		Bytes                     map[string]float64 `json:"bytes_by_service"`
	}
	err := json.Unmarshal([]byte(out), &report)
	if err != nil || report.Testbed != "lab" || report.Nodes != 4 || report.Grants == 0 || report.Violations != 0 || len(report.Bytes) == 0 {
		t.Errorf("got %s, %v", out, err)
	}
	if log, _ := os.ReadFile(filepath.Join(u.tmp, "logs", "d.log")); strings.Count(string(log), "msg=running") != 2 {
		t.Errorf("d should have started twice, but logged:\n%s", log)
	}
}

func TestKilledLabTakesItsDaemonsAlongAndFreesItsName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	expectText(t, u.shell(`
		"$0" lab up --foreground --graph a-b & lab=$!
		until manetd lab status 2>&1 | grep -q "Every daemon"; do kill -0 $lab; sleep 0.1; done
		kill -KILL $lab
		for socket in "$TMPDIR"/manetd-lab-*/default.lab/?.sock; do
			while manetd status --socket "$socket" >/dev/null 2>&1; do sleep 0.1; done
			echo "gone: ${socket##*/}"
		done
		until manetd lab up --graph x-y --set nodes.voter_count=0; do sleep 0.1; done
		manetd lab down`), "gone: a.sock", "gone: b.sock", "Every daemon lists")
}

func TestDemoRunsRealDaemons(t *testing.T) {
	t.Parallel()
	expectText(t, newUser(t).shell("manetd demo"), "12 real daemons", "after the kill", "never had two holders")
}

func TestWithoutNamespacesDemoSimulatesAndLabNamesTheRemedy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The limit belongs to the user namespace that the shell runs in, and ends with it.
	out := u.shellAs(0, `echo 0 >/proc/sys/user/max_net_namespaces; manetd demo; ! manetd lab run`)
	expectText(t, out, "No real daemons", "sysctl", "times are simulated", "never had two holders", "'manetd sim run' takes")
}

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

const netnsScripts = "../../scripts/netns"

func TestScriptsPassShellcheck(t *testing.T) {
	t.Parallel()
	var scripts []string
	for _, pattern := range []string{"*.sh", "*/*.sh", "deb/p*", "../examples/*.sh", "../examples/*/*.sh"} {
		found, _ := filepath.Glob("../../scripts/" + pattern)
		scripts = append(scripts, found...)
	}
	cmd := exec.Command(need.Program(t, "shellcheck"), append([]string{"-x", "-P", "SCRIPTDIR"}, scripts...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

// runNetnsScripts runs a script with a /run of its own, the scripts on its PATH,
// and a tc that is the given shell code. $TC is the real one.
func runNetnsScripts(t *testing.T, tc, script string) string {
	t.Helper()
	labtest.NeedSandbox(t)
	need.Program(t, "ip")
	dir := t.TempDir()
	scripts, err := filepath.Abs(netnsScripts)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "tc"), []byte("#!/bin/sh\n"+tc), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(need.Program(t, "unshare"), "--mount", "timeout", "90", "bash", "-ec", "mount -t tmpfs tmpfs /run\n"+script)
	cmd.Dir, cmd.WaitDelay = dir, labtest.Patience
	cmd.Env = append(os.Environ(), "TC="+need.Program(t, "tc"), "MANETD="+labtest.Binary(), "PATH="+dir+":"+scripts+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after printing:\n%s", err, out)
	}
	return string(out)
}

// allOrNothing stands in for netem, which many kernels lack: a link passes all
// its frames or none. What netem itself does is for selfcheck.sh to measure.
const allOrNothing = `
case "$*" in
*-batch*) tee -a commands | sed -u 's/ handle [0-9]*: netem/ netem/; s/netem.* loss 100%$/blackhole/; s/netem.*/pfifo limit 1000/' | "$TC" "$@" ;;
esac`

func TestNetnsScriptsBuildAndRemoveATestbed(t *testing.T) {
	t.Parallel()
	out := runNetnsScripts(t, allOrNothing, `
		reaches() { on.sh "$1" manetd ping "$2" --count 1 --timeout 500ms 2>/dev/null; }
		up.sh 3
		up.sh 3 || echo "twice: $?"
		topology.sh 'n1-n2 n2-n3' --set radio.loss=0.1 --set radio.delay=5ms
		until reaches n1 n3 | grep hops=2; do sleep 0.1; done
		link.sh n1 n3 delay 1ms
		until reaches n1 n3 | grep hops=1; do sleep 0.1; done
		link.sh n1 n9 || true
		partition.sh n3
		reaches n1 n3 || echo parted
		heal.sh
		until reaches n1 n3; do sleep 0.1; done
		down.sh
		echo "left: $(ls -A /run/netns)$(ls -d /run/manetd* 2>/dev/null)."
		cat commands`)
	expectText(t, out, "twice: 1", "no host named 'n9'", "parted", "left: .",
		"dev p1 parent 1:2 handle 12: netem rate 0bit loss gemodel 0.000% 50.000% 100% 10.000% delay 5000us rate 6000000bit")
}

// Host 1 drives out of range after a second.
const drivingApart = `$node_(0) set X_ 0
$node_(0) set Y_ 0
$node_(1) set X_ 200
$node_(1) set Y_ 0
$ns_ at 0 "$node_(1) setdest 9000 0 50"`

func TestNetnsRunReplaysATraceAndCleansUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	out := runNetnsScripts(t, allOrNothing, `
		echo '`+drivingApart+`' >trace
		set -m # as at a prompt, so that Ctrl-C can go to the whole job
		run.sh --trace trace -- sleep 600 &
		until grep -qs gemodel commands && tail -n 1 commands | grep -q 'loss 100%$'; do sleep 0.1; done
		kill -INT -$!
		wait $! || echo "status: $?"
		echo "left: $(ls -A /run/netns)$(ls -d /run/manetd* 2>/dev/null)."`)
	expectText(t, out, "status: 130", "left: .")
}

func TestNetnsScriptsPointToTheLabWithoutNetem(t *testing.T) {
	t.Parallel()
	out := runNetnsScripts(t, "exit 2", `up.sh 3 || echo "status: $?, left: $(ls -A /run)."`)
	expectText(t, out, "no netem", "manetd lab", "status: 1, left: .")
}

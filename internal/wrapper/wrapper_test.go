package wrapper

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
	"manetd/internal/testbed/need"
)

// stubborn is a job with a grandchild that ignores TERM.
const stubborn = `echo guardian $PPID; sh -c 'trap "" TERM HUP INT QUIT; echo grandchild $$; exec sleep 60' & wait`

// escaping is a job whose grandchild also leaves the session and loses its parent.
const escaping = `echo guardian $PPID; (setsid sh -c 'trap "" TERM; echo grandchild $$; exec sleep 60' &); exec sleep 60`

func TestCommandGetsInputArgumentsAndDescriptors(t *testing.T) {
	t.Parallel()
	extra, feed, err := os.Pipe()
	must(t, err)
	_, _ = feed.WriteString("four\n")
	cmd := wrapped(`read a; read b <&4; echo "got $a $b $MANETD_FENCE $0"; echo sockets $(ls -l /proc/$$/fd | grep -c socket:); exit 42`)
	cmd.Args = append(cmd.Args, "caf\xe9")
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader("input\n"), []*os.File{extra}
	r := launch(t, cmd).grant(time.Minute)
	if got := r.read(r.out, "got "); got != "input four 7 caf\xe9" {
		t.Errorf("the command saw %q", got)
	}
	if got := r.read(r.out, "sockets "); got != "0" {
		t.Errorf("the command inherited %s of our sockets", got)
	}
	r.released()
	r.exits(42)
}

func TestCommandThatCannotRun(t *testing.T) {
	t.Parallel()
	launch(t, exec.Command(os.Args[0], "wrap", "no-such-program")).exits(StatusNotFound)
	launch(t, exec.Command(os.Args[0], "wrap", "/etc/passwd")).exits(StatusCannotRun)
}

func TestLeftoversAreStoppedBeforeTheSlotIsFreed(t *testing.T) {
	t.Parallel()
	r := launch(t, wrapped(`trap "" TERM; sleep 60 & echo grandchild $!; exit 3`)).grant(time.Minute)
	r.released(r.pid("grandchild"))
	r.exits(3)
}

func TestSignalsReachTheJob(t *testing.T) {
	t.Parallel()
	for _, sig := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := launch(t, wrapped("ulimit -c 0; "+stubborn)).grant(time.Minute)
			grandchild := r.pid("grandchild")
			must(t, r.cmd.Process.Signal(sig))
			r.released(grandchild)
			r.exits(Signalled(sig))
		})
	}
}

func TestJobEndsBeforeItsGrant(t *testing.T) {
	t.Parallel()
	const short, long = 2500 * time.Millisecond, time.Minute
	signal := func(sig unix.Signal, pids ...int) {
		for _, pid := range pids {
			_ = unix.Kill(pid, sig)
		}
	}
	cases := map[string]struct {
		lease  time.Duration
		fault  func(r *rig, wrapper, guardian int)
		status int
	}{
		"daemon frozen":    {short, func(*rig, int, int) {}, StatusLost},
		"lost":             {long, func(r *rig, _, _ int) { r.send(client.LockEvent{Event: client.LockLost}) }, StatusLost},
		"daemon killed":    {long, func(r *rig, _, _ int) { r.hangUp() }, StatusLost},
		"wrapper killed":   {long, func(_ *rig, w, _ int) { signal(unix.SIGKILL, -w) }, -1},
		"wrapper stopped":  {short, func(_ *rig, w, _ int) { signal(unix.SIGSTOP, -w) }, StatusLost},
		"guardian killed":  {long, func(_ *rig, _, g int) { signal(unix.SIGKILL, g) }, StatusLost},
		"guardian stopped": {short, func(_ *rig, _, g int) { signal(unix.SIGSTOP, g) }, StatusLost},
	}
	need.Program(t, "setsid")
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := launch(t, wrapped(escaping)).grant(c.lease)
			guardian, grandchild := r.pid("guardian"), r.pid("grandchild")
			c.fault(r, r.cmd.Process.Pid, guardian)
			r.released(grandchild)
			r.inTime()
			_ = r.cmd.Process.Signal(unix.SIGCONT)
			r.exits(c.status)
		})
	}
}

// hangUp ends the stream, but leaves the test able to see the other end close.
func (r *rig) hangUp() {
	raw, err := r.conn.SyscallConn()
	must(r.t, err)
	must(r.t, raw.Control(func(fd uintptr) { must(r.t, unix.Shutdown(int(fd), unix.SHUT_WR)) }))
}

func TestKernelKillsTheJobWhenNobodyElseCan(t *testing.T) {
	t.Parallel()
	for _, sig := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := launch(t, wrapped(stubborn)).grant(2500 * time.Millisecond)
			guardian, grandchild := r.pid("guardian"), r.pid("grandchild")
			until(t, "the tripwire is aimed", func() bool {
				info, _ := os.ReadFile("/proc/" + strconv.Itoa(guardian) + "/fdinfo/" + strconv.Itoa(connFloor+1))
				return strings.Contains(string(info), "20001") // O_ASYNC|O_WRONLY
			})
			must(t, r.cmd.Process.Signal(unix.SIGSTOP))
			until(t, "the wrapper stops", func() bool { return state(r.cmd.Process.Pid) == "T" })
			must(t, unix.Kill(guardian, sig))
			must(t, r.cmd.Process.Signal(sig))
			until(t, "the grandchild dies", func() bool { return !running(grandchild) })
			r.inTime()
		})
	}
}

func TestTermComesFirst(t *testing.T) {
	t.Parallel()
	r := launch(t, wrapped(`trap 'echo tidied; exit 0' TERM; echo ready; sleep 60 & wait`)).grant(2 * time.Second)
	r.read(r.out, "tidied")
	if early := r.expires - client.Boottime(); early > termLead {
		t.Errorf("TERM came %v before the expiry, which a renewal could still have moved", early)
	}
	r.exits(StatusLost)
}

func TestJobRunsOnWhileItsSlotIsValid(t *testing.T) {
	t.Parallel()
	t.Run("renewed under a stopped wrapper", func(t *testing.T) {
		t.Parallel()
		r := launch(t, wrapped(`echo ready; sleep 2`)).grant(2 * time.Second)
		r.read(r.out, "ready")
		must(t, r.cmd.Process.Signal(unix.SIGSTOP))
		r.promise(client.LockRenewed, time.Minute)
		r.released()
		must(t, r.cmd.Process.Signal(unix.SIGCONT))
		r.exits(0)
	})
	t.Run("sticky without its daemon", func(t *testing.T) {
		t.Parallel()
		r := launch(t, wrapped(`sleep 0.3`)).grant(0)
		r.hangUp()
		r.exits(0)
	})
}

func TestCommandNeverStartsWithoutAGrant(t *testing.T) {
	t.Parallel()
	silent := func(r *rig, status int) {
		r.exits(status)
		if out, _ := io.ReadAll(r.out); len(out) > 0 {
			t.Errorf("the command ran: %s", out)
		}
	}
	silent(launch(t, wrapped("echo ran")).grant(-time.Second), StatusNotGranted)

	r := launch(t, wrapped("echo ran"))
	r.read(r.asked, "asking")
	must(t, r.cmd.Process.Signal(unix.SIGINT))
	silent(r, Signalled(unix.SIGINT))
}

func TestAGrantThatIsNearlyOverWaitsForItsRenewal(t *testing.T) {
	t.Parallel()
	r := launch(t, wrapped("echo ran")).grant(termLead / 2)
	r.promise(client.LockRenewed, patience)
	r.read(r.out, "ran")
	r.exits(0)
}

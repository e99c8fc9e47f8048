package wrapper

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"manetd/internal/testbed/need"
)

// shell starts an interactive bash on a new terminal, where $WRAP is the wrapper.
func shell(t *testing.T) (r *rig, keys func(string)) {
	t.Parallel()
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	need.NoError(t, "a pseudo-terminal", err)
	must(t, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	must(t, err)
	slave, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer slave.Close()
	modes, err := unix.IoctlGetTermios(master, unix.TCGETS)
	must(t, err)
	modes.Lflag &^= unix.ECHO
	must(t, unix.IoctlSetTermios(master, unix.TCSETS, modes))
	screen := os.NewFile(uintptr(master), "screen")
	must(t, screen.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { screen.Close() })

	cmd := exec.Command(need.Program(t, "bash"), "--norc", "--noediting", "-ib")
	cmd.Env = append(os.Environ(), "WRAP="+os.Args[0]+" wrap", "HISTFILE=", "LC_ALL=C")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	r = launch(t, cmd)
	r.out = bufio.NewReader(screen)
	return r, func(text string) {
		_, err := screen.WriteString(text)
		must(t, err)
	}
}

func TestSuspendAndResumeAtATerminal(t *testing.T) {
	r, keys := shell(t)
	keys(`$WRAP sh -c 'echo job $$; read a; echo "read $a"; exit 5'` + "\n")
	job := r.grant(time.Minute).pid("job")
	keys("\x1a")
	r.read(r.out, "Stopped")
	if state(job) != "T" {
		t.Errorf("after Ctrl-Z the job's state is %q", state(job))
	}
	keys("fg; echo status $?\n")
	until(t, "the job resumes", func() bool { return state(job) != "T" })
	keys("hello\n")
	r.read(r.out, "read hello")
	r.read(r.out, "status 5")
}

func TestScriptGetsItsTerminalBack(t *testing.T) {
	r, keys := shell(t)
	keys(`sh -c '$WRAP true; echo after; read a; echo "read $a"'` + "\n")
	r.grant(time.Minute).read(r.out, "after")
	keys("hello\n")
	r.read(r.out, "read hello")
}

func TestCtrlCEndsTheScriptToo(t *testing.T) {
	r, keys := shell(t)
	keys(`sh -c '$WRAP sh -c "echo job \$\$; exec sleep 60"; sleep 60'` + "\n")
	job := r.grant(time.Minute).pid("job")
	keys("\x03")
	until(t, "the job ends", func() bool { return !running(job) })
	keys("echo status $?\n")
	r.read(r.out, "status 130")
}

func TestJobInAPipelineGetsTheTerminalOnAsking(t *testing.T) {
	r, keys := shell(t)
	keys(`$WRAP sh -c 'echo ready; read a; echo "read $a"' | cat` + "\n")
	r.grant(time.Minute).read(r.out, "ready")
	keys("hello\n")
	r.read(r.out, "read hello")
}

func TestBackgroundJobWaitsForTheTerminal(t *testing.T) {
	r, keys := shell(t)
	keys(`$WRAP sh -c 'read a; echo "read $a"' &` + "\n")
	r.grant(time.Minute).read(r.out, "Stopped")
	keys("fg\nhello\n")
	r.read(r.out, "read hello")
}

func TestSuspendedWaiterLeavesTheQueue(t *testing.T) {
	r, keys := shell(t)
	keys("$WRAP true\n")
	r.read(r.asked, "asking")
	keys("\x1a")
	r.read(r.asked, "leaving")
	r.read(r.out, "Stopped")
	keys("fg\n")
	r.read(r.asked, "asking")
}

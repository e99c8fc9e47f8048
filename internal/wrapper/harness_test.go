package wrapper

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
)

const patience = 10 * time.Second

func TestMain(m *testing.M) {
	GuardIfAsked()
	if len(os.Args) > 1 && os.Args[1] == "wrap" {
		os.Exit(wrap(os.Args[2:]))
	}
	os.Exit(m.Run())
}

// wrap is a lock command whose daemon is the test, at descriptor 3.
func wrap(args []string) int {
	unix.CloseOnExec(3)
	conn := os.NewFile(3, "lock")
	w, failed := New(args)
	if failed != nil {
		return failed.Status
	}
	grant, sig, _ := w.Wait(func(ctx context.Context) (*client.DetachedGrant, error) {
		fmt.Fprintln(conn, "asking")
		granted := make(chan *client.DetachedGrant, 1)
		go func() {
			g := &client.DetachedGrant{Conn: conn}
			lines := json.NewDecoder(conn)
			_ = lines.Decode(&g.Granted)
			g.Unread, _ = io.ReadAll(lines.Buffered())
			granted <- g
		}()
		select {
		case g := <-granted:
			return g, nil
		case <-ctx.Done():
			fmt.Fprintln(conn, "leaving")
			return nil, ctx.Err()
		}
	})
	if sig != nil {
		return Signalled(sig)
	}
	return w.Run(grant, []string{"MANETD_FENCE=7"}).Status
}

// rig is a wrapper at work, seen from the daemon's end.
type rig struct {
	t       *testing.T
	cmd     *exec.Cmd
	conn    *os.File
	asked   *bufio.Reader
	out     *bufio.Reader
	expires time.Duration
}

func wrapped(script string) *exec.Cmd { return exec.Command(os.Args[0], "wrap", "sh", "-c", script) }

// launch starts cmd, by default in a session of its own with its output piped.
func launch(t *testing.T, cmd *exec.Cmd) *rig {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	must(t, unix.SetNonblock(pair[0], true))
	far := os.NewFile(uintptr(pair[1]), "far")
	defer far.Close()
	r := &rig{t: t, cmd: cmd, conn: os.NewFile(uintptr(pair[0]), "daemon")}
	r.asked = bufio.NewReader(r.conn)
	must(t, r.conn.SetDeadline(time.Now().Add(patience)))
	cmd.ExtraFiles = append([]*os.File{far}, cmd.ExtraFiles...)
	if cmd.Stdout == nil {
		out, in, err := os.Pipe()
		must(t, err)
		defer in.Close()
		must(t, out.SetDeadline(time.Now().Add(patience)))
		cmd.Stdout, r.out = in, bufio.NewReader(out)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	must(t, cmd.Start())
	t.Cleanup(func() {
		r.conn.Close()
		_ = cmd.Process.Kill()
	})
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) send(e client.LockEvent) { must(r.t, json.NewEncoder(r.conn).Encode(e)) }

// promise sends an event that expires d from now, or never if d is 0.
func (r *rig) promise(event string, d time.Duration) {
	if d != 0 {
		r.expires = client.Boottime() + d
	}
	r.send(client.LockEvent{Event: event, ExpiresBoottimeNS: int64(r.expires)})
}

func (r *rig) grant(d time.Duration) *rig {
	r.t.Helper()
	r.read(r.asked, "asking")
	r.promise(client.LockGranted, d)
	return r
}

// read skips to the next line that holds want, and returns what follows it there.
func (r *rig) read(from *bufio.Reader, want string) string {
	r.t.Helper()
	for seen := ""; ; {
		line, err := from.ReadString('\n')
		if _, rest, ok := strings.Cut(line, want); ok {
			return strings.TrimSpace(rest)
		}
		if seen += line; err != nil {
			r.t.Fatalf("wanted %q, but got %q and then %v", want, seen, err)
		}
	}
}

// pid reads a line such as "job 123".
func (r *rig) pid(label string) int {
	r.t.Helper()
	pid, err := strconv.Atoi(r.read(r.out, label+" "))
	must(r.t, err)
	return pid
}

// released waits until the slot would pass on, when none of pids may be running.
func (r *rig) released(pids ...int) {
	r.t.Helper()
	_, err := io.Copy(io.Discard, r.asked)
	must(r.t, err)
	for _, pid := range pids {
		if running(pid) {
			r.t.Errorf("the slot was freed while process %d was running", pid)
		}
	}
}

func (r *rig) inTime() {
	r.t.Helper()
	if late := client.Boottime() - r.expires; late >= 0 {
		r.t.Errorf("the job was stopped %v after its grant expired", late)
	}
}

func (r *rig) exits(want int) {
	r.t.Helper()
	_ = r.cmd.Wait()
	if got := r.cmd.ProcessState.ExitCode(); got != want {
		r.t.Errorf("exit status %d (%v), want %d", got, r.cmd.ProcessState, want)
	}
}

func state(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	return rest[:min(1, len(rest))]
}

func running(pid int) bool { return !strings.Contains("ZX", state(pid)) }

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("timed out before %s", what)
		}
	}
}

// Package wrapper runs a command under a grant, and never past it.
//
// Three processes take part. The wrapper is the one that the user started: it
// passes on signals, the terminal and the exit status. Its child, the guardian,
// follows the lock's stream and stops the job in time. The job is the
// guardian's child, in a process group of its own.
//
// Wrapper and guardian both hold the lock's connection and adopt orphans, so
// when one dies the other clears up, and only then does the slot pass on. If
// both are killed or frozen, the kernel kills the job's group: see tripwire.
package wrapper

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
)

// Exit statuses that are not the command's own.
const (
	StatusNotGranted = 75
	StatusLost       = 76
	StatusCannotRun  = 126
	StatusNotFound   = 127
	statusSignal     = 128
)

// Result is how a command ended.
type Result struct {
	Status  int
	Trouble string // for the user, if the status is not the command's own
}

// Signalled returns the status with which shells report death by sig.
func Signalled(sig os.Signal) int { return statusSignal + int(sig.(syscall.Signal)) }

// orders is what the wrapper tells the guardian.
type orders struct {
	Path       string
	Args       [][]byte // JSON would mangle strings that are not UTF-8
	Granted    client.LockEvent
	Unread     []byte
	Conn       int
	Foreground bool
}

// report is a line from the guardian. One field is set.
type report struct {
	Started int // the job's process group
	Stopped syscall.Signal
	Ended   *Result
}

// Wrapper is a command that is ready to run.
type Wrapper struct {
	path      string
	args      []string
	signals   chan os.Signal
	inherited map[int]bool // children that this process had before it was a wrapper
}

// New finds the command and starts to catch signals. It comes before the wait
// for the lock, so that a misspelt command takes no slot.
func New(args []string) (*Wrapper, *Result) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return nil, cannotStart(err)
	}
	w := &Wrapper{path: path, args: args, signals: make(chan os.Signal, 16), inherited: map[int]bool{}}
	for _, pid := range descendants(nil) {
		w.inherited[pid] = true
	}
	catch(w.signals)
	signal.Notify(w.signals, unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH)
	return w, nil
}

// catch takes over the signals that would end this process. One that nohup
// had ignored stays ignored, for the job as well.
func catch(signals chan<- os.Signal) {
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM)
	if !signal.Ignored(unix.SIGHUP) {
		signal.Notify(signals, unix.SIGHUP)
	}
}

// Run runs the command, with env added to its environment, and returns once
// all of its processes are gone. It closes the grant's connection.
func (w *Wrapper) Run(grant *client.DetachedGrant, env []string) Result {
	defer grant.Conn.Close()
	tty := openTerminal()
	defer tty.close()
	guardian, reports, err := w.startGuardian(grant, env, tty.interactive())
	if err != nil {
		return Result{StatusCannotRun, fmt.Sprintf("cannot start the command's guardian: %v", err)}
	}
	job := jobControl{tty: tty}
	var signals <-chan os.Signal // they wait until there is a job to take them
	for {
		select {
		case sig := <-signals:
			job.pass(sig.(syscall.Signal))
		case r, alive := <-reports:
			switch {
			case !alive:
				w.clearUp(job.group)
				tty.takeFrom(job.group)
				return Result{StatusLost, "the command was killed, because its guardian was killed, or was paused until the grant ran out"}
			case r.Started != 0:
				job.group, signals = r.Started, w.signals
			case r.Stopped != 0:
				job.stopped(r.Stopped)
			case r.Ended != nil:
				_, _ = guardian.Wait() // it has said all that matters
				job.ended(r.Ended.Status)
				return *r.Ended
			}
		}
	}
}

// startGuardian runs this program again. The guardian inherits descriptors at
// numbers that were free, so that the user's own reach the job undisturbed.
func (w *Wrapper) startGuardian(grant *client.DetachedGrant, env []string, foreground bool) (*os.Process, <-chan report, error) {
	if err := adoptOrphans(); err != nil {
		return nil, nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(pair[1])
	unix.CloseOnExec(pair[0])
	control := os.NewFile(uintptr(pair[0]), "guardian")
	conn, err := unix.FcntlInt(grant.Conn.Fd(), unix.F_DUPFD, connFloor)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(conn)

	cmd := exec.Command("/proc/self/exe")
	cmd.Args = []string{guardianName, fmt.Sprint(pair[1])}
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // what hits the wrapper's group must miss it
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	o := orders{Path: w.path, Granted: grant.Granted, Unread: grant.Unread, Conn: conn, Foreground: foreground}
	for _, arg := range w.args {
		o.Args = append(o.Args, []byte(arg))
	}
	reports := make(chan report)
	go func() {
		defer close(reports)
		if json.NewEncoder(control).Encode(o) != nil {
			return
		}
		for lines := json.NewDecoder(control); ; {
			var r report
			if lines.Decode(&r) != nil {
				return
			}
			reports <- r
		}
	}()
	return cmd.Process, reports, nil
}

// clearUp kills what a dead guardian left, and waits until it is gone.
func (w *Wrapper) clearUp(group int) {
	for {
		left := signalJob(group, w.inherited, unix.SIGKILL)
		if childless := reap(func(int, unix.WaitStatus) {}); childless || left == 0 && len(w.inherited) > 0 {
			return
		}
		time.Sleep(killInterval)
	}
}

package wrapper

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"manetd/client"
)

// guardianName is the guardian's argv[0], which is also how it knows itself.
const guardianName = "manetd-guardian"

// How a job is stopped. The leads count back from the grant's expiry.
const (
	termLead     = client.StopMargin
	killLead     = 300 * time.Millisecond
	tripLead     = 150 * time.Millisecond
	grace        = termLead - killLead // from TERM to KILL, whatever the cause
	killInterval = 10 * time.Millisecond
	clockCheck   = 100 * time.Millisecond // Go's timers do not count suspend
)

// GuardIfAsked must be the first call of a program that uses Run. In a process
// that Run started it does the guardian's work, and does not return.
func GuardIfAsked() {
	if len(os.Args) != 2 || os.Args[0] != guardianName {
		return
	}
	fd, _ := strconv.Atoi(os.Args[1])
	unix.CloseOnExec(fd)
	control := os.NewFile(uintptr(fd), "wrapper")
	var o orders
	if json.NewDecoder(control).Decode(&o) != nil {
		os.Exit(StatusCannotRun) // the wrapper is dead already
	}
	unix.CloseOnExec(o.Conn)
	g := guardian{control: control, expires: time.Duration(o.Granted.ExpiresBoottimeNS)}
	result := g.run(o)
	// Closing would not be enough while a stopped wrapper has its copy open.
	_ = unix.Shutdown(o.Conn, unix.SHUT_RDWR)
	g.tell(report{Ended: &result})
	os.Exit(0)
}

type guardian struct {
	control *os.File
	trip    *tripwire
	group   int
	expires time.Duration // on CLOCK_BOOTTIME; 0 for a slot with no lease
	killAt  time.Duration // 0 until the job is being stopped
	exited  bool          // the command ended by itself, though it may have left children
	result  Result
}

// tell ignores failure: a dead wrapper is noticed by reading.
func (g *guardian) tell(r report) { _ = json.NewEncoder(g.control).Encode(r) }

func (g *guardian) run(o orders) Result {
	catch(make(chan os.Signal, 1)) // the wrapper passes signals on; a copy sent here is dropped
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	events := follow(io.MultiReader(bytes.NewReader(o.Unread), os.NewFile(uintptr(o.Conn), "lock")))
	if !g.awaitTime(events) {
		return Result{StatusNotGranted, "the grant ran out before the command could start, so it was not run"}
	}
	if err := g.start(o); err != nil {
		return *cannotStart(err)
	}
	g.tell(report{Started: g.group})

	orphaned := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, g.control)
		close(orphaned)
	}()
	for {
		select {
		case <-children:
			if childless := reap(g.changed); childless {
				return g.result
			}
			if g.exited {
				g.stop("")
			}
		case e, open := <-events:
			if !open {
				events = nil
			}
			g.heard(e, open)
		case <-orphaned:
			orphaned = nil
			g.stop("its wrapper died")
		case <-time.After(g.enforce()):
		}
	}
}

// awaitTime reports whether the grant leaves time to run the job. A slow host can
// use that up while the guardian starts, so until the expiry a renewal is awaited.
func (g *guardian) awaitTime(events <-chan client.LockEvent) bool {
	for g.expires != 0 && client.Boottime() >= g.expires-termLead {
		select {
		case e, open := <-events:
			if !open || e.Event == client.LockLost {
				return false
			}
			g.expires = max(g.expires, time.Duration(e.ExpiresBoottimeNS))
		case <-time.After(clockCheck):
			if client.Boottime() >= g.expires {
				return false
			}
		}
	}
	return true
}

func (g *guardian) start(o orders) (err error) {
	if err := adoptOrphans(); err != nil {
		return err
	}
	if g.trip, err = newTripwire(o.Conn); err != nil {
		return err
	}
	g.renew(g.expires)
	cmd := exec.Cmd{Path: o.Path, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	for _, arg := range o.Args {
		cmd.Args = append(cmd.Args, string(arg))
	}
	// Pdeathsig covers the moment before the tripwire is aimed. It watches this thread.
	runtime.LockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Foreground: o.Foreground, Pdeathsig: unix.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.group = cmd.Process.Pid
	if err := g.trip.aim(g.group); err != nil {
		g.stop(err.Error())
	}
	return nil
}

func cannotStart(err error) *Result {
	status := StatusCannotRun
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = StatusNotFound
	}
	return &Result{status, fmt.Sprintf("cannot run the command: %v", err)}
}

// follow returns the lock's events. The channel closes when the stream ends.
func follow(stream io.Reader) <-chan client.LockEvent {
	events := make(chan client.LockEvent)
	go func() {
		defer close(events)
		for lines := json.NewDecoder(stream); ; {
			var e client.LockEvent
			if lines.Decode(&e) != nil {
				return
			}
			events <- e
		}
	}()
	return events
}

func (g *guardian) heard(e client.LockEvent, open bool) {
	switch {
	case !open && g.expires != 0: // a slot with no lease outlasts the daemon
		g.stop("the lock was lost: the daemon went away")
	case e.Event == client.LockLost:
		g.stop("the lock was lost: " + e.Reason)
	case e.Event == client.LockRenewed:
		g.renew(max(g.expires, time.Duration(e.ExpiresBoottimeNS)))
	}
}

func (g *guardian) renew(expires time.Duration) {
	if g.expires = expires; expires != 0 {
		g.trip.setDeadline(expires - tripLead)
	}
}

func (g *guardian) changed(pid int, status unix.WaitStatus) {
	switch {
	case pid != g.group:
	case status.Stopped():
		g.tell(report{Stopped: status.StopSignal()})
	case g.killAt != 0: // the cause of stopping decides the status
	case status.Signaled():
		g.exited, g.result.Status = true, Signalled(status.Signal())
	default:
		g.exited, g.result.Status = true, status.ExitStatus()
	}
}

// stop asks every process of the job to end. The first cause stands.
func (g *guardian) stop(cause string) {
	if g.killAt != 0 {
		return
	}
	if !g.exited {
		g.result = Result{StatusLost, "the command was stopped, because " + cause}
	}
	g.killAt = client.Boottime() + grace
	if g.expires != 0 {
		g.killAt = min(g.killAt, g.expires-killLead)
	}
	signalJob(g.group, nil, unix.SIGTERM, unix.SIGCONT)
}

// enforce does what is due, and returns how long the guardian may sleep.
func (g *guardian) enforce() time.Duration {
	if g.expires != 0 && client.Boottime() >= g.expires-termLead {
		g.stop("the lock was lost: its lease was not renewed in time")
	}
	switch now := client.Boottime(); {
	case g.killAt != 0 && now >= g.killAt:
		signalJob(g.group, nil, unix.SIGKILL) // again and again: an escaped process may fork meanwhile
		return killInterval
	case g.killAt != 0:
		return min(g.killAt-now, clockCheck)
	case g.expires != 0:
		return min(g.expires-termLead-now, clockCheck)
	default:
		return time.Hour
	}
}

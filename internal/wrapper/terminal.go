package wrapper

import (
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// terminal is a descriptor of the controlling terminal, or -1 if there is none.
type terminal int

func openTerminal() terminal {
	fd, _ := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	return terminal(fd)
}

func (t terminal) close() { unix.Close(int(t)) }

// heldBy reports whether group is in the foreground.
func (t terminal) heldBy(group int) bool {
	foreground, err := unix.IoctlGetUint32(int(t), unix.TIOCGPGRP)
	return err == nil && group != 0 && int(foreground) == group
}

// interactive reports whether a job should have the terminal from the start. In
// a pipeline it gets it only on asking, since a pager beside it may need it.
func (t terminal) interactive() bool {
	return terminal(unix.Stdin).heldBy(unix.Getpgrp()) && terminal(unix.Stdout).heldBy(unix.Getpgrp())
}

func (t terminal) giveTo(group int) {
	signal.Ignore(unix.SIGTTOU) // or asking from the background would stop us
	_ = unix.IoctlSetPointerInt(int(t), unix.TIOCSPGRP, group)
}

// takeFrom takes the terminal back if group has it, and reports whether it had.
func (t terminal) takeFrom(group int) bool {
	held := t.heldBy(group)
	if held {
		t.giveTo(unix.Getpgrp())
	}
	return held
}

// jobControl makes the wrapper and its job look like one process to the shell.
type jobControl struct {
	tty         terminal
	group       int
	interrupted bool // an INT came through the wrapper
}

func (j *jobControl) pass(sig unix.Signal) {
	if sig == unix.SIGCONT && j.tty.interactive() {
		j.tty.giveTo(j.group)
	}
	j.interrupted = j.interrupted || sig == unix.SIGINT
	_ = unix.Kill(-j.group, sig) // it may just have ended
	if sig == unix.SIGTERM || sig == unix.SIGHUP {
		_ = unix.Kill(-j.group, unix.SIGCONT) // as shells do, or a stopped job would never act on it
	}
}

func (j *jobControl) stopped(sig unix.Signal) {
	wantsTerminal := sig == unix.SIGTTIN || sig == unix.SIGTTOU
	switch {
	case wantsTerminal && j.tty.heldBy(unix.Getpgrp()):
		j.tty.giveTo(j.group)
		j.pass(unix.SIGCONT)
	case wantsTerminal:
		suspend(sig, true) // the shell's CONT will be passed on
	case sig == unix.SIGTSTP || j.tty.heldBy(j.group):
		suspend(unix.SIGTSTP, j.tty.takeFrom(j.group))
		j.pass(unix.SIGCONT) // needed where there is no shell, and the kernel dropped our stop
	}
}

// ended returns the terminal. A Ctrl-C that only the job saw is repeated to the
// wrapper's group, so that the script around it stops too.
func (j *jobControl) ended(status int) {
	if j.tty.takeFrom(j.group) && status == Signalled(unix.SIGINT) && !j.interrupted {
		_ = unix.Kill(0, unix.SIGINT)
	}
}

// suspend stops this process, and perhaps its group, as sig does by default. It
// returns once resumed. Package os/signal cannot give a caught stop signal its
// default action back, hence the system call.
func suspend(sig unix.Signal, wholeGroup bool) {
	const sigDefault, sigIgnore, maskSize = 0, 1, 8
	type action [8]uintptr // the handler comes first
	swap := func(next action) (old action) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&next)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
		return old
	}
	defer swap(swap(action{sigIgnore}))
	if wholeGroup {
		_ = unix.Kill(0, sig)
	}
	swap(action{sigDefault})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig) // to this thread, so it acts before the call returns
}

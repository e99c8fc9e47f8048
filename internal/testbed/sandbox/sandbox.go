// Package sandbox runs this program again in network, mount and PID namespaces
// of its own, and in a user namespace too unless it is root. In there it may
// make interfaces and mounts, it cannot reach the host's network, and the kernel
// removes every process, interface and mount however the program ends.
//
// Three processes take part: the caller, which only waits; an init, which reaps
// orphans; and the program proper. A Go process has threads, so it cannot enter
// a user namespace except by being born in it.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

const (
	stageEnv   = "MANETD_SANDBOX_STAGE"
	scratchEnv = "MANETD_SANDBOX_SCRATCH"
)

var scratch string

// Scratch returns a directory in RAM that only the sandbox sees, or "" outside.
func Scratch() string { return scratch }

// UnavailableError says why this machine makes no sandbox, and the remedy.
type UnavailableError struct{ Cause error }

func (e *UnavailableError) Unwrap() error { return e.Cause }

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("cannot make network namespaces here (%v): run as root, or allow user namespaces with "+
		"`sysctl user.max_user_namespaces=1000` (on Ubuntu `sysctl kernel.apparmor_restrict_unprivileged_userns=0`); "+
		"a container needs --privileged", e.Cause)
}

// Enter returns nil in a copy of this program that runs in the sandbox, from the
// start of main and with the same arguments. The original never returns from
// Enter, but exits as the copy does, unless the sandbox cannot be made.
func Enter() error {
	code, inside, err := Fork()
	if err == nil && !inside {
		os.Exit(code)
	}
	return err
}

// Fork is Enter for a caller that has to tidy up: it returns in the original
// too, with the exit status of the copy.
func Fork() (code int, inside bool, err error) {
	switch os.Getenv(stageEnv) {
	case "init":
		os.Exit(runInit())
	case "inside":
		scratch = os.Getenv(scratchEnv)
		// What we start from here may want a sandbox of its own.
		return 0, true, errors.Join(os.Unsetenv(stageEnv), os.Unsetenv(scratchEnv))
	}
	code, err = launch()
	return code, false, err
}

// again prepares to run this program as the given stage.
func again(stage string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageEnv+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd, nil
}

func launch() (int, error) {
	cmd, err := again("init")
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "manetd-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(dir)
	complaints, complain, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer complaints.Close()
	cmd.Env = append(cmd.Env, scratchEnv+"="+dir)
	cmd.ExtraFiles = []*os.File{complain}
	cmd.SysProcAttr = isolated()

	// The parent-death signal follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	complain.Close()
	if err != nil {
		return 0, &UnavailableError{errors.Unwrap(err)}
	}
	defer forwardSignals(cmd.Process)()
	complaint, _ := io.ReadAll(complaints)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if len(complaint) > 0 {
		return 0, &UnavailableError{errors.New(string(complaint))}
	}
	return ExitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

func isolated() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

func forwardSignals(to *os.Process) (stop func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	go func() {
		for s := range signals {
			_ = to.Signal(s) // it may have just ended
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// ExitCode returns a process's status as a shell would report it.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

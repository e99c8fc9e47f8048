package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"manetd/internal/hostclock"
)

// Daemon is how a node runs manetd.
type Daemon struct {
	Binary   string
	Name     string // the node's, unless two are to share one
	Voters   []string
	Backbone string
	Skew     hostclock.Skew
	Flags    []string // after the lab's own
	Env      []string
	Later    bool // not started with the lab, but by Restart
}

// State is what a node's daemon is doing.
type State string

// The states of a daemon.
const (
	Running State = "running"
	Frozen  State = "frozen"
	Down    State = "down"
)

// process is one life of a daemon. The node's mutex guards the flags.
type process struct {
	cmd    *exec.Cmd
	done   chan struct{}
	err    error // set before done is closed
	frozen bool
	doomed bool // its end is no surprise
}

func (n *Node) daemonCommand() *exec.Cmd {
	d := n.Daemon
	args := []string{
		"run", "--name", d.Name, "--interface", RadioInterface,
		"--key-file", n.KeyFile, "--state-dir", n.StateDir, "--socket", n.Socket,
		"--power-supply", "", "--radio-range", fmt.Sprint(n.lab.World().Radio.Range),
	}
	if len(d.Voters) > 0 {
		args = append(args, "--voters", strings.Join(d.Voters, ","))
	}
	if d.Backbone != "" {
		args = append(args, "--backbone", d.Backbone)
	}
	if n.Wired {
		args = append(args, "--wired-interface", WiredInterface)
	}
	cmd := exec.Command(d.Binary, append(args, d.Flags...)...)
	skew := ""
	if d.Skew != (hostclock.Skew{}) {
		skew = fmt.Sprintf("offset=%v,ppm=%g", d.Skew.Offset, d.Skew.PPM)
	}
	// A lab under systemd must not have its daemons speak for it.
	cmd.Env = slices.Concat(os.Environ(), []string{hostclock.SkewVariable + "=" + skew, "NOTIFY_SOCKET="}, d.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the lab alone
	return cmd
}

// Restart starts the daemon on the disk that it had, after killing any that runs.
func (n *Node) Restart() error {
	n.Kill()
	log, err := os.OpenFile(n.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	p := &process{cmd: n.daemonCommand(), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	err = n.Do(func() error {
		if err := dropCapabilities(); err != nil {
			return err
		}
		return p.cmd.Start()
	})
	if err != nil {
		return fmt.Errorf("start the daemon of %s: %w", n.Name, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.process = p
	go n.outlive(p)
	return nil
}

func (n *Node) outlive(p *process) {
	p.err = p.cmd.Wait()
	n.Client.Close()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !p.doomed {
		n.err = cmp.Or(n.err, fmt.Errorf("the daemon of %s ended by itself (%v). Its log ends:\n%s", n.Name, p.cmd.ProcessState, n.LogTail(25)))
	}
	close(p.done)
}

// Err tells of a daemon that ended without Kill, Stop or Signal.
func (n *Node) Err() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.err
}

// Kill ends the daemon as kill -9 does. The node's other programs go on.
func (n *Node) Kill() { _ = n.end(syscall.SIGKILL) }

// Stop shuts the daemon down with SIGTERM, waits, and says if it failed.
func (n *Node) Stop() error { return n.end(syscall.SIGTERM) }

func (n *Node) end(signal syscall.Signal) error {
	p := n.signal(signal)
	if p == nil {
		return nil
	}
	n.signal(syscall.SIGCONT)
	<-p.done
	return p.err
}

// Freeze stops the daemon in its tracks, as a suspend would. Its clock runs on.
func (n *Node) Freeze() { n.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (n *Node) Thaw() { n.signal(syscall.SIGCONT) }

// Signal sends the daemon a signal, such as SIGHUP to reload, if it runs.
func (n *Node) Signal(signal syscall.Signal) { n.signal(signal) }

func (n *Node) signal(signal syscall.Signal) *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.process
	if !p.alive() {
		return nil
	}
	switch signal {
	case syscall.SIGSTOP, syscall.SIGCONT:
		p.frozen = signal == syscall.SIGSTOP
	case syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT:
		p.doomed = true
	}
	_ = p.cmd.Process.Signal(signal) // it may have just ended
	return p
}

func (p *process) alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// State returns what the daemon is doing.
func (n *Node) State() State {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !n.process.alive():
		return Down
	case n.process.frozen:
		return Frozen
	}
	return Running
}

// PID returns the id that the latest daemon has or had in the sandbox, or 0.
func (n *Node) PID() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		return 0
	}
	return n.process.cmd.Process.Pid
}

// Log returns what the node's daemons have logged.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.LogFile) // the lab made it
	return string(text)
}

// LogTail returns the last lines of Log.
func (n *Node) LogTail(lines int) string {
	all := strings.Split(strings.TrimSpace(n.Log()), "\n")
	return strings.Join(all[max(len(all)-lines, 0):], "\n")
}

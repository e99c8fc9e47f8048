package labtest

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"manetd/internal/testbed/sandbox"
)

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Code           int // 128 and the signal's number if one ended it
}

// Program is a program running in a node. It is killed when the test ends.
type Program struct {
	Cmd *exec.Cmd

	mesh           *Mesh
	stdout, stderr output
	done           chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// CLI runs manetd in a node and returns what it printed. It must succeed.
func (m *Mesh) CLI(node string, args ...string) string {
	m.t.Helper()
	return m.Exec(node, "manetd", args...)
}

// Try runs manetd in a node, whether or not it succeeds.
func (m *Mesh) Try(node string, args ...string) Result {
	m.t.Helper()
	return m.Spawn(node, "manetd", args...).Wait()
}

// Exec is CLI for any program, such as ip or nft.
func (m *Mesh) Exec(node, program string, args ...string) string {
	m.t.Helper()
	r := m.Spawn(node, program, args...).Wait()
	if r.Code != 0 {
		m.t.Fatalf("%s: %s %q exited with %d:\n%s%s", node, program, args, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Spawn starts any program in a node, with MANETD_SOCKET set and manetd on its PATH.
func (m *Mesh) Spawn(node, program string, args ...string) *Program {
	m.t.Helper()
	return m.SpawnCmd(node, m.Node(node).Command(program, args...))
}

// SpawnCmd is Spawn for a Node.Command that was given, say, an input.
func (m *Mesh) SpawnCmd(node string, cmd *exec.Cmd) *Program {
	m.t.Helper()
	p := &Program{Cmd: cmd, mesh: m, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second // its children may keep the pipes open
	m.must(m.Node(node).Start(cmd))
	go func() {
		_ = cmd.Wait() // ProcessState says how
		close(p.done)
	}()
	return p
}

// Stdout returns what the program has printed so far.
func (p *Program) Stdout() string { return p.stdout.String() }

// Stderr is like Stdout.
func (p *Program) Stderr() string { return p.stderr.String() }

// Signal signals the program, but not its children.
func (p *Program) Signal(signal syscall.Signal) {
	p.mesh.t.Helper()
	p.mesh.must(p.Cmd.Process.Signal(signal))
}

// Ended reports whether the program is over.
func (p *Program) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// WaitOutput waits until the program has printed the text on either stream.
func (p *Program) WaitOutput(text string) {
	p.mesh.t.Helper()
	p.mesh.Eventually(func() error {
		ended, all := p.Ended(), p.Stdout()+p.Stderr()
		if strings.Contains(all, text) {
			return nil
		}
		err := fmt.Errorf("%q has not printed %q, but:\n%s", p.Cmd.Args, text, all)
		if ended {
			p.mesh.must(err)
		}
		return err
	})
}

// Wait waits for the program to end.
func (p *Program) Wait() Result {
	p.mesh.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.mesh.t.Fatalf("%q still runs after %v, having printed:\n%s%s", p.Cmd.Args, Patience, p.Stdout(), p.Stderr())
	}
	return Result{p.Stdout(), p.Stderr(), sandbox.ExitCode(p.Cmd.ProcessState.Sys().(syscall.WaitStatus))}
}

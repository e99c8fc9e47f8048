// Package peers is what one would assemble without manetd: etcd for locks, Serf
// for broadcast and queries, and chrony for time, over routes from babeld. It
// runs them in the nodes of a lab, and lets the lab's workloads drive them.
package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"manetd/bench/await"
	"manetd/internal/testbed/check"
	"manetd/internal/testbed/history"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/scenario"
	"manetd/internal/testbed/workload"
)

// Stack is the peers on one lab.
type Stack struct {
	Tree Tree
	// All starts every service. Otherwise only those run that the world's
	// workloads use, so that the others' traffic is not held against the peers.
	All bool

	lab   *lab.Lab
	hosts []*host
	lost  map[uint64]time.Duration // when the holder of each fence was told of its loss

	mu  sync.Mutex
	err error // of the first daemon that ended unasked
}

// host is a node, with its daemons and their clients.
type host struct {
	*lab.Node
	stack *Stack
	ctx   context.Context // ends when the node crashes or the stack is closed
	crash context.CancelFunc
	pids  []int // guarded by the stack

	etcdClient
	serfClient
	chronyClient
}

// Start returns when every service is ready on every node.
func (s *Stack) Start(ctx context.Context, l *lab.Lab) error {
	s.lab, s.lost = l, map[uint64]time.Duration{}
	for _, n := range l.Nodes {
		h := &host{Node: n, stack: s}
		h.ctx, h.crash = context.WithCancel(ctx)
		s.hosts = append(s.hosts, h)
	}
	if err := await.Each(s.hosts, (*host).startBabel); err != nil {
		return cmp.Or(s.Err(), err)
	}
	w := l.World()
	var services []func() error
	if s.All || w.Lock != nil {
		services = append(services, s.startEtcd)
	}
	if s.All || w.Broadcast != nil || w.Query != nil {
		services = append(services, func() error { return await.Each(s.hosts, (*host).startSerf) })
	}
	if s.All || w.Time != nil {
		services = append(services, func() error { return await.Each(s.hosts, (*host).startChrony) })
	}
	err := await.Each(services, func(start func() error) error { return start() })
	return cmp.Or(s.Err(), err)
}

// Close kills the daemons.
func (s *Stack) Close() {
	for _, h := range s.hosts {
		h.crash()
	}
}

// Err tells of the first daemon that ended unasked.
func (s *Stack) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// PIDs returns a node's daemons.
func (s *Stack) PIDs(node int) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.hosts[node].pids)
}

// Judge holds the peers only to the promises that they make.
func (s *Stack) Judge(h *history.History) []check.Violation {
	if h.Locks != nil {
		// etcd tells a holder no expiry, so a lost grant counts until its client knew.
		for _, r := range h.Locks.Requests {
			if lost, ok := s.lost[r.Fence]; ok {
				r.Released = min(r.Released, lost)
			}
		}
	}
	return slices.DeleteFunc(check.All(h), func(v check.Violation) bool {
		return !slices.Contains([]string{"overlap", "fence", "time-bound"}, v.Check)
	})
}

// Wrap implements lab.Config.Wrap.
func (s *Stack) Wrap(d *lab.Driver) workload.Driver { return driver{d, s} }

// driver keeps the lab's clock and radio, and sends the workloads' calls to the peers.
type driver struct {
	*lab.Driver
	stack *Stack
}

func (d driver) Apply(e scenario.Event) {
	if d.Driver.Apply(e); e.Kind == scenario.Crash {
		d.stack.hosts[e.Node].crash()
	}
}

func (d driver) Truth() history.Truth {
	truth := d.Driver.Truth()
	for i, h := range d.stack.hosts {
		truth.Running[i] = h.ctx.Err() == nil
	}
	return truth
}

func (d driver) View(_ int, done func(history.View, error)) {
	d.After(0, func() { done(history.View{}, errors.ErrUnsupported) })
}

func (h *host) path(name string) string { return filepath.Join(h.StateDir, name) }

// daemon starts a program that logs to the node's file and dies with the node.
func (h *host) daemon(program string, args ...string) error {
	log, err := os.OpenFile(h.LogFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := h.stack.Tree.command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := h.run(cmd); err != nil {
		return err
	}
	h.stack.mu.Lock()
	defer h.stack.mu.Unlock()
	h.pids = append(h.pids, cmd.Process.Pid)
	return nil
}

func (h *host) run(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the bench alone
	if err := h.Start(cmd); err != nil {
		return err
	}
	context.AfterFunc(h.ctx, func() { _ = cmd.Process.Kill() }) // it may have ended
	go func() {
		err := cmd.Wait()
		h.stack.mu.Lock()
		defer h.stack.mu.Unlock()
		if h.ctx.Err() == nil && h.stack.err == nil {
			h.stack.err = fmt.Errorf("%s on %s ended by itself (%w). The log ends:\n%s", filepath.Base(cmd.Path), h.Name, err, h.LogTail(10))
		}
	}()
	return nil
}

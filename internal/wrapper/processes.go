package wrapper

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of any descendant whose own parent
// dies. So no process can slip out of the tree, and no children means no job.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// reap collects what has happened to children, and reports whether none is left.
func reap(changed func(pid int, status unix.WaitStatus)) (childless bool) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED|unix.WALL, nil)
		if pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
		changed(pid, status)
	}
}

// signalJob signals a process group, if not 0, and every descendant that has
// left it, apart from those spared. It returns how many descendants it found.
// A process that has become another user's cannot be signalled, only awaited.
func signalJob(group int, spared map[int]bool, signals ...unix.Signal) int {
	send := func(pid int) {
		for _, sig := range signals {
			_ = unix.Kill(pid, sig)
		}
	}
	if group != 0 {
		send(-group)
	}
	found := descendants(spared)
	for _, pid := range found {
		if its, err := unix.Getpgid(pid); err == nil && its != group {
			send(pid)
		}
	}
	return len(found)
}

// descendants lists the processes below this one, leaving out the spared and
// those below them.
func descendants(spared map[int]bool) []int {
	var info unix.Siginfo
	if errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
		return nil
	}
	// The /proc of another PID namespace would name the wrong processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && !spared[pid] {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	tree := []int{os.Getpid()}
	for i := 0; i < len(tree); i++ {
		below := children[tree[i]]
		delete(children, tree[i])
		tree = append(tree, below...)
	}
	return tree[1:]
}

// parentOf returns 0 if the process is gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]) // the name before it may hold anything
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

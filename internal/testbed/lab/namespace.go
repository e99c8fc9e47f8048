package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// namespace is a network namespace with no name. It ends with its last user.
type namespace struct {
	handle netns.NsHandle
	inode  uint64
}

// onSpareThread runs f on a thread that ends with it, so f may change the
// thread's namespace and capabilities for good.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread cannot end. While we hold it, the next try gets another.
		defer runtime.UnlockOSThread()
		done <- onSpareThread(f)
	}()
	return <-done
}

// newNamespace makes a namespace and sets the given keys under /proc/sys/net.
func newNamespace(sysctls map[string]string) (*namespace, error) {
	ns := new(namespace)
	return ns, onSpareThread(func() (err error) {
		if ns.handle, err = netns.New(); err != nil {
			return fmt.Errorf("make a network namespace (see the sysctl user.max_net_namespaces): %w", err)
		}
		var stat unix.Stat_t
		if err := unix.Fstat(int(ns.handle), &stat); err != nil {
			return err
		}
		ns.inode = stat.Ino
		for key, value := range sysctls {
			if err := os.WriteFile("/proc/sys/net/"+key, []byte(value), 0); err != nil {
				return err
			}
		}
		return netlink.LinkSetUp(findDevice("lo"))
	})
}

// do runs f in the namespace. Sockets and processes that f makes stay in it.
func (ns *namespace) do(f func() error) error {
	return onSpareThread(func() error {
		if err := netns.Set(ns.handle); err != nil {
			return fmt.Errorf("enter a network namespace: %w", err)
		}
		return f()
	})
}

func (ns *namespace) close() {
	if ns != nil && ns.inode != 0 {
		ns.handle.Close()
	}
}

func findDevice(name string) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}
}

// killResidents kills every other process that lives in one of the namespaces, which
// the caller must keep open lest the kernel reuse their inode numbers.
func killResidents(inodes []uint64) {
	paths, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path+"/ns/net", &stat) != nil || !slices.Contains(inodes, stat.Ino) {
			continue
		}
		if pid, err := strconv.Atoi(filepath.Base(path)); err == nil && pid != os.Getpid() {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have just ended
		}
	}
}

// dropCapabilities keeps what this thread starts from using root's powers, as
// on a device. Only the right to reach the user's files remains.
func dropCapabilities() error {
	for c := uintptr(0); ; c++ {
		if c == unix.CAP_DAC_OVERRIDE {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the last that this kernel knows
		} else if err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
}

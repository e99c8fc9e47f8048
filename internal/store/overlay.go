package store

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var errVolatile = errors.New("the overlay's writable layer is RAM")

// checkOverlay returns errVolatile if dir is on an overlay that forgets its
// writes at boot. The upper directory is often out of sight, left behind in an
// initramfs or outside a container, so the test is of behaviour: a page that is
// still dirty after a sync has no disk beneath it.
func checkOverlay(dir string) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil || disk.Type != unix.OVERLAYFS_SUPER_MAGIC {
		return err
	}
	probe, err := os.CreateTemp(dir, "probe")
	if err != nil {
		return err
	}
	defer probe.Close()
	defer os.Remove(probe.Name())
	if _, err := probe.WriteString("\n"); err != nil {
		return err
	}
	if err := probe.Sync(); err != nil {
		return err
	}
	page, err := unix.Mmap(int(probe.Fd()), 0, 1, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(page) }()
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	_, entry, _ := strings.Cut(string(maps), strings.TrimPrefix(fmt.Sprintf("%08p-", &page[0]), "0x"))
	_, entry, _ = strings.Cut(entry, "Private_Dirty:")
	var dirty int
	if _, err := fmt.Sscan(entry, &dirty); err != nil {
		return fmt.Errorf("reading /proc/self/smaps: %w", err)
	}
	if dirty > 0 {
		return errVolatile
	}
	return nil
}

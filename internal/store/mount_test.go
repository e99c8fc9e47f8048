package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"manetd/internal/testbed/need"
	"manetd/internal/testbed/sandbox"
)

var noSandbox error

func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "-test.fuzzworker") { // which would lose its pipes on the way in
		noSandbox = sandbox.Enter()
	}
	os.Exit(m.Run())
}

func mount(t *testing.T, kind, options string) string {
	t.Helper()
	need.NoError(t, "a mount namespace", noSandbox)
	dir := t.TempDir()
	need.NoError(t, "a mount of "+kind, unix.Mount(kind, dir, kind, 0, options))
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

// fill leaves no room on the disk of dir, and returns a way to free it.
func fill(t *testing.T, dir string) (free func()) {
	t.Helper()
	junk := filepath.Join(dir, "junk")
	if err := os.WriteFile(junk, make([]byte, 8<<20), 0o600); !isFull(err) {
		t.Fatalf("the disk is not full: %v", err)
	}
	return func() { must(t, os.Remove(junk)) }
}

func TestSurvivesAFullDisk(t *testing.T) {
	for _, fullAtStart := range []bool{false, true} {
		dir := mount(t, "tmpfs", "size=4m")
		var free func()
		if fullAtStart {
			free = fill(t, dir)
		}
		s, write, stop := running(t, dir)
		if !fullAtStart {
			free = fill(t, dir)
		}
		big := record("k", strings.Repeat("v", 200_000))
		if err := write(big); err == nil || s.Fault() != nil || s.Problems()[0].Code != "disk_full" {
			t.Fatalf("write: %v, fault %v, problems %v", err, s.Fault(), s.Problems())
		}
		free()
		must(t, write(big))
		if len(s.Problems()) > 0 {
			t.Errorf("still reports %v", s.Problems())
		}
		stop()
		if again, _, _ := running(t, dir); len(again.Load("b")) != 1 || again.ID() != s.ID() {
			t.Errorf("after a restart: %d records, id %d for %d", len(again.Load("b")), again.ID(), s.ID())
		}
	}
}

func overlayOn(t *testing.T, base string) string {
	for _, part := range []string{"lower", "upper", "work"} {
		must(t, os.Mkdir(filepath.Join(base, part), 0o700))
	}
	return mount(t, "overlay", fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", base))
}

func TestOverlayOnRAMIsNotTrusted(t *testing.T) {
	ram := mount(t, "tmpfs", "")
	dir := overlayOn(t, ram)
	must(t, unix.Unmount(ram, unix.MNT_DETACH)) // out of sight, as when an initramfs made it
	if s, _, _ := running(t, dir); s.Fault() == nil || s.Fault().Code != "state_rolls_back" {
		t.Errorf("the fault is %v", s.Fault())
	}
}

func TestOverlayOnADiskIsTrusted(t *testing.T) {
	base := t.TempDir()
	var disk unix.Statfs_t
	if must(t, unix.Statfs(base, &disk)); disk.Type == unix.TMPFS_MAGIC || disk.Type == unix.OVERLAYFS_SUPER_MAGIC {
		t.Skip("the temporary directory is not on a plain disk")
	}
	if s, _, _ := running(t, overlayOn(t, base)); s.Fault() != nil {
		t.Errorf("the fault is %v", s.Fault())
	}
}

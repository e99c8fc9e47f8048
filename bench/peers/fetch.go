package peers

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var (
	programs = []string{"babeld", "etcd-server", "serf", "chrony"}
	// libraries are those that the programs need and a minimal Debian lacks.
	libraries = []string{"libb2-1", "libgomp1", "libedit2", "libbsd0"}
)

// Tree is a directory in which the peers' Debian packages are unpacked.
type Tree string

// Fetch fills the tree, unless that was done before. It needs no root, and runs
// no script of a package, so nothing is installed and no service starts.
func (t Tree) Fetch(ctx context.Context) error {
	if _, err := os.Stat(string(t)); err == nil {
		return nil
	}
	partial, err := os.MkdirTemp(filepath.Dir(string(t)), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	download := exec.CommandContext(ctx, "apt-get", slices.Concat([]string{"download", "-qq"}, programs, libraries)...)
	download.Dir = partial
	if out, err := download.CombinedOutput(); err != nil {
		return fmt.Errorf("download the peers, which needs Debian and a recent 'apt-get update' (or use --systems manetd): %w\n%s", err, out)
	}
	for _, deb := range Tree(partial).glob("*.deb") {
		if out, err := exec.CommandContext(ctx, "dpkg-deb", "--extract", deb, partial).CombinedOutput(); err != nil {
			return fmt.Errorf("unpack %s: %w\n%s", deb, err, out)
		}
	}
	return os.Rename(partial, string(t))
}

// Versions names the programs' packages, as in "babeld 1.12.1-1, serf 0.9.4".
func (t Tree) Versions() string {
	var list []string
	for _, name := range programs {
		for _, deb := range t.glob(name + "_*.deb") {
			version, _ := url.PathUnescape(strings.Split(filepath.Base(deb), "_")[1]) // apt escaped it
			list = append(list, name+" "+version)
		}
	}
	return strings.Join(list, ", ")
}

func (t Tree) glob(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(string(t), pattern)) // the patterns are valid
	return paths
}

// command prepares a program such as "sbin/babeld" to run with the tree's libraries.
func (t Tree) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(string(t), "usr", program), args...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(t.glob("usr/lib/*-linux-*"), ":"))
	return cmd
}

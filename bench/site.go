package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"

	"manetd/bench/peers"
	"manetd/bench/result"
	"manetd/internal/testbed/sandbox"
)

// cacheDir holds the build and the peers, inside bench.
const cacheDir = ".cache"

// commitEnv carries the commit that was built into the sandbox, and marks the site as furnished.
const commitEnv = "MANETD_BENCH_COMMIT"

// site is where trials run, and what they run.
type site struct {
	binary  string
	peers   peers.Tree
	machine string
}

// enterSite builds manetd and fetches the peers while there is a network, and
// then returns in a copy of this program that has a sandbox.
func enterSite(ctx context.Context, withPeers bool) (s site, err error) {
	cache, err := filepath.Abs(cacheDir)
	if err != nil {
		return s, err
	}
	s.binary, s.peers = filepath.Join(cache, "manetd"), peers.Tree(filepath.Join(cache, "peers"))
	if os.Getenv(commitEnv) == "" {
		if err := s.furnish(ctx, withPeers); err != nil {
			return s, err
		}
	}
	if err := sandbox.Enter(); err != nil {
		return s, err
	}
	s.machine, err = describeMachine()
	return s, err
}

func (s site) furnish(ctx context.Context, withPeers bool) error {
	if err := build(ctx, s.binary); err != nil {
		return err
	}
	commit, err := exec.CommandContext(ctx, "git", "rev-parse", "--short", "HEAD").Output()
	if err != nil {
		return fmt.Errorf("name the commit that is measured, which needs a clone: %w", err)
	}
	if withPeers {
		err = s.peers.Fetch(ctx)
	}
	return errors.Join(err, os.Setenv(commitEnv, strings.TrimSpace(string(commit))))
}

// build makes manetd from the product's own module, so with the versions that it ships with.
func build(ctx context.Context, binary string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-C", "..", "-trimpath", "-buildvcs=false", "-o", binary, "./cmd/manetd")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build manetd: %w\n%s", err, out)
	}
	return nil
}

func describeMachine() (string, error) {
	fs, _ := procfs.NewDefaultFS() // the sandbox has mounted it
	cpus, cpuErr := fs.CPUInfo()
	memory, memoryErr := fs.Meminfo()
	kernel, kernelErr := fs.SysctlStrings("kernel.osrelease")
	if err := errors.Join(cpuErr, memoryErr, kernelErr); err != nil {
		return "", fmt.Errorf("describe this machine: %w", err)
	}
	return fmt.Sprintf("%d cores of %s (%s), %.0f GiB, Linux %s",
		runtime.NumCPU(), cpus[0].ModelName, runtime.GOARCH, float64(*memory.MemTotalBytes)/(1<<30), kernel[0]), nil
}

// label says what a result is of, and where it was taken.
func (s site) label(key result.Key, r result.Result) result.Result {
	r.Key, r.Machine, r.Version = key, s.machine, "manetd at commit "+os.Getenv(commitEnv)
	if key.System == result.Peers {
		r.Version = s.peers.Versions()
	}
	return r
}

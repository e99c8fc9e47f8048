package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/hostclock"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

// skewed puts a's clock ahead and fast, c's further ahead and slow, and b's between.
var skewed = labtest.Each(func(n *lab.Node) {
	place := n.Daemon.Name[0] - 'a'
	n.Daemon.Skew = hostclock.Skew{Offset: time.Duration(place+1) * time.Hour, PPM: 40 - 40*float64(place)}
})

func readTime(t *testing.T, mesh *labtest.Mesh, node string) client.Time {
	t.Helper()
	now, err := mesh.Client(node).Time(mesh.Context())
	if err != nil {
		t.Fatal(err)
	}
	return now
}

// awaitTime waits until the nodes share a root, and know it to within a few milliseconds.
func awaitTime(t *testing.T, mesh *labtest.Mesh, nodes ...string) {
	t.Helper()
	mesh.Eventually(func() error {
		root := ""
		for _, node := range nodes {
			now, err := mesh.Client(node).Time(mesh.Context())
			if err != nil {
				return err
			}
			if root = cmp.Or(root, now.Root); !now.Synchronized || now.Root != root || now.ErrorBoundNS > 5e6 {
				return fmt.Errorf("%s says %+v", node, now)
			}
		}
		return nil
	})
}

func TestMeshTimeIsWithinItsBound(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c", skewed)
	awaitTime(t, mesh, "a", "b", "c")
	const hostNoise = 5000 // in reading the host's clocks at one instant
	for _, node := range []string{"a", "b", "c"} {
		clock, err := mesh.Client(node).Clock(mesh.Context())
		if err != nil {
			t.Fatal(err)
		}
		now := clock.Now()
		root := readTime(t, mesh, now.Root)
		root = root.Add(time.Duration(now.MonotonicNS - root.MonotonicNS))
		if miss := now.Mesh().Sub(root.Mesh()).Abs(); !now.Synchronized || now.UTC || int64(miss) > now.ErrorBoundNS+root.ErrorBoundNS+hostNoise {
			t.Errorf("%s is %v from the root, and says %+v", node, miss, now)
		}
		if lead := time.Duration(now.MeshUnixNS - now.HostUnixNS); lead < 50*time.Minute {
			t.Errorf("mesh time leads the host's by %v, so it has seen an unskewed clock", lead)
		}
	}
	if out := mesh.CLI("a", "time"); !strings.Contains(out, "Error bound") || !strings.Contains(out, "Likely error") {
		t.Errorf("manetd time printed:\n%s", out)
	}
}

func TestAtStartsCommandsAtOneInstant(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b c", skewed)
	awaitTime(t, mesh, "a", "b")
	instant := strings.TrimSpace(mesh.CLI("a", "time", "--in", "3s"))
	want, err := time.Parse(time.RFC3339, instant)
	if err != nil {
		t.Fatal(err)
	}
	var programs []*labtest.Program
	for _, node := range []string{"a", "b"} {
		programs = append(programs, mesh.Spawn(node, "manetd", "at", "--max-late", "1s", instant, "--", "sh", "-c", "date +%s%N; exit 7"))
	}
	for _, p := range programs {
		result, now := p.Wait(), readTime(t, mesh, "a")
		started, _ := strconv.ParseInt(strings.TrimSpace(result.Stdout), 10, 64)
		late := now.Add(time.Duration(started - now.HostUnixNS)).Mesh().Sub(want)
		if result.Code != 7 || late < -10*time.Millisecond || late > 2*time.Second {
			t.Errorf("started %v late: %+v", late, result)
		}
	}
	for _, c := range []struct{ node, instant, program, want string }{
		{"a", instant, "echo", "already past"},
		{"a", "teatime", "echo", "not a time"},
		{"a", "+1h", "no-such-program", "not found"},
		{"c", "+1s", "echo", "not synchronized"},
	} {
		if r := mesh.Try(c.node, "at", c.instant, "--", c.program, "ran"); r.Code == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, c.want) {
			t.Errorf("at %s on %s: got %+v, want %q", c.instant, c.node, r, c.want)
		}
	}
}

func TestBadClockSkewIsRefused(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a")
	dir := t.TempDir()
	key := filepath.Join(dir, "key")
	if err := os.WriteFile(key, []byte(mesh.CLI("a", "keygen")), 0o600); err != nil {
		t.Fatal(err)
	}
	r := mesh.SpawnCmd("a", exec.Command("env", hostclock.SkewVariable+"=offset=soon", labtest.Binary(), "run", "--interface", "wlan0",
		"--key-file", key, "--state-dir", dir, "--socket", filepath.Join(dir, "socket"))).Wait()
	if r.Code == 0 || !strings.Contains(r.Stderr, hostclock.SkewVariable) || !strings.Contains(r.Stderr, "offset=soon") {
		t.Errorf("got %+v", r)
	}
}

func TestChronySelectsMeshTimeOnlyByChoice(t *testing.T) {
	t.Parallel()
	chronyd, dir := need.Program(t, "chronyd"), t.TempDir()
	socket, config := filepath.Join(dir, "sock"), filepath.Join(dir, "chrony.conf")
	text := fmt.Sprintf("refclock SOCK %s refid MESH poll 1\nport 0\ncmdport 0\nbindcmdaddress /\npidfile %s/pid\n", socket, dir)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	mesh := labtest.Start(t, "a-b", skewed, labtest.Flags("--chrony-socket", socket), labtest.Each(func(n *lab.Node) {
		if n.Daemon.Name == "a" {
			n.Daemon.Flags = append(n.Daemon.Flags, "--chrony-any-time")
		}
	}))
	awaitTime(t, mesh, "a", "b")
	for node, cause := range map[string]string{"a": "reaching chronyd", "b": "mesh time is not UTC"} {
		mesh.Until("doctor to say why chrony is not fed", func() bool { return strings.Contains(mesh.Try(node, "doctor", "--json").Stdout, cause) })
	}

	// With -x, chronyd leaves the system clock alone.
	log := mesh.Spawn("a", chronyd, "-x", "-d", "-u", "root", "-f", config)
	var lag float64
	mesh.Eventually(func() error {
		_, after, _ := strings.Cut(log.Stderr(), "Selected source MESH")
		_, after, _ = strings.Cut(after, "System clock wrong by ")
		if _, err := fmt.Sscanf(after, "%f seconds", &lag); err != nil {
			return fmt.Errorf("chronyd has said only:\n%s", log.Stderr())
		}
		return nil
	})
	if now := readTime(t, mesh, "a"); time.Duration(now.MeshUnixNS-now.HostUnixNS-int64(lag*1e9)).Abs() > 20*time.Millisecond {
		t.Errorf("chronyd finds the system clock %f s behind, but manetd says %+v", lag, now)
	}
}

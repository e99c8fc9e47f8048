package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"manetd/client"
	"manetd/internal/testbed/lab"
	"manetd/internal/testbed/labtest"
	"manetd/internal/testbed/need"
)

func expectWell(mesh *labtest.Mesh, node string) {
	mesh.Eventually(func() error {
		if problems := mesh.Status(node).Problems; len(problems) > 0 {
			return fmt.Errorf("%s reports %+v", node, problems)
		}
		return nil
	})
}

func expectPing(mesh *labtest.Mesh, from, to string) {
	mesh.Eventually(func() error {
		_, err := mesh.Client(from).Ping(mesh.Context(), to, 0)
		return err
	})
}

func TestSocketIsPrivateAndAStopIsClean(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b", labtest.Each(func(n *lab.Node) {
		if n.Name == "b" {
			n.Daemon.Flags = []string{"--socket-group", strconv.Itoa(os.Getgid())}
		}
	}))
	mesh.Formed()
	for name, want := range map[string]os.FileMode{"a": 0o600, "b": 0o660} {
		if info, err := os.Stat(mesh.Node(name).Socket); err != nil || info.Mode().Perm() != want {
			t.Errorf("the socket of %s is %v, want %v: %v", name, info, want, err)
		}
	}
	stream := subscribeTo(t, mesh, "a", "t")
	succeed(t, mesh.Node("a").Stop())
	if _, err := stream.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the stream ended with %v", err)
	}
	if _, err := os.Stat(mesh.Node("a").Socket); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the socket is left behind: %v", err)
	}
}

func TestASecondDaemonIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b")
	mesh.Formed()
	a, dir := mesh.Node("a"), t.TempDir()
	for want, flags := range map[string][]string{
		"another daemon is using the socket": {"--socket", a.Socket},
		"in use by another manetd":           {"--state-dir", a.StateDir},
		"UDP port 6268 is taken":             nil,
		"is not a socket":                    {"--socket", a.KeyFile},
		"--socket-group":                     {"--socket-group", "no-such-group"},
	} {
		args := append([]string{"run", "--name", "a", "--interface", "wlan0", "--key-file", a.KeyFile, "--state-dir", dir, "--socket", dir + "/s"}, flags...)
		if result := mesh.Try("a", args...); result.Code != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("with %v: got %+v, want %q", flags, result, want)
		}
	}
	mesh.CLI("a", "ping", "b", "-c", "1")
}

func TestSystemdHearsOfEachStage(t *testing.T) {
	t.Parallel()
	labtest.NeedSandbox(t)
	dir := t.TempDir()
	systemd, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	succeed(t, err)
	defer systemd.Close()
	hear := func(want string) {
		t.Helper()
		succeed(t, systemd.SetDeadline(time.Now().Add(labtest.Patience)))
		for message := make([]byte, 512); ; {
			n, _, err := systemd.ReadFrom(message)
			if err != nil {
				t.Fatalf("systemd never heard %s: %v", want, err)
			}
			if strings.Contains(string(message[:n]), want) {
				return
			}
		}
	}
	settings := filepath.Join(dir, "manetd.toml")
	succeed(t, os.WriteFile(settings, []byte("log-level = 'error'"), 0o600))
	mesh := labtest.Start(t, "a-b", labtest.Each(func(n *lab.Node) {
		if n.Name == "a" {
			succeed(t, os.Symlink(n.KeyFile, filepath.Join(dir, "mesh.key")))
			n.Daemon.Flags = []string{"--key-file=", "--config", settings}
			n.Daemon.Env = []string{"NOTIFY_SOCKET=" + systemd.LocalAddr().String(), "WATCHDOG_USEC=900000", "WATCHDOG_PID=", "CREDENTIALS_DIRECTORY=" + dir}
		}
	}))
	a := mesh.Node("a")
	hear("READY=1")
	mesh.CLI("a", "status")
	hear("WATCHDOG=1")
	hear("WATCHDOG=1")

	mesh.Ready()
	grant, err := a.Client.Lock(mesh.Context(), "door", client.LockOptions{})
	succeed(t, err)
	defer grant.Close()
	reload := func(text string) {
		succeed(t, os.WriteFile(settings, []byte(text), 0o600))
		a.Signal(syscall.SIGHUP)
		hear("RELOADING=1\nMONOTONIC_USEC=")
		hear("READY=1")
	}
	reload("log-level = info")
	expectProblem(mesh, "a", "reload_failed")
	if strings.Contains(a.Log(), "INFO") {
		t.Errorf("the log level is not in force:\n%s", a.Log())
	}
	reload("log-level = 'info'\nport = 7000")
	if log := a.Log(); !strings.Contains(log, "INFO msg=reloaded") || !strings.Contains(log, `needs a restart" setting=port`) {
		t.Errorf("the log is:\n%s", log)
	}
	expectWell(mesh, "a")
	if err := grant.Context().Err(); err != nil {
		t.Errorf("the lock did not outlast the reloads: %v", err)
	}
	a.Signal(syscall.SIGTERM)
	hear("STOPPING=1")
}

func TestDaemonWaitsForItsInterfaceAndRejoins(t *testing.T) {
	t.Parallel()
	need.Program(t, "ip")
	mesh := labtest.Start(t, "a-b", labtest.Each(func(n *lab.Node) { n.Daemon.Later = n.Name == "b" }))
	mesh.Exec("b", "sh", "-ec", "ip link set wlan0 down; ip link set wlan0 name away")
	mesh.Restart("b")
	if doctor := mesh.Try("b", "doctor"); doctor.Code != 1 || !strings.Contains(doctor.Stdout, "no interface is named wlan0") {
		t.Errorf("doctor says %+v", doctor)
	}
	mesh.Exec("b", "sh", "-ec", "ip link set away name wlan0; ip link set wlan0 up")
	expectPing(mesh, "a", "b")

	mesh.Exec("b", "sh", "-ec", "for i in $(seq 50); do ip link set wlan0 down; ip link set wlan0 up; done")
	expectPing(mesh, "a", "b")

	mesh.Exec("b", "sh", "-ec", "ip -6 addr flush dev wlan0; ip addr add fe80::b/64 dev wlan0 nodad")
	mesh.Until("a sees the new address", func() bool {
		near := mesh.Status("a").Neighbors
		return len(near) == 1 && near[0].Address == "fe80::b"
	})
	expectPing(mesh, "a", "b")
	expectWell(mesh, "b")
}

func TestNameTakesTheRadiosAddressOverIPv4(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b", labtest.Flags("--ipv4", "--name", "n-{mac}"))
	var radio *net.Interface
	succeed(t, mesh.Node("b").Do(func() (err error) {
		radio, err = net.InterfaceByName(lab.RadioInterface)
		return err
	}))
	expectPing(mesh, "a", fmt.Sprintf("n-%x", []byte(radio.HardwareAddr)))
}

func TestDoctorNamesDiskAndVoterTroubles(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c c-d", labtest.Each(func(n *lab.Node) {
		n.Daemon.Voters = []string{"a", "b", "c"}
		if n.Name == "d" {
			n.Daemon.Flags = []string{"--state-dir", "/dev/null/state"}
		}
	}))
	expectProblem(mesh, "d", "no_disk")
	mesh.Until("a node with no disk can take locks", func() bool { return mesh.Status("d").LocksReady })
	expectWell(mesh, "a")
	mesh.CLI("a", "doctor")

	junk := filepath.Join(mesh.Node("a").StateDir, "junk")
	if err := os.WriteFile(junk, make([]byte, 65<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	expectProblem(mesh, "a", "disk_full")
	succeed(t, os.Remove(junk))
	expectWell(mesh, "a")

	mesh.Kill("b")
	expectProblem(mesh, "a", "no_quorum")
}

func TestDoctorNamesClonesAndDifferingVoters(t *testing.T) {
	t.Parallel()
	mesh := labtest.Start(t, "a-b b-c", labtest.Each(func(n *lab.Node) {
		n.Daemon.Voters = map[string][]string{"a": {"a", "b"}, "b": {"a", "b", "z"}}[n.Name]
		if n.Name == "c" {
			n.Daemon.Name = "a"
		}
	}))
	expectProblem(mesh, "a", "duplicate_name")
	expectProblem(mesh, "b", "voters_differ")
}
